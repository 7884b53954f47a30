#include "store/write_queue.h"

#include <pthread.h>
#include <utlist.h>

enum {
	/* At 9 bytes a sample, this is some minutes of 32 busy cores at 49 Hz. */
	MOST_QUEUED_BYTES = 4 << 20,
	STACK_BYTES = 256 << 10
};

struct write_queue {
	struct appender *appender;
	store_listener *listener;
	void *context;
	pthread_t thread;
	_Atomic size_t bytes;
	pthread_mutex_t mutex; /* Guards the rest, and is never held across a write. */
	pthread_cond_t has_changed;
	struct encoded_flush *flushes;
	bool is_finishing;
};

static size_t queued_bytes(const struct encoded_flush *flush)
{
	return sizeof(*flush) + flush->blocks.capacity + flush->names.bytes +
	       flush->records.intervals.capacity * sizeof(struct interval);
}

/* Thins while it waits, and at least a little. NULL once the queue is finished and empty. */
static struct encoded_flush *await_flush(struct write_queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	while (!queue->is_finishing && appender_is_thinning(queue->appender)) {
		pthread_mutex_unlock(&queue->mutex);
		appender_thin(queue->appender);
		pthread_mutex_lock(&queue->mutex);
		if (queue->flushes)
			break;
	}
	while (!queue->flushes && !queue->is_finishing)
		pthread_cond_wait(&queue->has_changed, &queue->mutex);

	struct encoded_flush *flush = queue->flushes;

	if (flush)
		DL_DELETE(queue->flushes, flush);
	pthread_mutex_unlock(&queue->mutex);
	return flush;
}

static void *write_flushes(void *context)
{
	struct write_queue *queue = context;

	for (struct encoded_flush *flush; (flush = await_flush(queue));) {
		queue->bytes -= queued_bytes(flush);
		queue->listener(queue->context, appender_write(queue->appender, flush));
	}
	return NULL;
}

struct error *write_queue_start(struct appender *appender, store_listener *listener, void *context,
				struct write_queue **out)
{
	AUTO(memory_release) struct write_queue *queue = memory_allocate(1, sizeof(*queue));
	pthread_attr_t attributes;

	*queue = (struct write_queue){ .appender = appender,
				       .listener = listener,
				       .context = context,
				       .mutex = PTHREAD_MUTEX_INITIALIZER,
				       .has_changed = PTHREAD_COND_INITIALIZER };
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);

	int number = pthread_create(&queue->thread, &attributes, write_flushes, queue);

	pthread_attr_destroy(&attributes);
	if (number)
		return error_os(number, "starting the thread that writes the store");
	*out = TAKE(queue);
	return NULL;
}

void write_queue_finish(struct write_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->mutex);
	queue->is_finishing = true;
	pthread_mutex_unlock(&queue->mutex);
	pthread_cond_signal(&queue->has_changed);
	pthread_join(queue->thread, NULL);
	free(queue);
}

bool write_queue_is_full(const struct write_queue *queue)
{
	return queue->bytes >= MOST_QUEUED_BYTES;
}

void write_queue_add(struct write_queue *queue, struct encoded_flush *flush)
{
	queue->bytes += queued_bytes(flush);
	pthread_mutex_lock(&queue->mutex);
	DL_APPEND(queue->flushes, flush);
	pthread_mutex_unlock(&queue->mutex);
	pthread_cond_signal(&queue->has_changed);
}
