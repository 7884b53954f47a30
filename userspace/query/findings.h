/*
 * What is unusual in a contrast. Real programs work in bursts, so samples are not independent:
 * weights are counted in bursts, whose size is the base's variance over its mean, and those counts
 * get the binomial test of noise.h.
 */
#pragma once

#include "query/contrast.h"

enum finding_kind {
	FINDING_GREW,
	FINDING_STARTED,
	FINDING_STOPPED,
};

struct finding {
	const struct contrast *contrast;
	const struct subject *subject; /* A function, or a whole process if its stacks name none. */
	enum finding_kind kind;
	double base_rate, rate; /* In weight for each recorded nanosecond. */
	bool is_side_effect;    /* A wait that tends to follow from another change. */
	double strength;        /* Comparable between events. */
};

typedef ARRAY(struct finding) finding_list;

/* Adds at most one for each process and reason. @events is how many contrasts share the test. */
void findings_add(finding_list *findings, struct contrast *contrast, size_t events);
/* Strongest first. */
void findings_sort(finding_list *findings);
