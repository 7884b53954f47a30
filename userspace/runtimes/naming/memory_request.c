#include "runtimes/naming/memory_request.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "sandbox/message.h"

enum {
	MOST_THREADS = 64,
	THREAD_STACK_BYTES = 64 << 10,
	/* In /proc/PID/stat, counted from the field after the name. */
	START_STACK_FIELD = 26,
};

struct memory_request {
	int socket;
	uint32_t kind;
	struct buffer request;
	struct process_address process;
};

static atomic_int thread_count;

static uint64_t read_entry_sp(int directory)
{
	AUTO(fd_release) int fd = openat(directory, "stat", O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *at = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	for (int field = 0; at && field < START_STACK_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

/* The descriptor stays with the program that it was opened on, so that is checked afterwards. */
static int open_memory(uint32_t task, uint64_t entry_sp)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", task);

	AUTO(fd_release) int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(fd_release) int memory = openat(directory, "mem", O_RDONLY | O_CLOEXEC);

	return memory >= 0 && entry_sp && read_entry_sp(directory) == entry_sp ? fd_take(&memory)
									       : -1;
}

static bool send_request(int socket, uint32_t kind, const struct buffer *request, int memory)
{
	return helper_send(socket, &(struct helper_message){
					   .kind = kind,
					   .bytes = cursor_over(request->bytes, request->size),
					   .fd_count = memory >= 0,
					   .fds = { memory },
				   });
}

static void request_destroy(struct memory_request *pending)
{
	fd_release(&pending->socket);
	buffer_release(&pending->request);
	free(pending);
	thread_count--;
}

static void *deliver(void *argument)
{
	struct memory_request *pending = argument;
	const struct process_address *process = &pending->process;
	AUTO(fd_release) int memory = open_memory(process->pid, process->entry_sp);

	if (memory < 0)
		memory = open_memory(process->tid, process->entry_sp);
	send_request(pending->socket, pending->kind, &pending->request, memory);
	request_destroy(pending);
	return NULL;
}

static bool start_thread(struct memory_request *pending)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);

	int number = pthread_create(&thread, &attributes, deliver, pending);

	pthread_attr_destroy(&attributes);
	return number == 0;
}

bool memory_request_send(int socket, uint32_t kind, struct buffer *request,
			 const struct process_address *process)
{
	AUTO(buffer_release) struct buffer taken = *request;

	*request = (struct buffer){ 0 };
	if (!process || thread_count >= MOST_THREADS)
		return send_request(socket, kind, &taken, -1);

	struct memory_request *pending = memory_allocate(1, sizeof(*pending));

	*pending = (struct memory_request){ .socket = fcntl(socket, F_DUPFD_CLOEXEC, 0),
					    .kind = kind,
					    .request = taken,
					    .process = *process };
	taken = (struct buffer){ 0 };
	thread_count++;
	if (pending->socket >= 0 && start_thread(pending))
		return true;
	request_destroy(pending);
	return false;
}
