/* The privileged helper: passes what is new in each process's files to the parser, unread. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/hash.h"
#include "runtimes/jitfiles/jit_files.h"
#include "runtimes/jitfiles/jit_helper.h"
#include "sandbox/helper.h"

enum {
	SPARE_THREADS = 3,
	STACK_BYTES = 256 << 10,
	FINGERPRINT_BYTES = 1024,
	SMALL_FILE_BYTES = 4 << 20,
};

/* A slot has one request at a time, so its entry needs no lock. */
static struct jit_files *_Atomic slots[JIT_SLOTS];
static atomic_int idle_threads;

/* Of both ends of what has been read. A file that is only appended to keeps it. */
static uint64_t take_fingerprint(const struct jit_file *file)
{
	uint8_t ends[2][FINGERPRINT_BYTES] = { 0 };
	size_t size = MIN(file->offset, FINGERPRINT_BYTES);

	if (pread(file->fd, ends[0], size, 0) < 0 ||
	    pread(file->fd, ends[1], size, (off_t)(file->offset - size)) < 0)
		return 0;
	return hash_bytes(ends, sizeof(ends));
}

static bool is_touched(const struct jit_file *file, const struct stat *status)
{
	return (uint64_t)status->st_size != file->offset ||
	       status->st_mtim.tv_sec != file->modified.tv_sec ||
	       status->st_mtim.tv_nsec != file->modified.tv_nsec;
}

/*
 * A new time with the old size may be a rewrite that changed only the middle. It may also be an
 * append that is half done, so it is no reason to read a large file again.
 */
static bool is_rewritten(const struct jit_file *file, const struct stat *status)
{
	uint64_t size = status->st_size;

	return size < file->offset || (size == file->offset && size < SMALL_FILE_BYTES) ||
	       take_fingerprint(file) != file->fingerprint;
}

static void send_new_bytes(struct jit_file *file, uint64_t size, struct jit_header header,
			   struct jit_outcome *outcome)
{
	uint8_t bytes[JIT_MESSAGE_LIMIT - sizeof(header)];
	uint64_t end = MIN(size, file->offset + JIT_READ_LIMIT);

	header.kind = JIT_DATA;
	while (file->offset < end) {
		ssize_t count = pread(file->fd, bytes, MIN(sizeof(bytes), end - file->offset),
				      (off_t)file->offset);

		if (count <= 0)
			return;
		jit_helper_send(HELPER_EXTRA_FD, header, cursor_over(bytes, count));
		file->offset += count;
		outcome->bytes_read += count;
	}
	if (end < size)
		outcome->flags |= JIT_HAS_MORE;
}

static void follow(struct jit_file *file, const struct jit_request *request, uint16_t format,
		   struct jit_outcome *outcome)
{
	struct jit_header header = { request->slot, JIT_RESTART, format };
	bool restarts = !file->is_started || (request->flags & JIT_REREAD);
	struct stat status;

	if (file->fd < 0 || fstat(file->fd, &status))
		return;
	if (!file->is_started && !file->is_mapped &&
	    jit_file_is_stale(&status, &request->process)) {
		/* Passed over, not dropped: the runtime may append to it. */
		file->offset = file->stale_bytes = status.st_size;
	} else if (file->is_started && is_touched(file, &status) && is_rewritten(file, &status)) {
		file->stale_bytes = 0;
		restarts = true;
	}
	if ((uint64_t)status.st_size > file->stale_bytes)
		outcome->flags |= JIT_HAS_FILE;
	if (restarts) {
		file->offset = file->stale_bytes;
		jit_helper_send(HELPER_EXTRA_FD, header, cursor_over(NULL, 0));
	} else if (!is_touched(file, &status)) {
		return;
	}
	send_new_bytes(file, status.st_size, header, outcome);
	file->is_started = true;
	file->modified = status.st_mtim;
	file->fingerprint = take_fingerprint(file);
}

static struct jit_outcome look(struct jit_files *files, const struct jit_request *request)
{
	struct jit_outcome outcome = { 0 };

	if (request->flags & (JIT_SEARCH | JIT_CHECK_LIFE)) {
		AUTO(fd_release) int directory = jit_process_open(&request->process);

		if (directory < 0)
			outcome.flags |= JIT_EXITED;
		if (directory < 0 || (request->flags & JIT_SEARCH))
			jit_files_search(files, &request->process, directory);
	}
	outcome.files_refused = files->refused;
	files->refused = 0;
	for (size_t i = 0; i < CODE_FORMATS; i++)
		follow(&files->files[i], request, i, &outcome);
	return outcome;
}

static void serve(const struct jit_request *request)
{
	struct jit_files *files = slots[request->slot] ?: jit_files_create();
	struct jit_outcome outcome = { JIT_FORGOTTEN };

	if (request->flags & JIT_FORGET)
		jit_files_destroy(TAKE(files));
	else
		outcome = look(files, request);
	slots[request->slot] = files;
	jit_helper_send(HELPER_EXTRA_FD, (struct jit_header){ request->slot, JIT_DONE },
			cursor_over(&outcome, sizeof(outcome)));
}

static int add_thread(void);

/* Whoever takes a request leaves another thread listening, in case it never comes back. */
static void *work(void *unused)
{
	struct jit_request request;

	do {
		if (jit_helper_receive(HELPER_SOCKET, &request, sizeof(request)) !=
			    sizeof(request) ||
		    request.slot >= JIT_SLOTS)
			_Exit(EXIT_SUCCESS);
		if (--idle_threads == 0)
			add_thread();
		serve(&request);
	} while (idle_threads < SPARE_THREADS && ++idle_threads);
	return NULL;
}

static int add_thread(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	idle_threads++;

	int failure = pthread_create(&thread, &attributes, work, NULL);

	if (failure)
		idle_threads--;
	pthread_attr_destroy(&attributes);
	return failure;
}

struct error *jit_fetcher_run(void)
{
	mallopt(M_ARENA_MAX, 1);
	/* Draws the hash's seed while there is one thread. */
	hash_bytes("", 0);

	int failure = add_thread();

	if (failure)
		return error_os(failure, "starting the reader of JIT files");
	for (;;)
		pause();
}
