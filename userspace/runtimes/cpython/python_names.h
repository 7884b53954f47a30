/* The names of the Python functions that the sampler has met, within a budget. */
#pragma once

#include "profile/profile.h"
#include "sampler/sampler.h"

struct python_names;

struct python_names *python_names_create(struct sampler *sampler);
void python_names_destroy(struct python_names *names);

/* Returns false if @record is malformed. */
bool python_names_learn(struct python_names *names, const struct python_code_record *record);
/* Adds the frame of the code object @id, which is unnamed if that is not known. */
uint32_t python_names_add_frame(struct python_names *names, uint64_t id, struct profile *profile);
/* Call it whenever the ids of the last profile no longer hold. */
void python_names_restart(struct python_names *names);
