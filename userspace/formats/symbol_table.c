#include "formats/symbol_table.h"

#include "base/memory.h"
#include "formats/shown.h"
#include "profile/names.h"

static uint32_t add_name(struct profile *profile, const struct profile_frame *frame)
{
	const char *name = profile_function_name(profile, frame->function);
	AUTO(memory_release)
	char *marked = frame->inlined ? string_format("%s (inlined)", name) : NULL;

	return shown_text(profile, marked ?: name);
}

void symbol_table_build(struct symbol_table *table, struct profile *profile)
{
	AUTO(memory_release)
	uint32_t *images = memory_allocate(profile->images.count, sizeof(*images));

	table->symbols = INTERN_SET(struct shown_symbol);
	table->of_frame = memory_allocate(profile->frames.count, sizeof(*table->of_frame));
	for (uint32_t id = 0; id < profile->images.count; id++)
		images[id] = shown_text(profile, profile_image_name(profile, id));
	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const struct profile_frame *frame = profile_frame(profile, id);
		uint32_t image = profile_function(profile, frame->function)->image;
		struct shown_symbol symbol = { images[image], add_name(profile, frame),
					       profile_image(profile, image)->kind };

		table->of_frame[id] = intern_add(&table->symbols, &symbol);
	}
}

void symbol_table_release(struct symbol_table *table)
{
	intern_release(&table->symbols);
	free(table->of_frame);
}
