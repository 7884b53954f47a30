#include "store/retention.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "store/segment.h"

/* When others fill the disk, giving up the last of the history would relieve nobody. */
#define SPARED_BYTES (UINT64_C(64) << 20)

static uint64_t disk_bytes(const struct retention *retention)
{
	return retention->bytes + retention->slack_bytes;
}

/* The most of the disk that the store may take, given that it now takes @bytes. */
static uint64_t allowance(const struct catalog *catalog, const struct store_limits *limits,
			  uint64_t bytes)
{
	struct statvfs disk;

	if (!limits->free_percent || fstatvfs(catalog->fd, &disk) || !disk.f_blocks)
		return UINT64_MAX;

	uint64_t percent = disk.f_blocks * disk.f_frsize / 100;
	uint64_t wanted = percent * limits->free_percent;
	uint64_t ours = bytes + disk.f_bavail * disk.f_frsize;

	return MAX(ours > wanted ? ours - wanted : 0, MIN(percent, SPARED_BYTES));
}

static bool is_due(const struct retention *retention, const struct store_limits *limits,
		   uint64_t age_ms, uint64_t most_bytes)
{
	bool is_old = limits->keep_ms && age_ms > retention->oldest_age_ms &&
		      age_ms - retention->oldest_age_ms > (uint64_t)limits->keep_ms;
	bool is_large = limits->keep_bytes && retention->bytes > (uint64_t)limits->keep_bytes;

	return retention->has_candidate &&
	       (is_old || is_large || disk_bytes(retention) > most_bytes);
}

/* A segment without a sound seal ended no later than the next sign of the store's age. */
static uint64_t age_at_end(struct catalog *catalog, size_t index, uint64_t age_ms)
{
	for (size_t i = index; i < catalog->segments.count; i++) {
		AUTO(segment_release) struct segment segment = SEGMENT_CLOSED;
		AUTO(error_release)
		struct error *err = segment_open(catalog, &catalog->segments.items[i], &segment);
		struct manifest manifest;

		if (!err && ((i > index && segment_read_opening(&segment, &manifest)) ||
			     segment_read_seal(&segment, &manifest)))
			return manifest.ledger.age_ms;
	}
	return age_ms;
}

static struct error *remove_file(struct retention *retention, const struct catalog *catalog,
				 struct store_file *file)
{
	if (catalog_remove(catalog, file) && errno != ENOENT)
		return error_os(errno, "removing %s/%s", catalog->path, store_file_name(file).text);
	retention->bytes -= file->bytes;
	retention->slack_bytes -= (int64_t)(file->disk_bytes - file->bytes);
	return NULL;
}

static int compare_sequences(const void *left, const void *right)
{
	return COMPARE(((const struct store_file *)left)->sequence,
		       ((const struct store_file *)right)->sequence);
}

struct error *retention_apply(struct retention *retention, struct catalog *catalog,
			      const struct store_limits *limits, uint64_t age_ms)
{
	if (retention->is_current &&
	    !is_due(retention, limits, age_ms, allowance(catalog, limits, disk_bytes(retention))))
		return NULL;

	struct error *err = catalog_list(catalog);
	/* Worked out once: some file systems free space only a while after a removal. */
	uint64_t most_bytes = allowance(catalog, limits, catalog->disk_bytes);
	size_t names = 0;

	*retention = (struct retention){ .bytes = catalog->bytes,
					 .slack_bytes =
						 (int64_t)(catalog->disk_bytes - catalog->bytes) };
	array_sort(&catalog->names, compare_sequences);
	for (size_t i = 0; !err && i < catalog->segments.count; i++) {
		struct store_file *file = &catalog->segments.items[i];

		/* Names only ever serve samples up to the segment in which they were learnt. */
		while (!err && names < catalog->names.count &&
		       catalog->names.items[names].sequence < file->sequence)
			err = remove_file(retention, catalog, &catalog->names.items[names++]);
		retention->has_candidate = i + 1 < catalog->segments.count;
		retention->oldest_age_ms = age_at_end(catalog, i, age_ms);
		if (err || !is_due(retention, limits, age_ms, most_bytes))
			break;
		err = remove_file(retention, catalog, file);
	}
	retention->is_current = !err;
	return err;
}
