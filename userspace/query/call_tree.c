#include "query/call_tree.h"

#include "base/array.h"

static struct tree_node *node_at(struct tree *tree, uint32_t node)
{
	return intern_at(&tree->nodes, node);
}

struct tree *tree_create(void)
{
	struct tree *tree = memory_allocate(1, sizeof(*tree));

	tree->nodes = INTERN_MAP(struct tree_node, self);
	intern_append(&tree->nodes, &(struct tree_node){ .parent = INTERN_ABSENT });
	return tree;
}

void tree_destroy(struct tree *tree)
{
	if (!tree)
		return;
	intern_release(&tree->nodes);
	children_release(&tree->children);
	free(tree);
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t key)
{
	return children_add(&tree->children, &tree->nodes, &(struct tree_node){ parent, key });
}

void tree_add(struct tree *tree, uint32_t node, struct amount amount)
{
	amount_add(&node_at(tree, node)->self, amount);
}

struct ranked_node {
	uint64_t weight;
	uint32_t node;
};

static int lightest_first(const void *left_item, const void *right_item)
{
	const struct ranked_node *left = left_item, *right = right_item;

	return COMPARE(left->weight, right->weight) ?: COMPARE(right->node, left->node);
}

void tree_finish(struct tree *tree)
{
	AUTO(array_release) ARRAY(struct ranked_node) ranks = { 0 };

	for (uint32_t id = tree->nodes.count; id--;) {
		struct tree_node *node = node_at(tree, id);

		amount_add(&node->total, node->self);
		if (id == TREE_ROOT || !node->total.count)
			continue;
		amount_add(&node_at(tree, node->parent)->total, node->total);
		array_push(&ranks, (struct ranked_node){ node->total.weight, id });
	}
	array_sort(&ranks, lightest_first);
	array_for_each(rank, &ranks) {
		struct tree_node *node = node_at(tree, rank->node);

		node->next_sibling = node_at(tree, node->parent)->first_child;
		node_at(tree, node->parent)->first_child = rank->node;
	}
}
