/* Grafana Pyroscope, through its Connect API. */
#pragma once

#include "push/push_target.h"

extern const struct push_target pyroscope_target;
