/* Finds the rules of code that has no unwind information, by following its instructions. */
#pragma once

#include "unwind/rows.h"

enum lead_kind {
	LEAD_FUNCTION,
	LEAD_PROCESS_ENTRY,
	LEAD_AFTER_CALL,
	LEAD_ADDRESS_TAKEN, /* Perhaps a function, perhaps a label or data. */
	LEAD_KINDS,
};

struct tracer;

/* It follows only code that @rows did not cover at their last sort. */
struct tracer *tracer_create(struct rows *rows);
void tracer_destroy(struct tracer *tracer);
DEFINE_RELEASE(tracer, tracer_destroy)

void tracer_add_lead(struct tracer *tracer, enum lead_kind kind, uint64_t address);
/* Follows every lead, and those that they give, and adds the rows. */
void tracer_run(struct tracer *tracer);
