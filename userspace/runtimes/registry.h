/* The runtimes of include/runtimes/table.h, for user space. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/table.h"

/* A set of runtimes has a bit for each one's id. */
#define ALL_RUNTIMES ((1u << RUNTIME_IDS) - 2)

/* NULL if there is none with that id. */
const struct runtime *runtime_by_id(uint32_t id);
/* The id of the runtime that a label such as "HotSpot 17.0.15" names, or 0. */
uint32_t runtime_id_of_label(const char *label);
/* Likewise for the path of its frames' image, such as "[jvm]". */
uint32_t runtime_id_of_image(const char *path);
/* Makes the label that is stored with a runtime's file. Free it. */
char *runtime_label(const struct runtime_file *file);
/* Takes "all", "none", or names with commas between them. */
struct error *runtimes_parse(const char *list, uint32_t *out);

/* In a helper: sets *out, whose id stays 0 if @elf has nothing of any runtime. */
void runtimes_inspect(struct elf_file *elf, struct runtime_file *out);
/* In the agent: whether a helper's answer can be used. */
bool runtime_file_is_sound(const struct runtime_file *file);
/* Whether processes that run @file can be walked. */
bool runtime_file_is_readable(const struct runtime_file *file);
/* Its entry for the sampler's map of layouts. */
struct runtime_layout runtime_file_layout(const struct runtime_file *file);
