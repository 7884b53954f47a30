/*
 * Usage: deep DEPTH PATHS MILLISECONDS
 * Spins DEPTH calls below main for that much CPU time, taking turns among PATHS distinct stacks.
 * Each level is another function, so that an unwinder cannot reuse the last frame's rule.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LEVELS 32

typedef unsigned long step(unsigned long depth, unsigned long path);

static step *const steps[2 * LEVELS];

static __attribute__((noinline)) unsigned long spin(void)
{
	volatile unsigned long sum = 0;

	for (unsigned long i = 0; i < 300000; i++)
		sum += i;
	/* A call gives this function a frame of its own, which a frame pointer walk needs. */
	return sum + (unsigned long)random();
}

#define DEFINE(n)                                                                             \
	static __attribute__((noinline)) unsigned long step_##n(unsigned long depth,          \
								unsigned long path)           \
	{                                                                                     \
		volatile unsigned long locals[(n) % 8 + 1] = { n };                           \
		unsigned long below =                                                         \
			depth > 2 ? steps[depth % LEVELS * 2 + path % 2](depth - 1, path / 2) \
				  : spin();                                                   \
		return below + locals[0];                                                     \
	}
#define LIST(n) step_##n,
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define ALL(f)      \
	EIGHT(f, 1) \
	EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4) EIGHT(f, 5) EIGHT(f, 6) EIGHT(f, 7) EIGHT(f, 8)

ALL(DEFINE)

static step *const steps[2 * LEVELS] = { ALL(LIST) };

int main(int argc, char **argv)
{
	if (argc != 4) {
		fprintf(stderr, "usage: %s DEPTH PATHS MILLISECONDS\n", argv[0]);
		return 2;
	}

	unsigned long depth = strtoul(argv[1], NULL, 10), paths = strtoul(argv[2], NULL, 10);
	clock_t end = clock() + strtol(argv[3], NULL, 10) * (CLOCKS_PER_SEC / 1000);

	for (unsigned long turn = 0; paths && clock() < end;) {
		for (int i = 0; i < 8; i++)
			steps[0](depth, turn++ % paths);
	}
	return 0;
}
