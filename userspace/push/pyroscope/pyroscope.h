/* Grafana Pyroscope, through its Connect API. */
#pragma once

#include "push/target.h"

extern const struct push_target pyroscope_target;
