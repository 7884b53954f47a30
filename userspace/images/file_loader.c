#include "images/file_loader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/memory.h"
#include "runtimes/registry.h"
#include "sandbox/helper.h"

enum {
	BUSY_HELPERS = 12,
	MOST_HELPERS = 64,  /* With those that are slow or stuck. */
	DEVICE_HELPERS = 8, /* Likewise, so that a file system that hangs leaves some for others. */
	/* Files this large are parsed one at a time, to keep the peak of memory low. */
	LARGE_FILE_BYTES = 4 << 20,
	SLOW_MS = 2000, /* A helper this slow no longer makes others wait. */
	STALLED_MS = 15000,
};

enum stage {
	STAGE_QUEUED,
	STAGE_OPENING,
	STAGE_PARSING,
	/* Killed and answered for, but still in a file system's grip. */
	STAGE_STUCK,
};

struct job {
	struct job *prev, *next;
	enum stage stage;
	int64_t parsing_since_ms;
	struct helper helper;
	int output;
	struct file_request request; /* Cut after its path. */
};

struct file_loader {
	struct file_loader_options options;
	struct job *queued, *running;
};

struct file_loader *file_loader_create(const struct file_loader_options *options)
{
	return memory_copy(&(struct file_loader){ *options }, sizeof(struct file_loader));
}

static void job_remove(struct job **list, struct job *job)
{
	DL_DELETE(*list, job);
	helper_stop(&job->helper);
	fd_release(&job->output);
	free(job);
}

void file_loader_destroy(struct file_loader *loader)
{
	while (loader && loader->queued)
		job_remove(&loader->queued, loader->queued);
	while (loader && loader->running)
		job_remove(&loader->running, loader->running);
	free(loader);
}

static size_t request_size(const struct path_record *record)
{
	return offsetof(struct file_request, record.path.parts) + record->path.size;
}

void file_loader_add(struct file_loader *loader, const struct path_record *record)
{
	size_t size = request_size(record);
	struct job *job = memory_allocate(1, offsetof(struct job, request) + size);

	job->helper.socket = job->output = -1;
	job->request.table_limit = loader->options.table_limit;
	job->request.symbol_limit = loader->options.symbol_limit;
	memcpy(&job->request.record, record, size - offsetof(struct file_request, record));
	DL_APPEND(loader->queued, job);
}

static void report_failure(struct file_loader *loader, const struct job *job,
			   enum image_problem problem)
{
	struct loaded_file file = { job->request.record.id, { FILE_NO_TABLE, problem } };

	loader->options.done(loader->options.context, &file);
}

static bool answer_is_sound(const struct job *job, const struct file_answer *answer)
{
	const char *id = answer->build_id;
	struct stat status;

	/* Sealed, the output cannot change or shrink under our mapping of it. */
	return answer->state > FILE_PENDING && answer->state <= FILE_NOT_ELF &&
	       answer->problem < IMAGE_PROBLEMS && runtime_file_is_sound(&answer->runtime) &&
	       memchr(id, 0, sizeof(answer->build_id)) && !id[strspn(id, "0123456789abcdef")] &&
	       answer->table_size % sizeof(uint32_t) == 0 &&
	       (answer->state == FILE_HAS_TABLE ? answer->table_size >= sizeof(struct unwind_header)
						: !answer->table_size) &&
	       answer->table_size <= job->request.table_limit &&
	       answer->symbol_size <= job->request.symbol_limit &&
	       fcntl(job->output, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_WRITE) == 0 &&
	       fstat(job->output, &status) == 0 &&
	       status.st_size >= (off_t)answer->table_size + answer->symbol_size;
}

static bool report_answer(struct file_loader *loader, const struct job *job,
			  const struct file_answer *answer)
{
	if (!answer_is_sound(job, answer))
		return false;

	size_t size = (size_t)answer->table_size + answer->symbol_size;
	uint8_t *bytes = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE, job->output, 0);

	if (bytes == MAP_FAILED)
		return false;

	struct loaded_file file = { job->request.record.id, *answer,
				    cursor_over(bytes, answer->table_size),
				    cursor_over(bytes + answer->table_size, answer->symbol_size) };

	loader->options.done(loader->options.context, &file);
	munmap(bytes, size + 1);
	return true;
}

/* Returns whether the job is over. */
static bool job_collect(struct file_loader *loader, struct job *job, int64_t now_ms)
{
	struct file_answer answer;
	ssize_t size = recv(job->helper.socket, &answer, sizeof(answer), 0);

	if (size == sizeof(answer) && answer.state == FILE_PENDING && job->stage == STAGE_PARSING &&
	    runtime_file_is_sound(&answer.runtime)) {
		loader->options.done(loader->options.context,
				     &(struct loaded_file){ job->request.record.id, answer });
	} else if (size >= 0 || errno != EAGAIN) {
		if (job->stage != STAGE_STUCK &&
		    (size != sizeof(answer) || !report_answer(loader, job, &answer)))
			report_failure(loader, job, PROBLEM_MALFORMED);
		return true;
	}
	if (job->stage == STAGE_PARSING && now_ms - job->parsing_since_ms > STALLED_MS) {
		helper_kill(&job->helper);
		job->stage = STAGE_STUCK;
		report_failure(loader, job, PROBLEM_STALLED);
	}
	return false;
}

static bool job_is_large(const struct job *job)
{
	return job->request.record.identity.size >= LARGE_FILE_BYTES;
}

static bool job_is_slow(const struct job *job, int64_t now_ms)
{
	return job->stage >= STAGE_PARSING && now_ms - job->parsing_since_ms > SLOW_MS;
}

static bool job_start(struct file_loader *loader, struct job *job)
{
	job->output = memfd_create("stacklog-tables", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	return job->output >= 0 &&
	       !error_report(helper_start_with(FILE_HELPER_JOB, job->output, &job->helper)) &&
	       send(job->helper.socket, &job->request, request_size(&job->request.record),
		    MSG_NOSIGNAL) > 0 &&
	       epoll_ctl(loader->options.poll_fd, EPOLL_CTL_ADD, job->helper.socket,
			 &(struct epoll_event){ EPOLLIN }) == 0;
}

/* What the helpers on one file's device are doing. */
struct device_load {
	int all, slow, stuck;
	bool file_is_stuck;
};

static struct device_load device_load(const struct file_loader *loader, const struct job *wanted,
				      int64_t now_ms)
{
	const struct path_record *record = &wanted->request.record;
	struct device_load load = { 0 };

	for (const struct job *job = loader->running; job; job = job->next) {
		if (job->request.record.identity.device != record->identity.device)
			continue;
		load.all++;
		load.slow += job_is_slow(job, now_ms);
		load.stuck += job->stage == STAGE_STUCK;
		load.file_is_stuck |= job->request.record.id == record->id;
	}
	return load;
}

static void start_queued(struct file_loader *loader, int64_t now_ms)
{
	int busy = 0, all = 0;
	struct job *job, *next;

	for (job = loader->running; job; job = job->next, all++)
		busy += !job_is_slow(job, now_ms);
	DL_FOREACH_SAFE(loader->queued, job, next) {
		if (busy >= BUSY_HELPERS || all >= MOST_HELPERS)
			break;

		struct device_load load = device_load(loader, job, now_ms);
		/*
		 * Another helper would only stick as well. One that is stuck says little about its
		 * device, since it may have been looking for a debug file elsewhere.
		 */
		bool is_stuck = load.file_is_stuck || load.stuck == DEVICE_HELPERS;

		if (!is_stuck && load.all == DEVICE_HELPERS)
			continue;
		if (is_stuck || !job_start(loader, job)) {
			report_failure(loader, job,
				       is_stuck ? PROBLEM_STALLED : PROBLEM_UNREADABLE);
			job_remove(&loader->queued, job);
			continue;
		}
		job->stage = STAGE_OPENING;
		DL_DELETE(loader->queued, job);
		DL_APPEND(loader->running, job);
		busy++;
		all++;
	}
}

static void job_let_parse(struct job *job, int64_t now_ms)
{
	send(job->helper.socket, "", 1, MSG_NOSIGNAL);
	job->stage = STAGE_PARSING;
	job->parsing_since_ms = now_ms;
}

/* Large files take turns in order of arrival, but those on a device that is slow go last. */
static void let_parse(struct file_loader *loader, int64_t now_ms)
{
	struct job *first = NULL, *first_on_slow_device = NULL;
	bool large_is_parsing = false;

	for (struct job *job = loader->running; job; job = job->next) {
		if (job->stage != STAGE_OPENING)
			large_is_parsing |= job_is_large(job) && !job_is_slow(job, now_ms);
		else if (!job_is_large(job))
			job_let_parse(job, now_ms);
		else if (device_load(loader, job, now_ms).slow)
			first_on_slow_device = first_on_slow_device ?: job;
		else
			first = first ?: job;
	}
	if (!large_is_parsing && (first || first_on_slow_device))
		job_let_parse(first ?: first_on_slow_device, now_ms);
}

void file_loader_service(struct file_loader *loader)
{
	int64_t now_ms = clock_monotonic_ms();
	struct job *job, *next;

	DL_FOREACH_SAFE(loader->running, job, next) {
		if (job_collect(loader, job, now_ms))
			job_remove(&loader->running, job);
	}
	start_queued(loader, now_ms);
	let_parse(loader, now_ms);
}
