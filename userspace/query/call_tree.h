/* A call tree whose nodes carry keys of the caller's choice, such as the ids of names. */
#pragma once

#include "base/scope.h"
#include "query/amount.h"
#include "query/children.h"

enum {
	TREE_ROOT = 0
};

struct tree_node {
	uint32_t parent; /* Always a lower id. */
	uint32_t key;
	struct amount self;
	/* These three are set by tree_finish(). 0 ends a list. */
	struct amount total;
	uint32_t first_child;
	uint32_t next_sibling;
};

struct tree {
	struct intern nodes;
	struct children children;
};

struct tree *tree_create(void);
void tree_destroy(struct tree *tree);
DEFINE_RELEASE(tree, tree_destroy)

/* Finds or adds the child of @parent that has @key. Adding moves the nodes. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t key);
/* Counts samples whose path ends at @node. */
void tree_add(struct tree *tree, uint32_t node, struct amount amount);
/* Call it once, last. Lists each node's children heaviest first, leaving out those with nothing. */
void tree_finish(struct tree *tree);

static inline const struct tree_node *tree_node(const struct tree *tree, uint32_t node)
{
	return intern_at(&tree->nodes, node);
}
