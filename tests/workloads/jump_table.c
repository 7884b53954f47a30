/* A caller whose frame cannot be told by following its instructions from its entry. */
#include <time.h>

static volatile unsigned long sink;

static __attribute__((noinline)) void leaf(void)
{
	for (long i = 0; i < 1000000; i++)
		sink += i;
}

static __attribute__((noinline)) void dispatch(void)
{
	static void *const places[] = { &&work, &&leave };

	goto *places[sink == 1];
work:
	leaf();
leave:
	sink = 0;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		dispatch();
	return 0;
}
