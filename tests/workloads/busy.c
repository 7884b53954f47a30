/* Usage: busy [SECONDS]. Spends that much CPU time, or all, in main > busy_outer > busy_inner. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static __attribute__((noinline)) void busy_inner(void)
{
	for (int i = 0; i < 2000000; i++)
		sink += i;
}

static __attribute__((noinline)) void busy_outer(void)
{
	busy_inner();
	sink++;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : INFINITY;

	for (clock_t start = clock(); (double)(clock() - start) / CLOCKS_PER_SEC < seconds;)
		busy_outer();
	return 0;
}
