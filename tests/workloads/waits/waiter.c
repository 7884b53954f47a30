/*
 * Usage: waiter MODE SECONDS [COUNT]
 * Waits in known ways for that long. Some modes print the seconds that they spent in each.
 */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline))

static char *mapped;
static double end;
static int count, there[2], back[2], sockets[2];
static volatile long sink;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static pthread_t start(void *(*run)(void *), void *stack, size_t stack_bytes)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	if (stack)
		pthread_attr_setstack(&attributes, stack, stack_bytes);
	else
		pthread_attr_setstacksize(&attributes, 64 << 10);
	if (pthread_create(&thread, &attributes, run, NULL))
		exit(1);
	return thread;
}

static STEP void in_sleep(int microseconds)
{
	sink += usleep(microseconds);
}

static STEP void in_lock(int microseconds)
{
	sink += syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0,
			&(struct timespec){ .tv_nsec = microseconds * 1000L });
}

static STEP void in_poll(int microseconds)
{
	sink += poll(NULL, 0, microseconds / 1000);
}

static STEP void in_pipe(int microseconds)
{
	sink += write(there[1], &microseconds, sizeof(microseconds));
	sink += read(back[0], &(char){ 0 }, 1);
}

static STEP void in_network(int microseconds)
{
	setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO,
		   &(struct timeval){ .tv_usec = microseconds }, sizeof(struct timeval));
	sink += recv(sockets[0], &(char){ 0 }, 1, 0);
}

static void *answer(void *unused)
{
	pthread_setname_np(pthread_self(), "answerer");
	for (int microseconds; read(there[0], &microseconds, sizeof(microseconds)) > 0;) {
		if (microseconds)
			usleep(microseconds);
		sink += write(back[1], "", 1);
	}
	return NULL;
}

static void five(void)
{
	struct {
		const char *name;
		void (*wait)(int microseconds);
		int microseconds;
		double spent;
	} kinds[] = { { "sleep", in_sleep, 35000, 0 },
		      { "lock", in_lock, 25000, 0 },
		      { "poll", in_poll, 20000, 0 },
		      { "pipe", in_pipe, 12000, 0 },
		      { "network", in_network, 8000, 0 } };

	start(answer, NULL, 0);
	for (int turn = 0; now() < end; turn = (turn + 1) % 5) {
		double began = now();

		kinds[turn].wait(kinds[turn].microseconds);
		kinds[turn].spent += now() - began;
	}
	for (int i = 0; i < 5; i++)
		printf("%s %f\n", kinds[i].name, kinds[i].spent);
}

/* Each turn lasts COUNT microseconds by the clock, and waits in two ways for half of that each. */
static void in_step(void)
{
	double half = count / 2e6, next = now();

	for (int turn = 0; now() < end; turn++) {
		int left = (int)(((next += half) - now()) * 1e6);

		if (left > 0)
			(turn % 2 ? in_lock : in_sleep)(left);
	}
}

static STEP void first_path(void)
{
	in_pipe(0);
	sink++;
}

static STEP void second_path(void)
{
	volatile char shifts_the_frames[200] = { 0 };

	in_lock(1 + shifts_the_frames[0]);
	sink++;
}

/* Its waits are about as long as a walk. */
static void flicker(void)
{
	start(answer, NULL, 0);
	while (now() < end) {
		for (int i = 0; i < 20; i++)
			first_path();
		second_path();
	}
}

/* Prints the context switches a second. */
static void switches(void)
{
	double began = now();
	long turns = 0;

	start(answer, NULL, 0);
	for (; turns % 1024 || now() < end; turns++)
		in_pipe(0);
	printf("%.0f\n", 2 * (double)turns / (now() - began));
}

static STEP void *idle(void *unused)
{
	for (;;)
		sink += pause();
	return NULL;
}

static void *brief(void *unused)
{
	in_sleep(20000);
	return NULL;
}

static void sleep_to_end(void)
{
	while (now() < end)
		usleep(100000);
}

static void pool(void)
{
	for (int i = 0; i < count; i++)
		start(idle, NULL, 0);
	puts("ready");
	fflush(stdout);
	sleep_to_end();
}

static void take_path(unsigned seed, int depth);

static STEP void turn_left(unsigned seed, int depth)
{
	take_path(seed, depth);
	sink++;
}

static STEP void turn_right(unsigned seed, int depth)
{
	take_path(seed, depth);
	sink--;
}

static STEP void take_path(unsigned seed, int depth)
{
	if (!depth)
		idle(NULL);
	else if (rand_r(&seed) & 64)
		turn_left(seed, depth - 1);
	else
		turn_right(seed, depth - 1);
	sink++;
}

static void *wander(void *unused)
{
	take_path(pthread_self() >> 12, 450);
	return NULL;
}

/* No two of its threads wait under the same deep stack. */
static void scattered(void)
{
	for (; count; count--)
		start(wander, NULL, 0);
	pool();
}

static void churn(void)
{
	while (now() < end)
		pthread_join(start(brief, NULL, 0), NULL);
}

/* Takes a waiting thread's stack out of its page tables, as swapping would. */
static void paged_out(void)
{
	size_t size = 1 << 20;
	void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	pthread_setname_np(start(idle, stack, size), "paged");
	usleep(300000);
	madvise(stack, size, MADV_DONTNEED);
	count = 0;
	pool();
}

static STEP void *in_mapping(void *unused)
{
	pthread_setname_np(pthread_self(), "mapper");
	sink += read(there[0], &(char){ 0 }, 1);
	usleep(300000);
	/* To allocate a buffer would need the lock already. */
	sink += write(STDOUT_FILENO, "ready\n", 6);
	sink += munmap(mapped, 4096);
	return NULL;
}

/* Writes to its standard input, a file on a frozen file system. The fault keeps a lock. */
static STEP void stuck(void)
{
	mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, 0, 0);
	start(in_mapping, NULL, 0);
	sink += write(there[1], "", 1);
	*(volatile char *)mapped = 1;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "five", five },   { "in_step", in_step },     { "flicker", flicker },
		      { "pool", pool },   { "switches", switches },   { "churn", churn },
		      { "stuck", stuck }, { "paged_out", paged_out }, { "scattered", scattered } };

	if (argc < 3 || pipe(there) || pipe(back) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return 2;
	end = now() + strtod(argv[2], NULL);
	count = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	}
	return 0;
}
