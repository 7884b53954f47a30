/* Usage: grow WAY [MIB]. Makes memory resident, each way in a function of that name. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define MIB ((size_t)1 << 20)
#define PAGE ((size_t)4096)

static size_t size = 100 * MIB;

static inline __attribute__((always_inline)) char *map(size_t bytes, int flags, int advice)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, bytes, advice);
	return memory;
}

static inline __attribute__((always_inline)) char *touch(char *memory, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += PAGE)
		((volatile char *)memory)[at] = 1;
	return memory;
}

#define ALLOCATOR(name, bytes)                 \
	static KEPT void name(void)            \
	{                                      \
		touch(malloc(bytes), (bytes)); \
	}

/* The allocations are meant to stay. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
ALLOCATOR(sixty, 6 * MIB)
ALLOCATOR(thirty, 3 * MIB)
ALLOCATOR(ten, MIB)

static KEPT void leak(void)
{
	for (;;)
		touch(malloc(MIB), MIB);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

/* In turns, so that no function has a stretch of the growth to itself. */
static KEPT void shares(void)
{
	for (size_t done = 0; done < size; done += 10 * MIB) {
		sixty();
		thirty();
		ten();
	}
}

static KEPT void huge(void)
{
	touch(map(size, 0, MADV_HUGEPAGE), size);
}

static KEPT void populated(void)
{
	map(size, MAP_POPULATE, MADV_NORMAL);
}

static KEPT void reused(void)
{
	for (int round = 0; round < 5; round++)
		munmap(touch(map(size, 0, MADV_NOHUGEPAGE), size), size);
}

static KEPT void forked(void)
{
	char *memory = touch(map(size, 0, MADV_NOHUGEPAGE), size);

	if (!fork())
		_exit(!touch(memory, size));
	wait(NULL);
}

static KEPT void mapped(void)
{
	FILE *file = tmpfile();

	if (!file || ftruncate(fileno(file), (off_t)size))
		abort();

	volatile char *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, fileno(file), 0);

	for (size_t at = 0; at < size; at += PAGE)
		(void)memory[at];
	fclose(file);
}

static KEPT void *threaded(void *unused)
{
	return touch(map(size / 4, 0, MADV_NOHUGEPAGE), size / 4);
}

static void start_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, threaded, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* Prints the CPU time that a page fault takes, in nanoseconds. */
static KEPT void faults(void)
{
	const int rounds = 8;
	clock_t start = clock();

	for (int round = 0; round < rounds; round++)
		munmap(touch(map(size, 0, MADV_NOHUGEPAGE), size), size);
	printf("%f\n",
	       (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 * PAGE / rounds / (double)size);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = { { "shares", shares },          { "huge", huge },
		     { "populated", populated },    { "reused", reused },
		     { "forked", forked },          { "mapped", mapped },
		     { "threaded", start_threads }, { "leak", leak },
		     { "faults", faults } };

	if (argc > 2)
		size = strtoul(argv[2], NULL, 10) * MIB;
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(ways[i].name, argv[1]) == 0) {
			ways[i].run();
			return 0;
		}
	}
	return 2;
}
