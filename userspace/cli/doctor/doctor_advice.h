/* Why stacks fall short, and what to do about it, in words. */
#pragma once

#include "cli/doctor/doctor_findings.h"

struct advice {
	const char *cause;
	const char *remedy;
	const char *command; /* Goes with the remedy. May be NULL. */
	bool needs_debug_file;
};

struct advice advice_for_finding(const struct program *program, const struct finding *finding);
/* Its cause is NULL if the counter is no reason to worry, or the findings tell more. */
struct advice advice_for_counter(enum counter counter);
