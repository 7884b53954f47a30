#include "runtimes/naming/frame_cache.h"

#include "base/hash.h"

enum {
	/* With their index, these come to about 7 MiB. */
	MOST_ENTRIES = 128 << 10,
	MOST_IDS = 512 << 10,
};

void frame_cache_reset(struct frame_cache *cache, struct profile *profile)
{
	intern_release(&cache->entries);
	array_release(&cache->ids);
	*cache = (struct frame_cache){ .profile = profile,
				       .entries = INTERN_MAP(struct cached_frame, first) };
}

void frame_cache_trim(struct frame_cache *cache)
{
	if (cache->entries.count > MOST_ENTRIES || cache->ids.count > MOST_IDS)
		frame_cache_reset(cache, cache->profile);
}

static uint64_t key_of(uint64_t process, struct user_frame frame)
{
	const uint64_t words[] = { process, frame.file, frame.location };

	return hash_bytes(words, sizeof(words));
}

static struct cached_frame *find(struct frame_cache *cache, uint64_t key)
{
	uint32_t index = intern_find(&cache->entries, &key);

	return index == INTERN_ABSENT ? NULL : intern_at(&cache->entries, index);
}

struct cached_frame *frame_cache_find(struct frame_cache *cache, const struct runtime *runtime,
				      uint64_t process, struct user_frame frame)
{
	struct cached_frame *entry = runtime->shares_frames ? find(cache, key_of(0, frame)) : NULL;

	return entry ?: find(cache, key_of(process, frame));
}

struct cached_frame *frame_cache_add(struct frame_cache *cache, uint64_t process,
				     struct user_frame frame)
{
	return intern_get(&cache->entries, &(struct cached_frame){ .key = key_of(process, frame) });
}

static uint32_t add_frame(struct profile *profile, const struct runtime *runtime,
			  struct source_frame source, bool is_inlined)
{
	struct profile_image image = { .path = profile_add_string(profile, runtime->image),
				       .kind = runtime->kind };
	struct profile_function function = { .image = profile_add_image(profile, image) };
	struct profile_frame frame = { .line = source.line, .inlined = is_inlined };

	function.name = profile_add_string(profile, source.name);
	frame.function = profile_add_function(profile, function);
	frame.source = profile_add_string(profile, source.path);
	return profile_add_frame(profile, frame);
}

bool frame_cache_name(struct frame_cache *cache, const struct runtime *runtime,
		      struct cached_frame *entry, struct cursor description)
{
	struct source_frame frames[DESCRIPTION_MOST_FRAMES];
	size_t count = 0;

	while (description.left) {
		if (count == COUNT_OF(frames) || !description_next(&description, &frames[count++]))
			return false;
	}
	entry->first = cache->ids.count;
	entry->count = count;
	entry->is_named = true;
	for (size_t i = count; i--;)
		array_push(&cache->ids,
			   add_frame(cache->profile, runtime, frames[i], i + 1 < count));
	return true;
}

struct frame_ids frame_cache_ids(struct frame_cache *cache, const struct runtime *runtime,
				 const struct cached_frame *entry)
{
	if (entry && entry->is_named)
		return (struct frame_ids){ .items = entry->count ? cache->ids.items + entry->first
								 : NULL,
					   .count = entry->count };
	cache->unnamed = add_frame(cache->profile, runtime, (struct source_frame){ 0 }, false);
	return (struct frame_ids){ .items = &cache->unnamed, .count = 1 };
}
