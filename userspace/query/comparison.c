#include "query/comparison.h"

#include <math.h>

#include "query/noise.h"

double comparison_level(const struct comparison *comparison, const struct query_summary *side,
			uint64_t weight)
{
	return comparison->has_rates
		       ? unit_of(&side->stream)->rate_in_text * query_rate(side, weight)
		       : query_share(side, weight);
}

static int largest_first(const void *left_change, const void *right_change, void *grouping)
{
	const struct change *left = left_change, *right = right_change;

	return COMPARE(right->is_significant, left->is_significant)
		       ?: COMPARE(fabs(right->difference), fabs(left->difference))
		       ?: COMPARE(right->difference, left->difference)
		       ?: grouping_compare(grouping, left->group, right->group);
}

static void add_side(struct intern *changes, const struct table *table, enum table_measure measure,
		     bool is_base)
{
	array_for_each(row, &table->rows) {
		if (!table_measure(row, measure).count)
			continue;

		struct change *change = intern_get(changes, &(struct change){ row->group });

		*(is_base ? &change->base : &change->current) = table_measure(row, measure);
	}
}

struct comparison comparison_create(const struct table *base, const struct table *current,
				    const struct grouping *grouping, enum table_measure measure)
{
	const struct query_summary *before = &base->summary, *after = &current->summary;
	AUTO(intern_release) struct intern matched = INTERN_MAP(struct change, base);
	struct comparison out = { .has_rates = query_has_rates(before) && query_has_rates(after) };

	if (!query_was_recorded(before) || !query_was_recorded(after))
		return out;
	add_side(&matched, base, measure, true);
	add_side(&matched, current, measure, false);
	for (uint32_t id = 0; id < matched.count; id++) {
		struct change *change = intern_at(&matched, id);

		change->difference = comparison_level(&out, after, change->current.weight) -
				     comparison_level(&out, before, change->base.weight);
		change->chance = noise_chance((struct noise_side){ before, change->base },
					      (struct noise_side){ after, change->current });
		change->is_significant = noise_is_significant(change->chance, matched.count);
		out.significant_count += change->is_significant;
		array_push(&out.changes, *change);
	}
	if (out.changes.count)
		qsort_r(out.changes.items, out.changes.count, sizeof(struct change), largest_first,
			(void *)grouping);
	return out;
}

void comparison_release(struct comparison *comparison)
{
	array_release(&comparison->changes);
}
