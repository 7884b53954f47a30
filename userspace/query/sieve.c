#include "query/sieve.h"

#include "profile/names.h"
#include "query/memo.h"

/* Facts about a stack, beside SIEVE_TRUNCATED and SIEVE_UNNAMED. */
enum {
	HOLDS_FUNCTION = 8,
	LEAF_IS_KEPT = 16,
	GAINS_NAME = 32, /* The resolver knows one of its unnamed frames. */
	INHERITED = HOLDS_FUNCTION | SIEVE_TRUNCATED | GAINS_NAME,
};

struct sieve {
	const struct query *query;
	struct profile *profile;
	bool filters_cpus;
	id_memo kept_threads, function_facts, frame_facts;
	struct stack_fold facts, resolved;
	/* For each frame, where the list has the count of its replacements, which follow. */
	id_memo replacement_starts;
	frame_list replacements;
};

static uint32_t function_facts(struct sieve *sieve, uint32_t function)
{
	const struct filter *filter = sieve->query->filter;
	uint32_t *facts = memo_at(&sieve->function_facts, function);

	if (*facts != MEMO_UNKNOWN)
		return *facts;

	const struct profile_function *entry = profile_function(sieve->profile, function);

	*facts = entry->name ? 0 : SIEVE_UNNAMED;
	if (filter_keeps_leaf(filter, profile_image(sieve->profile, entry->image)->kind))
		*facts |= LEAF_IS_KEPT;
	if (!filter_has(filter, FILTER_FUNCTION) ||
	    filter_keeps_function(filter, profile_function_name(sieve->profile, function)))
		*facts |= HOLDS_FUNCTION;
	return *facts;
}

static uint32_t start_facts(void *context, enum stack_root root)
{
	struct sieve *sieve = context;
	uint32_t facts = function_facts(sieve, 0);

	if (filter_has(sieve->query->filter, FILTER_FUNCTION))
		facts &= ~HOLDS_FUNCTION;
	return facts | (root == ROOT_WHOLE ? 0 : SIEVE_TRUNCATED);
}

/* Returns a count, which the frames that stand for @frame follow. */
static const uint32_t *replace_frame(struct sieve *sieve, uint32_t frame)
{
	struct resolver *resolver = sieve->query->resolver;
	frame_list *list = &sieve->replacements;
	uint32_t *start = memo_at(&sieve->replacement_starts, frame);

	if (*start == MEMO_UNKNOWN) {
		*start = list->count;
		array_push(list, 0);
		resolver->resolve(resolver, sieve->profile, frame, list);
		list->items[*start] = list->count - *start - 1;
	}
	return &list->items[*start];
}

static bool is_replaced(struct sieve *sieve, uint32_t frame)
{
	const uint32_t *frames = replace_frame(sieve, frame);

	return frames[0] != 1 || frames[1] != frame;
}

static uint32_t extend_facts(void *context, uint32_t parent_facts, uint32_t stack)
{
	struct sieve *sieve = context;
	const struct query *query = sieve->query;
	uint32_t frame = profile_stack(sieve->profile, stack)->frame;
	uint32_t *facts = memo_at(&sieve->frame_facts, frame);

	if (*facts == MEMO_UNKNOWN) {
		*facts = function_facts(sieve, profile_frame(sieve->profile, frame)->function);
		if ((*facts & SIEVE_UNNAMED) && query->resolver && !query->resolves_named &&
		    is_replaced(sieve, frame))
			*facts |= GAINS_NAME;
	}
	return (parent_facts & INHERITED) | *facts;
}

static uint32_t extend_resolved(void *context, uint32_t parent, uint32_t stack)
{
	struct sieve *sieve = context;
	struct profile_stack node = *profile_stack(sieve->profile, stack);

	if (parent == node.parent && !is_replaced(sieve, node.frame))
		return stack;

	const uint32_t *frames = replace_frame(sieve, node.frame);

	/* Appending spares indexing all stacks; sinks do not count on like stacks sharing an id. */
	for (uint32_t i = 1; i <= frames[0]; i++)
		parent = intern_append(&sieve->profile->stacks,
				       &(struct profile_stack){ parent, frames[i] });
	return parent;
}

struct sieve *sieve_create(const struct query *query, struct profile *profile)
{
	struct sieve *sieve = memory_allocate(1, sizeof(*sieve));

	*sieve = (struct sieve){
		.query = query,
		.profile = profile,
		.filters_cpus = filter_has(query->filter, FILTER_CPU),
		.facts = { sieve, start_facts, extend_facts },
		.resolved = { sieve, NULL, extend_resolved },
	};
	return sieve;
}

void sieve_destroy(struct sieve *sieve)
{
	if (!sieve)
		return;
	array_release(&sieve->kept_threads);
	array_release(&sieve->function_facts);
	array_release(&sieve->frame_facts);
	stack_fold_release(&sieve->facts);
	stack_fold_release(&sieve->resolved);
	array_release(&sieve->replacement_starts);
	array_release(&sieve->replacements);
	free(sieve);
}

unsigned sieve_test(struct sieve *sieve, struct sample *sample)
{
	const struct query *query = sieve->query;
	uint32_t *is_kept = memo_at(&sieve->kept_threads, sample->thread);

	if (*is_kept == MEMO_UNKNOWN)
		*is_kept = filter_keeps_thread(query->filter, sieve->profile, sample->thread);
	if (!*is_kept || (sieve->filters_cpus && !filter_keeps_cpu(query->filter, sample->cpu)))
		return 0;

	uint32_t facts = query->resolves_named
				 ? 0
				 : stack_fold(&sieve->facts, sieve->profile, sample->stack);

	if (query->resolves_named || (facts & GAINS_NAME)) {
		sample->stack = stack_fold(&sieve->resolved, sieve->profile, sample->stack);
		facts = stack_fold(&sieve->facts, sieve->profile, sample->stack);
	}
	if (!(facts & HOLDS_FUNCTION) || !(facts & LEAF_IS_KEPT))
		return 0;
	return SIEVE_KEPT | (facts & (SIEVE_TRUNCATED | SIEVE_UNNAMED));
}
