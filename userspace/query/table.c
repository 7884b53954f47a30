/*
 * Samples are first added up by owner and stack. At the end of a segment, each owner's stacks are
 * linked into a tree that is walked once: a row's total is the sum of the subtrees under its
 * outermost frames, so recursion counts once and no stack is walked for each of its samples.
 */
#include "query/table.h"

#include <string.h>

#include "query/children.h"

struct cell {
	uint32_t stack;
	uint32_t owner;
	struct amount amount;
};

/* A stack of the owner being added up, at the index of its id. All zero outside that tree. */
struct branch {
	struct amount amount;
	uint32_t first_child;
	uint32_t next_sibling;
};

struct place_state {
	uint32_t open_frames; /* On the path from the root to the branch being visited. */
	uint32_t row;         /* The last one used, plus one. */
};

struct builder {
	struct grouping *grouping;
	bool by_code, by_thread;
	struct intern rows;
	ARRAY(struct place_state) places;
	/* Of the segment being read. */
	const struct profile *segment;
	struct intern cells;
	struct children stack_owners;
	ARRAY(struct branch) branches;
};

#define array_extend_to(array, wanted)                             \
	do {                                                       \
		if ((wanted) > (array)->count) {                   \
			size_t extra = (wanted) - (array)->count;  \
			array_reserve(array, extra);               \
			memset((array)->items + (array)->count, 0, \
			       extra * sizeof(*(array)->items));   \
			(array)->count += extra;                   \
		}                                                  \
	} while (0)

static struct place_state *place_state(struct builder *builder, uint32_t place)
{
	array_extend_to(&builder->places, (size_t)place + 1);
	return &builder->places.items[place];
}

static struct table_row *find_row(struct builder *builder, struct group group)
{
	struct place_state *state = place_state(builder, group.place);
	struct table_row *row = state->row ? intern_at(&builder->rows, state->row - 1) : NULL;

	if (row && row->group.owner == group.owner)
		return row;
	state->row = intern_add(&builder->rows, &(struct table_row){ group }) + 1;
	return intern_at(&builder->rows, state->row - 1);
}

static void add_leaf(struct builder *builder, struct group group, struct amount amount)
{
	struct table_row *row = find_row(builder, group);

	amount_add(&row->self, amount);
	amount_add(&row->total, amount);
}

static bool is_linked(const struct branch *branch)
{
	return branch->amount.count || branch->first_child;
}

/* Links @stack to its parent, and so on up to a branch that is in the tree already. */
static void add_branch(struct builder *builder, uint32_t stack, struct amount amount)
{
	array_extend_to(&builder->branches, (size_t)builder->segment->stacks.count);

	struct branch *branches = builder->branches.items;
	bool was_linked = is_linked(&branches[stack]);

	amount_add(&branches[stack].amount, amount);
	while (!was_linked && !stack_is_root(stack)) {
		uint32_t parent = profile_stack(builder->segment, stack)->parent;

		was_linked = is_linked(&branches[parent]);
		branches[stack].next_sibling = branches[parent].first_child;
		branches[parent].first_child = stack;
		stack = parent;
	}
}

static void enter_branch(struct builder *builder, uint32_t owner, uint32_t stack)
{
	struct group group = { owner, grouping_place(builder->grouping, stack) };
	struct amount own = builder->branches.items[stack].amount;

	place_state(builder, group.place)->open_frames++;
	if (own.count)
		amount_add(&find_row(builder, group)->self, own);
}

/* By now the branch's amount takes in its subtree. Returns its parent. */
static uint32_t leave_branch(struct builder *builder, uint32_t owner, uint32_t stack)
{
	struct group group = { owner, grouping_place(builder->grouping, stack) };
	uint32_t parent = profile_stack(builder->segment, stack)->parent;
	struct branch *branches = builder->branches.items;

	if (--place_state(builder, group.place)->open_frames == 0)
		amount_add(&find_row(builder, group)->total, branches[stack].amount);
	amount_add(&branches[parent].amount, branches[stack].amount);
	branches[parent].first_child = branches[stack].next_sibling;
	branches[stack] = (struct branch){ 0 };
	return parent;
}

/* Adds the tree to the rows of @owner, taking it apart on the way. */
static void drain_tree(struct builder *builder, uint32_t owner)
{
	struct branch *branches = builder->branches.items;

	for (uint32_t root = 0; branches && root < STACK_ROOTS; root++) {
		if (branches[root].amount.count)
			add_leaf(builder,
				 (struct group){ owner, grouping_place(builder->grouping, root) },
				 branches[root].amount);
		for (uint32_t at = root; at != root || branches[root].first_child;) {
			if (branches[at].first_child) {
				at = branches[at].first_child;
				enter_branch(builder, owner, at);
			} else {
				at = leave_branch(builder, owner, at);
			}
		}
		branches[root] = (struct branch){ 0 };
	}
}

static void begin_segment(void *context, struct profile *profile)
{
	struct builder *builder = context;

	builder->segment = profile;
	grouping_begin_segment(builder->grouping, profile);
}

static void take_sample(void *context, const struct sample *sample)
{
	struct builder *builder = context;
	struct amount amount = { sample->count, sample->weight };

	if (!builder->by_thread) {
		add_branch(builder, sample->stack, amount);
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
	struct table_row *row = find_row(builder, group);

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
		add_branch(builder, cells[i].stack, cells[i].amount);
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
	struct builder builder = { .grouping = grouping,
				   .by_code = keys_have_code(keys),
				   .rows = INTERN_MAP(struct table_row, self),
				   .cells = INTERN_MAP(struct cell, amount) };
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

	out->rows.count = out->rows.capacity = builder.rows.count;
	out->rows.items = (struct table_row *)TAKE(builder.rows.items);
	if (out->rows.count)
		qsort_r(out->rows.items, out->rows.count, sizeof(struct table_row), heaviest_first,
			&(struct ordering){ grouping, order });
	intern_release(&builder.rows);
	intern_release(&builder.cells);
	children_release(&builder.stack_owners);
	array_release(&builder.places);
	array_release(&builder.branches);
	return err;
}

void table_release(struct table *table)
{
	array_release(&table->rows);
}
