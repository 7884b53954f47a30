/* For LLVM's JIT. Only the first loop is hot, and the tests find it by the comment on it. */
#include <time.h>

static volatile long sink;

static void loops(void)
{
	while (++sink % 1000000) /* hot */
		continue;
	for (int i = 0; i < 10; i++)
		sink += i;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		loops();
	return 0;
}
