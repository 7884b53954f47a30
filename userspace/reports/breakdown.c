#include "reports/breakdown.h"

#include "profile/resolver.h"

/* What a place is within the group at hand. */
struct place {
	size_t row;      /* Its index plus one. Those of earlier groups are void. */
	uint32_t inside; /* Its innermost node that the walk has entered and not left. */
};

struct builder {
	struct breakdown *breakdown;
	const struct profile *profile;
	struct breakdown_keys keys;
	uint32_t *node_of_stack; /* Those below @root are of earlier groups, and void. */
	struct place *places;
	frame_list path;
	uint32_t group, root;
	size_t first_row;
};

uint32_t breakdown_add_node(struct breakdown *breakdown, uint32_t parent, uint32_t frame)
{
	uint32_t id = breakdown->nodes.count;
	struct breakdown_node node = { .parent = parent, .frame = frame };

	if (parent) {
		node.next_sibling = breakdown->nodes.items[parent].first_child;
		breakdown->nodes.items[parent].first_child = id;
	}
	array_push(&breakdown->nodes, node);
	return id;
}

static uint32_t add_stack(struct builder *builder, uint32_t stack)
{
	uint32_t *nodes = builder->node_of_stack;

	for (; !stack_is_root(stack) && nodes[stack] < builder->root;
	     stack = profile_stack(builder->profile, stack)->parent)
		array_push(&builder->path, stack);
	if (nodes[stack] < builder->root)
		nodes[stack] = stack == ROOT_WHOLE
				       ? builder->root
				       : breakdown_add_node(builder->breakdown, builder->root,
							    BREAKDOWN_TRUNCATED);

	uint32_t node = nodes[stack];

	while (builder->path.count) {
		stack = builder->path.items[--builder->path.count];
		node = nodes[stack] = breakdown_add_node(
			builder->breakdown, node, profile_stack(builder->profile, stack)->frame);
	}
	return node;
}

static void add_sample(struct builder *builder, const struct sample *sample)
{
	uint32_t node = add_stack(builder, sample->stack);

	if (stack_is_root(sample->stack))
		node = breakdown_add_node(builder->breakdown, node, 0);
	amount_add(&builder->breakdown->nodes.items[node].self,
		   (struct amount){ sample->count, sample->weight });
}

static void enter(struct builder *builder, uint32_t id)
{
	struct breakdown *breakdown = builder->breakdown;
	struct breakdown_node *node = &breakdown->nodes.items[id];

	if (node->frame >= BREAKDOWN_CUT)
		return;

	uint32_t place_id = builder->keys.places[node->frame];
	struct place *place = &builder->places[place_id];

	if (place->row <= builder->first_row) {
		array_push(&breakdown->rows, (struct breakdown_row){ builder->group, place_id });
		place->row = breakdown->rows.count;
	}

	struct breakdown_row *row = &breakdown->rows.items[place->row - 1];

	node->outer = place->inside;
	node->next_of_row = row->first_node;
	row->first_node = place->inside = id;
	amount_add(&row->self, node->self);
}

static void leave(struct builder *builder, uint32_t id)
{
	struct breakdown *breakdown = builder->breakdown;
	struct breakdown_node *node = &breakdown->nodes.items[id];

	amount_add(&node->total, node->self);
	amount_add(&breakdown->nodes.items[node->parent].total, node->total);
	if (node->frame >= BREAKDOWN_CUT)
		return;

	struct place *place = &builder->places[builder->keys.places[node->frame]];

	place->inside = node->outer;
	if (!node->outer)
		amount_add(&breakdown->rows.items[place->row - 1].total, node->total);
}

/* Depth first, by the nodes' own links: a stack may be deeper than ours could recurse. */
static void add_rows(struct builder *builder)
{
	const struct breakdown_node *nodes = builder->breakdown->nodes.items;

	for (uint32_t id = nodes[builder->root].first_child; id;) {
		enter(builder, id);
		if (nodes[id].first_child) {
			id = nodes[id].first_child;
			continue;
		}
		for (; id != builder->root; id = nodes[id].parent) {
			leave(builder, id);
			if (nodes[id].next_sibling)
				break;
		}
		id = nodes[id].next_sibling;
	}
}

void breakdown_build(struct breakdown *breakdown, const struct query_result *result,
		     struct breakdown_keys keys)
{
	const struct profile *profile = result->profile;
	struct builder builder = {
		breakdown,
		profile,
		keys,
		.node_of_stack = memory_allocate(profile->stacks.count, sizeof(uint32_t)),
		.places = memory_allocate(profile->frames.count, sizeof(struct place)),
	};
	/* For each group, a list of its samples: indexes plus one. */
	AUTO(memory_release)
	size_t *first = memory_allocate(profile->threads.count, sizeof(*first));
	AUTO(memory_release) size_t *next = memory_allocate(result->samples.count, sizeof(*next));

	for (size_t i = 0; i < result->samples.count; i++) {
		uint32_t group = keys.groups[result->samples.items[i].thread];

		if (group != BREAKDOWN_LEFT_OUT) {
			next[i] = first[group];
			first[group] = i + 1;
		}
	}
	*breakdown = (struct breakdown){ 0 };
	/* Groups share some stacks, and graphs add nodes: moving them all would be slow. */
	array_reserve(&breakdown->nodes, 2 * (size_t)profile->stacks.count);
	array_reserve(&breakdown->rows, 2 * (size_t)profile->frames.count);
	breakdown_add_node(breakdown, 0, 0);
	for (; builder.group < profile->threads.count; builder.group++) {
		if (!first[builder.group])
			continue;
		builder.root = breakdown_add_node(breakdown, 0, 0);
		builder.first_row = breakdown->rows.count;
		for (size_t i = first[builder.group]; i; i = next[i - 1])
			add_sample(&builder, &result->samples.items[i - 1]);
		add_rows(&builder);
	}
	free(builder.node_of_stack);
	free(builder.places);
	array_release(&builder.path);
}

void breakdown_release(struct breakdown *breakdown)
{
	array_release(&breakdown->nodes);
	array_release(&breakdown->rows);
}
