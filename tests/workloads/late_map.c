/* Usage: late_map SECONDS. Runs generated code for that long, and only then writes its perf map. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; 1: dec %edi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3 };

int main(int argc, char **argv)
{
	void *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	if (argc != 2 || code == MAP_FAILED)
		return 2;
	memcpy(code, loop, sizeof(loop));
	while ((double)clock() / CLOCKS_PER_SEC < strtod(argv[1], NULL))
		((void (*)(int))code)(1000000);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map)
		return 1;
	fprintf(map, "%p %zx generated_loop\n", code, sizeof(loop));
	return fclose(map) != 0;
}
