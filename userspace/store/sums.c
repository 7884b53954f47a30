#include "store/sums.h"

#include "profile/names.h"
#include "store/renamer.h"

enum sums_column {
	SUMS_INTERVALS,
	SUMS_WHOLE,
	SUMS_AWAITED,
	SUMS_IMAGES,
	SUMS_ADDRESSES,
	SUMS_SHARED_PREFIXES,
	SUMS_NAMES,
	SUMS_COUNTS,
	SUMS_WEIGHTS,
};

/* Functions that are shown alike share a row. */
struct row {
	uint32_t name;
	uint32_t image_name;
	uint32_t build_id; /* If unnamed: debug files may yet name one build and not another. */
	uint32_t function; /* The first of them. */
	uint32_t last_visit;
	struct sums_amount self, total;
};

struct sums_builder {
	struct profile *profile;
	struct intern rows;
	struct intern awaited;
	uint32_t *function_rows; /* Plus one. */
	uint32_t visit;
	struct sums_amount whole;
	uint64_t truncated, unnamed;
};

struct sums_builder *sums_builder_create(struct profile *profile)
{
	struct sums_builder builder = {
		profile, INTERN_MAP(struct row, function), INTERN_SET(uint64_t),
		memory_allocate(profile->functions.count, sizeof(uint32_t))
	};

	return memory_copy(&builder, sizeof(builder));
}

void sums_builder_destroy(struct sums_builder *builder)
{
	if (!builder)
		return;
	intern_release(&builder->rows);
	intern_release(&builder->awaited);
	free(builder->function_rows);
	free(builder);
}

static struct row *row_of(struct sums_builder *builder, uint32_t function)
{
	struct profile *profile = builder->profile;

	if (!builder->function_rows[function]) {
		uint64_t process = renamer_awaited_process(profile, function);
		uint32_t image = profile_function(profile, function)->image;
		struct row row = { .function = function };

		row.name = profile_add_string(profile, profile_function_name(profile, function));
		row.image_name = profile_add_string(profile, profile_image_name(profile, image));
		if (!profile_function(profile, function)->name)
			row.build_id = profile_image(profile, image)->build_id;
		builder->function_rows[function] = intern_add(&builder->rows, &row) + 1;
		if (process)
			intern_add(&builder->awaited, &process);
	}
	return intern_at(&builder->rows, builder->function_rows[function] - 1);
}

void sums_builder_add(struct sums_builder *builder, uint32_t stack, struct sums_amount amount)
{
	const struct profile *profile = builder->profile;
	uint32_t leaf = profile_leaf_function(profile, stack);

	builder->visit++;
	sums_amount_add(&builder->whole, amount);
	sums_amount_add(&row_of(builder, leaf)->self, amount);
	if (!profile_function(profile, leaf)->name)
		builder->unnamed += amount.count;
	/* A stack without frames counts as one unknown function. */
	do {
		struct row *row = row_of(builder, profile_leaf_function(profile, stack));

		if (row->last_visit != builder->visit)
			sums_amount_add(&row->total, amount);
		row->last_visit = builder->visit;
		stack = profile_stack(profile, stack)->parent;
	} while (!stack_is_root(stack));
	if (stack != ROOT_WHOLE)
		builder->truncated += amount.count;
}

static int compare_rows(const void *left_row, const void *right_row, void *context)
{
	const struct profile *profile = context;
	const struct profile_function *left =
		profile_function(profile, ((const struct row *)left_row)->function);
	const struct profile_function *right =
		profile_function(profile, ((const struct row *)right_row)->function);

	if (left->image != right->image)
		return COMPARE(left->image, right->image);
	return strcmp(profile_string(profile, left->name), profile_string(profile, right->name))
		       ?: COMPARE(left->address, right->address);
}

static uint64_t usual_weight(struct sums_amount whole)
{
	return whole.count ? whole.weight / whole.count : 0;
}

static void put_amount(struct block_draft *draft, struct sums_amount amount, uint64_t period)
{
	draft_put(draft, SUMS_COUNTS, amount.count);
	draft_put_change(draft, SUMS_WEIGHTS, amount.weight, amount.count * period);
}

/* What the previous row of the same image leaves for the next. */
struct row_context {
	const char *name;
	uint64_t address;
};

static void put_function(struct block_draft *draft, const struct profile *profile,
			 const struct profile_function *function, struct row_context *last)
{
	const char *name = profile_string(profile, function->name);
	size_t shared = 0;

	while (name[shared] && name[shared] == last->name[shared] && shared < UINT8_MAX)
		shared++;
	buffer_u8(&draft->columns[SUMS_SHARED_PREFIXES], shared);
	buffer_string(&draft->columns[SUMS_NAMES], name + shared);
	last->name = name;
	if (!name[0]) {
		draft_put(draft, SUMS_ADDRESSES, function->address - last->address);
		last->address = function->address;
	}
}

/* Writes the leading rows that share an image, and returns how many they are. */
static size_t put_image(struct block_draft *draft, const struct sums_builder *builder,
			const struct row *rows, size_t most)
{
	const struct profile *profile = builder->profile;
	uint32_t image = profile_function(profile, rows->function)->image;
	struct row_context last = { "" };
	size_t count = 0;

	for (; count < most; count++) {
		const struct row *row = &rows[count];
		const struct profile_function *function = profile_function(profile, row->function);

		if (function->image != image)
			break;
		put_function(draft, profile, function, &last);
		put_amount(draft, row->self, usual_weight(builder->whole));
		put_amount(draft,
			   (struct sums_amount){ row->total.count - row->self.count,
						 row->total.weight - row->self.weight },
			   usual_weight(builder->whole));
	}
	draft_put(draft, SUMS_IMAGES, profile_image(profile, image)->kind);
	buffer_string(&draft->columns[SUMS_IMAGES],
		      profile_string(profile, profile_image(profile, image)->path));
	buffer_string(&draft->columns[SUMS_IMAGES],
		      profile_string(profile, profile_image(profile, image)->build_id));
	draft_put(draft, SUMS_IMAGES, count);
	return count;
}

struct error *sums_encode(struct sums_builder *builder, const struct sample_block *records,
			  struct block_header header, struct buffer *out)
{
	struct block_draft draft = { 0 };
	size_t count = builder->rows.count;

	sample_block_put_intervals(&draft, records, header.span);
	draft_put(&draft, SUMS_WHOLE, builder->whole.count);
	draft_put(&draft, SUMS_WHOLE, builder->whole.weight);
	draft_put(&draft, SUMS_WHOLE, builder->truncated);
	draft_put(&draft, SUMS_WHOLE, builder->unnamed);
	for (uint32_t id = 0; id < builder->awaited.count; id++)
		draft_put(&draft, SUMS_AWAITED,
			  *(const uint64_t *)intern_at(&builder->awaited, id));
	if (count)
		qsort_r(builder->rows.items, count, sizeof(struct row), compare_rows,
			builder->profile);
	for (size_t done = 0; done < count;)
		done += put_image(&draft, builder, intern_at(&builder->rows, done), count - done);
	return block_encode(header, &draft, out);
}

static struct sums_amount get_amount(struct block_body *body, uint64_t period)
{
	uint64_t count = body_get(body, SUMS_COUNTS);

	return (struct sums_amount){ count, body_get_change(body, SUMS_WEIGHTS, count * period) };
}

/* @name holds the previous one. */
static uint32_t get_name(struct block_body *body, struct profile *profile, struct buffer *name)
{
	uint8_t shared = 0;

	body->failed |= !cursor_u8(&body->columns[SUMS_SHARED_PREFIXES], &shared);
	body->failed |= shared && shared >= name->size;
	name->size = body->failed ? 0 : shared;
	buffer_string(name, body_get_text(body, SUMS_NAMES));
	return name->bytes[0] ? profile_append_string(profile, (const char *)name->bytes) : 0;
}

static void get_image(struct block_body *body, struct sums *out)
{
	AUTO(buffer_release) struct buffer name = { 0 };
	uint64_t period = usual_weight((struct sums_amount){ out->view.samples, out->view.weight });
	struct profile_image image = { .kind = body_get_choice(body, SUMS_IMAGES, IMAGE_KINDS) };
	uint64_t address = 0;

	image.path = profile_add_string(out->profile, body_get_text(body, SUMS_IMAGES));
	image.build_id = profile_add_string(out->profile, body_get_text(body, SUMS_IMAGES));

	uint32_t image_id = profile_add_image(out->profile, image);

	for (uint64_t left = body_get(body, SUMS_IMAGES); left && !body->failed; left--) {
		struct profile_function function = { 0, image_id,
						     get_name(body, out->profile, &name) };
		struct sums_amount self = get_amount(body, period);
		struct sums_amount total = get_amount(body, period);

		if (!function.name)
			function.address = address += body_get(body, SUMS_ADDRESSES);
		sums_amount_add(&total, self);
		array_push(&out->functions,
			   (struct store_function_sum){
				   intern_append(&out->profile->functions, &function), self.count,
				   self.weight, total.count, total.weight });
		body->failed |= out->functions.count > SUMS_MOST_FUNCTIONS;
	}
}

bool sums_decode(struct block_body *body, struct window span, struct sums *out)
{
	if (!sample_block_get_intervals(body, span, &out->records))
		return false;
	out->profile = profile_create();
	out->view.samples = body_get(body, SUMS_WHOLE);
	out->view.weight = body_get(body, SUMS_WHOLE);
	out->view.truncated = body_get(body, SUMS_WHOLE);
	out->view.unnamed = body_get(body, SUMS_WHOLE);
	while (body_has(body, SUMS_AWAITED) && out->awaited.count <= SUMS_MOST_FUNCTIONS)
		array_push(&out->awaited, body_get(body, SUMS_AWAITED));
	while (body_has(body, SUMS_IMAGES))
		get_image(body, out);
	out->view.functions = out->functions.items;
	out->view.function_count = out->functions.count;
	return !body->failed;
}

void sums_release(struct sums *sums)
{
	profile_destroy(TAKE(sums->profile));
	array_release(&sums->functions);
	array_release(&sums->awaited);
	sample_block_release(&sums->records);
}
