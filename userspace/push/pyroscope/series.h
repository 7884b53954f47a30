/* Turns what is known of a thread into labels that Pyroscope takes. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "profile/profile.h"
#include "profile/sample.h"

/* Stands for the services, or the processes, that are past a limit on their number. */
#define PUSH_OTHER "[other]"

struct push_label {
	char *name;
	char *value;
};

/* Those given on the command line, which every series gets. */
typedef ARRAY(struct push_label) push_labels;

/* Adds "NAME=VALUE". Errors are usage errors. */
struct error *push_labels_add(push_labels *labels, const char *assignment);
void push_labels_release(push_labels *labels);

/* Where a sample came from. The threads hold nothing but what becomes a sample's labels. */
struct push_origin {
	uint32_t host;
	uint32_t service;
	uint32_t thread;
	uint32_t other_thread; /* With the operator's labels alone. */
};

/* Takes @thread of @from, and returns ids of @to. */
struct push_origin push_origin_of(const struct profile *from, uint32_t thread,
				  const struct stream *stream, const push_labels *given,
				  struct profile *to);
