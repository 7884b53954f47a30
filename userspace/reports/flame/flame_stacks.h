/*
 * The stacks of a flame graph page. They are coarser than a profile's: functions are told apart
 * by name, so that processes, builds and the two sides of a comparison share their nodes.
 */
#pragma once

#include <jansson.h>

#include "base/array.h"
#include "base/buffer.h"
#include "profile/profile.h"
#include "profile/sample.h"

struct flame_stacks;

/*
 * With @across_builds, functions are matched as diff matches them: by name alone, and the unnamed
 * code of an image is one function.
 */
struct flame_stacks *flame_stacks_create(bool across_builds);
void flame_stacks_destroy(struct flame_stacks *stacks);
DEFINE_RELEASE(flame_stacks, flame_stacks_destroy)

/* Adds the sample's stack under the name of its process, and returns the node of its leaf. */
uint32_t flame_stacks_add(struct flame_stacks *stacks, struct profile *profile,
			  const struct sample *sample);
/*
 * Appends the nodes in preorder, as two columns of ULEB128: the size of each subtree, then each
 * function. Sets "nodes", "functions" and "languages" in @header. Returns each node's place in that
 * order, which the caller frees. Nothing can be added afterwards.
 */
uint32_t *flame_stacks_encode(struct flame_stacks *stacks, json_t *header, struct buffer *out);
