/* Builds a store from stacks written as text, and a query on it. */
#pragma once

#include "query/query.h"

#define SCENE_START_MS INT64_C(1798166400000) /* 2026-12-25T02:40:00Z */

struct scene {
	char directory[64];
	struct query query; /* Over all that was saved, unless the test changes its window. */
	struct filter *filter;
	/* What the next scene_save() writes. */
	struct stream stream;
	struct profile *profile;
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
};

/* For cmocka: the state is a struct scene. */
int scene_set_up(void **state);
int scene_tear_down(void **state);
#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_set_up, scene_tear_down)

/*
 * Adds @count samples, spread over one second of the scene. @stack is "comm;root;...;leaf". A frame
 * that starts with "k_" is the kernel's, "?" has no name, and a first "..." truncates the stack.
 */
void scene_add(struct scene *scene, int second, const char *stack, int count);
void scene_record(struct scene *scene, int since_second, int until_second, uint64_t lost);
/* Writes a segment to the store @name, with ids of its own, and starts the next. */
void scene_save(struct scene *scene, const char *name);
/* Adds the store to the query. */
void scene_open(struct scene *scene, const char *name);
struct window scene_window(int since_second, int until_second);
