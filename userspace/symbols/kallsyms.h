/* Names of kernel code: the kernel's own, modules' and BPF programs'. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct kallsyms;

struct kernel_symbol {
	const char *name;   /* Both hold until the table is next used. */
	const char *module; /* Without brackets. NULL for the kernel itself. */
	uint64_t start;
};

/* Reads the text symbols of @path, which has the form of /proc/kallsyms, in any order. */
struct error *kallsyms_load(const char *path, struct kallsyms **out);
/* Likewise, but on a thread. A failure after the start comes from the next kallsyms_refresh(). */
struct error *kallsyms_start_loading(const char *path, struct kallsyms **out);
void kallsyms_destroy(struct kallsyms *symbols);
DEFINE_RELEASE(kallsyms, kallsyms_destroy)

/* False while the file is being read. The next function and kallsyms_find() then wait. */
bool kallsyms_are_ready(struct kallsyms *symbols);
/* Whether every address read as zero, as it does without CAP_SYSLOG. */
bool kallsyms_are_hidden(struct kallsyms *symbols);
/* Changes whenever an address may have got another name. */
uint64_t kallsyms_version(const struct kallsyms *symbols);
/* Never names an address that lies outside the kernel's or a module's text. */
bool kallsyms_find(struct kallsyms *symbols, uint64_t address, struct kernel_symbol *out);
/* These follow BPF programs and trampolines as the kernel reports them coming and going. */
void kallsyms_add(struct kallsyms *symbols, uint64_t start, uint32_t size, const char *name,
		  const char *module);
void kallsyms_remove(struct kallsyms *symbols, uint64_t start);
/* Picks up modules that came or went, on a thread. Cheap when none did: call it now and then. */
struct error *kallsyms_refresh(struct kallsyms *symbols);
