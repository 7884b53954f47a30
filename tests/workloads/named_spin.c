/*
 * Usage: PROGRAM MILLISECONDS [NEXT...]. Spends that much CPU time in the function that -DNAME
 * names, then becomes NEXT. As a library, it offers work().
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME spin
#endif

static volatile unsigned long sink;

static __attribute__((noinline)) void NAME(void)
{
	for (int i = 0; i < 400000; i++)
		sink += i;
}

void work(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		NAME();
}

int main(int argc, char **argv)
{
	work(strtol(argv[1], NULL, 10));
	if (argc < 3)
		return EXIT_SUCCESS;
	execvp(argv[2], argv + 2);
	return EXIT_FAILURE;
}
