#include "sandbox/workers.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "sandbox/helper.h"

enum {
	SPARE_THREADS = 3,
	STACK_BYTES = 256 << 10,
};

static worker_function *serve_request;
static atomic_int idle_threads;

static int add_thread(void);

/* Whoever takes a request leaves another thread listening, in case it never comes back. */
static void *work(void *unused)
{
	_Alignas(uint64_t) uint8_t bytes[WORKER_REQUEST_BYTES];
	const struct helper_inbox inbox = { .bytes = bytes,
					    .capacity = sizeof(bytes),
					    .most_fds = HELPER_MOST_FDS };

	do {
		AUTO(helper_message_release) struct helper_message request = { 0 };
		enum helper_receipt receipt = helper_receive(HELPER_SOCKET, inbox, &request);

		if (receipt == HELPER_GONE)
			_Exit(EXIT_SUCCESS);
		if (--idle_threads == 0)
			add_thread();
		if (receipt == HELPER_RECEIVED)
			serve_request(&request);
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

struct error *workers_serve(worker_function *serve)
{
	serve_request = serve;
	mallopt(M_ARENA_MAX, 1);
	/* Draws the hash's seed while there is one thread. */
	hash_bytes("", 0);

	int failure = add_thread();

	if (failure)
		return error_os(failure, "starting a thread");
	for (;;)
		pause();
}
