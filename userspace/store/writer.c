#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/io.h"
#include "store/late_names.h"
#include "store/retention.h"
#include "store/seal.h"
#include "store/segment_encoder.h"

/* These bound the writer's memory, and the time that sealing takes from the agent's loop. */
#define MOST_DICTIONARY_BYTES (9 << 20)
#define MOST_PENDING_SAMPLES 16384
#define MOST_PENDING_NAME_BYTES (512 << 10)
#define MOST_SEGMENT_SAMPLES (3 << 20)
#define MOST_FAILED_INTERVALS 1024
/* Retention removes whole segments, so each must be a small part of what is kept. */
#define FEWEST_SEGMENTS 8

struct store_writer {
	struct catalog catalog;
	int lock;
	struct store_limits limits;
	struct stream next_stream;
	struct manifest manifest; /* The segment's stream, and the ledger so far. */
	struct retention retention;
	struct profile *profile;
	uint64_t generation;
	/* The intervals are those that could not be written, then the one being flushed. */
	struct sample_block pending;
	struct name_queue names;
	bool is_failing;

	/* The segment's file is made by its first flush: until then @fd is -1. */
	int fd;
	struct store_file file;
	struct segment_encoder encoder;
	int64_t started_ms;
	uint64_t sample_count;
};

static void start_dictionary(struct store_writer *writer)
{
	writer->profile = profile_create();
	writer->generation++;
	writer->manifest.stream = writer->next_stream;
	writer->started_ms = clock_monotonic_ms();
	writer->sample_count = 0;
}

static void writer_destroy(struct store_writer *writer)
{
	profile_destroy(writer->profile);
	sample_block_release(&writer->pending);
	name_queue_release(&writer->names);
	fd_release(&writer->lock);
	catalog_release(&writer->catalog);
	free(writer);
}

struct error *store_writer_open(const char *directory, const struct stream *stream,
				const struct store_limits *limits, struct store_writer **out)
{
	struct store_writer *writer = memory_allocate(1, sizeof(*writer));

	*writer = (struct store_writer){ .catalog = CATALOG_CLOSED,
					 .lock = -1,
					 .limits = *limits,
					 .next_stream = *stream,
					 .fd = -1,
					 .file.kind = FILE_OPEN };

	struct error *err = catalog_lock(directory, &writer->catalog, &writer->lock)
				    ?: seal_take_over(&writer->catalog, &writer->manifest.ledger,
						      &writer->file.sequence);
	if (err) {
		writer_destroy(writer);
		return err;
	}
	start_dictionary(writer);
	*out = writer;
	return NULL;
}

/* The dictionary goes first, since sealing reads it back and both would not fit the budget. */
static struct error *end_segment(struct store_writer *writer)
{
	struct error *err = NULL;

	segment_encoder_release(&writer->encoder);
	profile_destroy(TAKE(writer->profile));
	if (writer->fd >= 0) {
		fd_release(&writer->fd);
		ledger_advance(&writer->manifest.ledger);
		err = seal_segment(&writer->catalog, writer->file, &writer->manifest.ledger);
		writer->file.sequence += writer->file.bytes || err;
		writer->file.bytes = 0;
	}
	writer->retention.is_current = false;
	return err;
}

struct error *store_writer_close(struct store_writer *writer)
{
	struct error *err = end_segment(writer);

	writer_destroy(writer);
	return err;
}

void store_writer_set_stream(struct store_writer *writer, const struct stream *stream)
{
	writer->next_stream = *stream;
	if (writer->fd < 0 && !writer->pending.samples.count)
		writer->manifest.stream = *stream;
}

struct profile *store_writer_profile(struct store_writer *writer)
{
	return writer->profile;
}

uint64_t store_writer_generation(const struct store_writer *writer)
{
	return writer->generation;
}

void store_writer_add(struct store_writer *writer, const struct sample *sample)
{
	array_push(&writer->pending.samples, *sample);
}

void store_writer_add_late_name(struct store_writer *writer, const struct late_name *name)
{
	/* While nothing can be written, code stays unnamed rather than memory growing. */
	if (!writer->is_failing || writer->names.bytes < MOST_PENDING_NAME_BYTES)
		name_queue_add(&writer->names, name);
}

static bool dictionary_is_full(const struct store_writer *writer)
{
	const struct dictionary_encoder *encoder = writer->encoder.dictionary;

	return profile_memory(writer->profile) +
		       (encoder ? dictionary_encoder_memory(encoder) : 0) >
	       MOST_DICTIONARY_BYTES;
}

bool store_writer_is_full(const struct store_writer *writer)
{
	return writer->pending.samples.count >= MOST_PENDING_SAMPLES ||
	       (!writer->is_failing && writer->names.bytes >= MOST_PENDING_NAME_BYTES) ||
	       dictionary_is_full(writer);
}

static struct error *create_file(struct store_writer *writer, struct buffer *bytes)
{
	writer->fd =
		catalog_open_file(&writer->catalog, &writer->file, O_WRONLY | O_CREAT | O_EXCL);
	if (writer->fd < 0) {
		writer->file.sequence += errno == EEXIST;
		return error_os(errno, "creating");
	}
	fsync(writer->catalog.fd);
	writer->retention.is_current = false;
	return segment_encoder_start(&writer->encoder, writer->profile, &writer->manifest, bytes);
}

static struct error *write_pending(struct store_writer *writer)
{
	AUTO(buffer_release) struct buffer bytes = { 0 };
	struct error *err = writer->fd < 0 ? create_file(writer, &bytes) : NULL;

	err = err ?: segment_encoder_add(&writer->encoder, &writer->pending, &bytes);
	err = err ?: io_write_all(writer->fd, bytes.bytes, bytes.size);
	if (!err && fdatasync(writer->fd))
		err = error_os(errno, "syncing");
	if (err) {
		/* What is about to be counted as lost must not also be read. */
		if (writer->fd >= 0 && ftruncate(writer->fd, (off_t)writer->file.bytes))
			err = error_wrap(err, "leaving a torn tail");
		return error_wrap(err, "%s/%s", writer->catalog.path,
				  store_file_name(&writer->file).text);
	}
	writer->file.bytes += bytes.size;
	writer->retention.bytes += bytes.size;
	writer->sample_count += writer->pending.samples.count;
	ledger_add(&writer->manifest.ledger, &writer->pending);
	writer->pending.samples.count = writer->pending.intervals.count = 0;
	return NULL;
}

/* Keeps each loss with its own interval. A long outage is remembered more and more coarsely. */
static void count_loss(struct sample_block *pending)
{
	struct interval *intervals = pending->intervals.items;
	size_t count = pending->intervals.count;

	array_for_each(sample, &pending->samples)
		intervals[count - 1].counters[LOST_WRITE_FAILED] += sample->count;
	pending->samples.count = 0;
	if (count < MOST_FAILED_INTERVALS)
		return;
	for (size_t i = 0; i < count / 2; i++) {
		intervals[i] = intervals[2 * i];
		interval_merge(&intervals[i], &intervals[2 * i + 1]);
	}
	pending->intervals.count = count / 2;
}

static bool stream_has_changed(const struct stream *old, const struct stream *new)
{
	/* Readings of the boot time differ a little. More than that is a step of the clock. */
	return strcmp(old->host, new->host) != 0 || strcmp(old->event, new->event) != 0 ||
	       old->period != new->period || old->cpus != new->cpus ||
	       llabs(old->boot_ms - new->boot_ms) > MS_PER_SECOND;
}

static bool reaches(int64_t value, int64_t limit)
{
	return limit && value >= limit;
}

static bool segment_is_due(const struct store_writer *writer)
{
	int64_t elapsed_ms = clock_monotonic_ms() - writer->started_ms;

	return reaches(elapsed_ms, writer->limits.segment_ms) ||
	       reaches(elapsed_ms * FEWEST_SEGMENTS, writer->limits.keep_ms) ||
	       reaches((int64_t)writer->file.bytes * FEWEST_SEGMENTS, writer->limits.keep_bytes) ||
	       writer->sample_count >= MOST_SEGMENT_SAMPLES || dictionary_is_full(writer) ||
	       stream_has_changed(&writer->manifest.stream, &writer->next_stream);
}

static struct error *first_of(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

struct error *store_writer_flush(struct store_writer *writer, const struct interval *interval)
{
	struct ledger *ledger = &writer->manifest.ledger;

	ledger_advance(ledger);
	array_push(&writer->pending.intervals, *interval);

	struct error *err = write_pending(writer);
	bool must_end = err || segment_is_due(writer);

	if (err)
		count_loss(&writer->pending);
	else
		err = name_queue_write(&writer->names, &writer->catalog, writer->file.sequence,
				       &writer->retention.bytes);
	if (!err && writer->is_failing)
		seal_leftovers(&writer->catalog, writer->file.sequence, ledger);
	if (must_end) {
		err = first_of(err, end_segment(writer));
		start_dictionary(writer);
	}
	writer->is_failing = err;
	return first_of(err, retention_apply(&writer->retention, &writer->catalog, &writer->limits,
					     ledger->age_ms));
}
