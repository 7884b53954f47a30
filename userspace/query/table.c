/*
 * Samples are first added up by owner and stack. At the end of a segment, each owner's stacks are
 * counted in a call tree over the segment's own stacks, which the aggregator turns into rows.
 */
#include "query/table.h"

struct cell {
	uint32_t stack;
	uint32_t owner;
	struct amount amount;
};

struct builder {
	struct grouping *grouping;
	bool by_code, by_thread;
	struct aggregator aggregator;
	/* Of the segment being read. */
	struct call_tree tree;
	struct intern cells;
	struct children stack_owners;
};

static uint32_t place_of(void *grouping, uint32_t frame)
{
	return grouping_frame_place(grouping, frame);
}

static void add_leaf(struct builder *builder, struct group group, struct amount amount)
{
	struct table_row *row = aggregator_row(&builder->aggregator, group);

	amount_add(&row->self, amount);
	amount_add(&row->total, amount);
}

/* Adds all that was counted in the tree to the rows of @owner. */
static void drain_tree(struct builder *builder, uint32_t owner)
{
	for (uint32_t root = 0; builder->tree.nodes.count && root < STACK_ROOTS; root++) {
		struct amount frameless = call_tree_node(&builder->tree, root)->amount;

		if (frameless.count)
			add_leaf(builder,
				 (struct group){ owner, grouping_place(builder->grouping, root) },
				 frameless);
		aggregator_add_tree(&builder->aggregator, root, owner);
	}
}

static void begin_segment(void *context, struct profile *profile)
{
	struct builder *builder = context;

	builder->tree.borrowed = profile;
	grouping_begin_segment(builder->grouping, profile);
}

static void take_sample(void *context, const struct sample *sample)
{
	struct builder *builder = context;
	struct amount amount = { sample->count, sample->weight };

	if (!builder->by_thread) {
		call_tree_count(&builder->tree, sample->stack, amount);
		return;
	}

	uint32_t owner = grouping_owner(builder->grouping, sample->thread);

	if (builder->by_code) {
		uint32_t id = children_add(&builder->stack_owners, &builder->cells,
					   &(struct cell){ sample->stack, owner });
		struct cell *cell = intern_at(&builder->cells, id);

		amount_add(&cell->amount, amount);
	} else {
		add_leaf(builder, (struct group){ owner }, amount);
	}
}

static void take_function_sum(void *context, const struct store_function_sum *sum)
{
	struct builder *builder = context;
	struct group group = { .place = grouping_function_place(builder->grouping, sum->function) };
	struct table_row *row = aggregator_row(&builder->aggregator, group);

	amount_add(&row->self, (struct amount){ sum->self_count, sum->self_weight });
	amount_add(&row->total, (struct amount){ sum->total_count, sum->total_weight });
}

/* The store's totals are by function and image, and cannot be added up into coarser ones. */
static bool is_by_function(const struct keys *keys)
{
	return keys->count == 2 && keys_have(keys, KEY_FUNCTION) && keys_have(keys, KEY_DSO) &&
	       !keys->across_builds;
}

static int by_owner(const void *left, const void *right)
{
	return COMPARE(((const struct cell *)left)->owner, ((const struct cell *)right)->owner);
}

static void end_segment(void *context)
{
	struct builder *builder = context;
	struct cell *cells = (struct cell *)builder->cells.items;
	uint32_t count = builder->cells.count;

	if (!builder->by_thread)
		drain_tree(builder, 0);
	if (count)
		qsort(cells, count, sizeof(*cells), by_owner);
	for (uint32_t i = 0; i < count; i++) {
		call_tree_count(&builder->tree, cells[i].stack, cells[i].amount);
		if (i + 1 == count || cells[i + 1].owner != cells[i].owner)
			drain_tree(builder, cells[i].owner);
	}
	intern_release(&builder->cells);
	children_release(&builder->stack_owners);
}

struct ordering {
	const struct grouping *grouping;
	enum table_measure measure;
};

static int heaviest_first(const void *left_row, const void *right_row, void *context)
{
	const struct table_row *left = left_row, *right = right_row;
	const struct ordering *by = context;

	return COMPARE(table_measure(right, by->measure).weight,
		       table_measure(left, by->measure).weight)
		       ?: COMPARE(right->total.weight, left->total.weight)
		       ?: COMPARE(right->self.weight, left->self.weight)
		       ?: grouping_compare(by->grouping, left->group, right->group);
}

struct error *table_build(const struct query *query, struct grouping *grouping,
			  enum table_measure order, struct table *out)
{
	const struct keys *keys = grouping_keys(grouping);
	struct builder builder = {
		.grouping = grouping,
		.by_code = keys_have_code(keys),
		.aggregator = { .tree = &builder.tree, .context = grouping, .place_of = place_of },
		.cells = INTERN_MAP(struct cell, amount)
	};
	const struct query_sink sink = { .context = &builder,
					 .begin_segment = begin_segment,
					 .sample = take_sample,
					 .end_segment = end_segment,
					 .function_sum =
						 is_by_function(keys) ? take_function_sum : NULL };

	for (size_t i = 0; i < keys->count; i++)
		builder.by_thread |= !key_is_code(&keys->items[i]);
	*out = (struct table){ 0 };

	struct error *err = query_run(query, &sink, &out->summary);

	call_tree_release(&builder.tree);
	out->rows = aggregator_finish(&builder.aggregator);
	if (out->rows.count)
		qsort_r(out->rows.items, out->rows.count, sizeof(struct table_row), heaviest_first,
			&(struct ordering){ grouping, order });
	intern_release(&builder.cells);
	children_release(&builder.stack_owners);
	return err;
}

void table_release(struct table *table)
{
	array_release(&table->rows);
}
