/* Finds where the kernel maps all RAM, which it picks at random and tells nobody. */
#pragma once

#include "base/error.h"
#include "core/visit_records.h"

/* Sets @memory's direct_map, by trying each place with the BPF program @checker. */
struct error *direct_map_find(int checker, struct remote_memory *memory);
