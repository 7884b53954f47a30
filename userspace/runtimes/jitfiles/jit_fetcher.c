/* The privileged helper: passes what is new in each process's files to the parser, unread. */
#include <sys/param.h>

#include "base/hash.h"
#include "runtimes/jitfiles/jit_files.h"
#include "runtimes/jitfiles/jit_helper.h"
#include "sandbox/workers.h"

enum {
	FINGERPRINT_BYTES = 1024,
	SMALL_FILE_BYTES = 4 << 20,
};

/* A slot has one request at a time, so its entry needs no lock. */
static struct jit_files *_Atomic slots[JIT_SLOTS];
static int parser_socket;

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

	while (file->offset < end) {
		ssize_t count = pread(file->fd, bytes, MIN(sizeof(bytes), end - file->offset),
				      (off_t)file->offset);

		if (count <= 0)
			return;
		jit_helper_send(parser_socket, JIT_DATA, header, cursor_over(bytes, count));
		file->offset += count;
		outcome->bytes_read += count;
	}
	if (end < size)
		outcome->flags |= JIT_HAS_MORE;
}

static void follow(struct jit_file *file, const struct jit_request *request, uint16_t format,
		   struct jit_outcome *outcome)
{
	struct jit_header header = { .slot = request->slot, .format = format };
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
		jit_helper_send(parser_socket, JIT_RESTART, header, cursor_over(NULL, 0));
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

static void serve(struct helper_message *message)
{
	const struct jit_request *request = (const void *)message->bytes.at;

	if (!helper_message_is(message, JIT_REQUEST, sizeof(*request), 0) ||
	    request->slot >= JIT_SLOTS)
		_Exit(EXIT_FAILURE);

	struct jit_files *files = slots[request->slot] ?: jit_files_create();
	struct jit_outcome outcome = { JIT_FORGOTTEN };

	if (request->flags & JIT_FORGET)
		jit_files_destroy(TAKE(files));
	else
		outcome = look(files, request);
	slots[request->slot] = files;
	jit_helper_send(parser_socket, JIT_DONE, (struct jit_header){ .slot = request->slot },
			HELPER_BYTES(outcome));
}

static int run(void)
{
	parser_socket = jit_helper_connect();
	return error_report(workers_serve(serve));
}

const struct helper_job jit_fetcher_job = { .name = "jit-fetcher",
					    .rights = HELPER_PRIVILEGED,
					    .run = run };
