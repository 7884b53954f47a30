/*
 * Usage: service steady SECONDS | burst SECONDS | system SECONDS
 *
 * steady serves requests at a fixed rate, in a thread of its own, on a small part of one core, so
 * that a loaded machine can keep that rate too. -DPARSE_COST=2 makes parse() twice as slow.
 * burst and system use SECONDS of CPU time as fast as they can, in user space and in the kernel.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef PARSE_COST
#define PARSE_COST 1
#endif

#ifndef REQUEST_RATE
#define REQUEST_RATE 20
#endif

#define APART __attribute__((noinline, used))

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double seconds)
{
	double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
	}
}

APART static void parse(void)
{
	spin(0.003 * PARSE_COST);
}

APART static void render(void)
{
	spin(0.004);
}

APART static void handle_request(void)
{
	parse();
	render();
}

APART static void *serve(void *seconds)
{
	const double period = 1.0 / REQUEST_RATE, start = seconds_on(CLOCK_MONOTONIC);

	pthread_setname_np(pthread_self(), "worker");
	for (int request = 1; request * period <= *(double *)seconds; request++) {
		handle_request();

		double pause = start + request * period - seconds_on(CLOCK_MONOTONIC);

		if (pause > 0)
			usleep(pause * 1e6);
	}
	return NULL;
}

APART static void compress_logs(double seconds)
{
	spin(seconds);
}

APART static int draw_keys(double seconds)
{
	static char keys[1 << 16];
	int source = open("/dev/urandom", O_RDONLY);

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds) {
		if (read(source, keys, sizeof(keys)) < 0)
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	if (argc != 3)
		return 2;

	double seconds = strtod(argv[2], NULL);

	if (!strcmp(argv[1], "system"))
		return draw_keys(seconds);
	if (!strcmp(argv[1], "steady"))
		return pthread_create(&worker, NULL, serve, &seconds) || pthread_join(worker, NULL);
	compress_logs(seconds);
	return 0;
}
