/* The tests find lines by the comments on them. */
#include <time.h>

static inline __attribute__((always_inline)) void count_down(void)
{
	for (volatile int i = 0; i < 1000000; i++) /* hot */
		continue;
}

static __attribute__((noinline)) void work(void)
{
	count_down(); /* inlined call */
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		work(); /* real call */
	return 0;
}
