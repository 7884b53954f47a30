/* A library that is busy while the dynamic loader starts it, partly in a second code segment. */
#include <time.h>

static __attribute__((noinline, section("far_text"))) void far_leaf(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

static __attribute__((constructor)) void before_main(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		far_leaf();
}
