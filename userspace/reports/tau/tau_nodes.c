#include "reports/tau/tau_nodes.h"

#include <string.h>

#include "formats/import.h"
#include "reports/ranks.h"

#define NO_RANK UINT32_MAX

static uint32_t find_rank(const struct profile *profile, uint32_t thread, const char *label)
{
	const char *value =
		profile_find_label(profile, profile_thread(profile, thread)->labels, label);
	uint64_t rank;

	return value && import_parse_number(value, strlen(value), 10, &rank) && rank < NO_RANK
		       ? rank
		       : NO_RANK;
}

static const char *find_rank_label(const struct profile *profile)
{
	for (size_t i = 0; i < COUNT_OF(rank_labels); i++) {
		for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
			if (find_rank(profile, thread, rank_labels[i]) != NO_RANK)
				return rank_labels[i];
		}
	}
	return NULL;
}

/* A thread that renamed itself, or ran another program, is still one thread. */
static void gather_threads(struct tau_nodes *nodes, const struct query_result *result)
{
	const struct profile *profile = result->profile;
	const char *label = find_rank_label(profile);
	AUTO(intern_release) struct intern threads = INTERN_MAP(struct tau_thread, id);
	AUTO(memory_release)
	struct amount *amounts = memory_allocate(profile->threads.count, sizeof(*amounts));

	nodes->has_ranks = label;
	array_for_each(sample, &result->samples)
		amount_add(&amounts[sample->thread],
			   (struct amount){ sample->count, sample->weight });
	for (uint32_t id = 0; id < profile->threads.count; id++) {
		const struct profile_thread *entry = profile_thread(profile, id);
		struct tau_thread key = { entry->start_ms, entry->host, entry->pid, entry->tid,
					  .id = threads.count };

		/* Folded text has no pids, so only their names tell its processes apart. */
		key.start_ms = entry->pid ? entry->start_ms : entry->comm;
		key.rank = label ? find_rank(profile, id, label) : 0;
		nodes->group_of_thread[id] = BREAKDOWN_LEFT_OUT;
		if (key.rank == NO_RANK)
			nodes->unranked += amounts[id].count;
		if (key.rank == NO_RANK || !amounts[id].count)
			continue;

		struct tau_thread *thread = intern_get(&threads, &key);

		if (amounts[id].weight >= thread->amount.weight)
			thread->name = entry->name;
		amount_add(&thread->amount, amounts[id]);
		nodes->group_of_thread[id] = thread->id;
	}
	for (uint32_t id = 0; id < threads.count; id++)
		array_push(&nodes->threads, *(struct tau_thread *)intern_at(&threads, id));
}

static int compare_processes(const struct tau_thread *a, const struct tau_thread *b,
			     const struct profile *profile)
{
	return strcmp(profile_string(profile, a->host), profile_string(profile, b->host)) ?:
	       COMPARE(a->pid, b->pid)                                                    ?:
		       COMPARE(a->start_ms, b->start_ms);
}

/* Thread 0 is the main thread: of the busiest process, if a rank has several. */
static int compare_within_node(const struct tau_thread *a, const struct tau_thread *b)
{
	int order = COMPARE(b->tid == b->pid, a->tid == a->pid);

	if (!order && a->tid == a->pid)
		order = COMPARE(b->amount.weight, a->amount.weight);
	return order ?: COMPARE(a->tid, b->tid);
}

static int by_rank(const void *left, const void *right, void *profile)
{
	const struct tau_thread *a = left, *b = right;

	return COMPARE(a->rank, b->rank) ?: compare_within_node(a, b);
}

static int by_process(const void *left, const void *right, void *profile)
{
	return compare_processes(left, right, profile) ?: compare_within_node(left, right);
}

void tau_nodes_build(struct tau_nodes *nodes, const struct query_result *result)
{
	struct profile *profile = result->profile;

	*nodes = (struct tau_nodes){ .group_of_thread = memory_allocate(profile->threads.count,
									sizeof(uint32_t)) };
	gather_threads(nodes, result);

	struct tau_thread *threads = nodes->threads.items;
	AUTO(memory_release)
	uint32_t *places = memory_allocate(nodes->threads.count, sizeof(*places));

	if (!threads)
		return;
	qsort_r(threads, nodes->threads.count, sizeof(*threads),
		nodes->has_ranks ? by_rank : by_process, profile);
	for (uint32_t i = 0; i < nodes->threads.count; i++) {
		struct tau_thread *thread = &threads[i];

		thread->node = thread->rank;
		if (i && !nodes->has_ranks)
			thread->node =
				thread[-1].node + !!compare_processes(thread - 1, thread, profile);
		if (i && thread->node == thread[-1].node)
			thread->number = thread[-1].number + 1;
		places[thread->id] = i;
	}
	for (uint32_t id = 0; id < profile->threads.count; id++) {
		if (nodes->group_of_thread[id] != BREAKDOWN_LEFT_OUT)
			nodes->group_of_thread[id] = places[nodes->group_of_thread[id]];
	}
}

void tau_nodes_release(struct tau_nodes *nodes)
{
	array_release(&nodes->threads);
	free(nodes->group_of_thread);
}
