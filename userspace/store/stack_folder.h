/* Coarsens the stacks of one segment: frames lose their offsets, and rare callees are cut off. */
#pragma once

#include "profile/profile.h"
#include "profile/sample.h"

struct stack_folder;

/* It adds to @profile, which must outlive it. */
struct stack_folder *stack_folder_create(struct profile *profile);
void stack_folder_destroy(struct stack_folder *folder);

/* Give every sample to the first, then every sample to the second, and then settle. */
void stack_folder_add_to_program(struct stack_folder *folder, const struct sample *sample);
void stack_folder_add_to_stack(struct stack_folder *folder, const struct sample *sample);
void stack_folder_settle(struct stack_folder *folder);
/* The stack that stands for @stack, which must be one that was added. */
uint32_t stack_folder_fold(const struct stack_folder *folder, uint32_t stack);
