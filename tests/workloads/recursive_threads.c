/*
 * Three named threads that recurse directly and mutually, and call into libc and the kernel: call
 * graphs with branches, shared leaves and functions that recur. The argument is each thread's CPU
 * time in milliseconds.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline))

static volatile unsigned sink;
static long budget_ms;
static int zeros;

FRAME void spin(unsigned rounds)
{
	while (rounds--)
		sink++;
}

FRAME void descend(unsigned depth)
{
	for (unsigned i = 0; i < 5000; i++)
		sink++;
	if (depth)
		descend(depth - 1);
	spin(3000);
	sink++;
}

FRAME void pong(unsigned depth);

FRAME void ping(unsigned depth)
{
	spin(4000);
	pong(depth);
	sink++;
}

FRAME void pong(unsigned depth)
{
	if (depth)
		ping(depth - 1);
	else
		descend(1);
	sink++;
}

FRAME void read_zeros(void)
{
	char bytes[65536];

	for (int i = 0; i < 8; i++)
		sink += read(zeros, bytes, sizeof(bytes));
}

static long thread_cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FRAME void *work(void *name)
{
	if (name)
		prctl(PR_SET_NAME, name);
	while (thread_cpu_ms() < budget_ms) {
		descend(name ? 4 : 2);
		ping(3);
		read_zeros();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t first, second;

	budget_ms = argc > 1 ? strtol(argv[1], NULL, 10) : 300;
	zeros = open("/dev/zero", O_RDONLY);
	if (pthread_create(&first, NULL, work, "pool worker 1") ||
	    pthread_create(&second, NULL, work, "io"))
		return 1;
	work(NULL);
	return pthread_join(first, NULL) || pthread_join(second, NULL);
}
