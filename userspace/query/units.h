/* The table of units: what the weights of each kind of event measure, and how results show them. */
#pragma once

#include <stdbool.h>

#include "profile/sample.h"

struct unit {
	const char *title; /* Of a sum of weights: "CPU time". NULL stands for the event's name. */
	bool is_time;      /* Weights are nanoseconds. */
	/* The JSON field for a sum of weights, if rows have one, and the weight of 1 in it. */
	const char *amount_field;
	double amount_weight;
	/* The weight of 1 in the counts of folded text, or 0 if they count samples. */
	uint64_t folded_weight;
	/* A rate is weight over the time recorded. Its words, heading and JSON field. */
	const char *rate_words, *rate_heading, *rate_field;
	/* What a weight of 1 in each nanosecond comes to, in text and in JSON. */
	double rate_in_text, rate_in_json;
};

struct amount_text {
	char text[32];
};

const struct unit *unit_of(const struct stream *stream);
/* "12.5 s", "3.2 MiB" or a plain number. */
struct amount_text unit_format(const struct stream *stream, uint64_t weight);
/* "512.0 KiB", and so on up. */
struct amount_text unit_format_bytes(uint64_t bytes);
