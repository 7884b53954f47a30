/*
 * With -DLIBRARY, a library whose two functions have a page each, between two spare pages. Without,
 * a program that replaces some of those pages by anonymous copies, as huge-page loaders do.
 * With -DHUGE, both use real huge pages.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef HUGE
#define PAGE ((size_t)2 << 20)
#define COPY_FLAGS (MAP_ANONYMOUS | MAP_HUGETLB)
#else
#define PAGE ((size_t)4096)
#define COPY_FLAGS MAP_ANONYMOUS
#endif

void outer(void);

#ifdef LIBRARY
#define ON_A_PAGE __attribute__((noinline, aligned(PAGE)))

ON_A_PAGE void spare_before(void)
{
}

ON_A_PAGE static void inner(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

ON_A_PAGE void outer(void)
{
	inner();
	__asm__ volatile("");
}

ON_A_PAGE void spare_after(void)
{
}
#else
static void *map(void *place, size_t size, int fd, off_t offset)
{
	void *memory =
		mmap(place, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | (place ? MAP_FIXED : 0) | (fd < 0 ? COPY_FLAGS : 0), fd, offset);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static void replace(char *text, size_t size, int protection)
{
	char *copy = memcpy(map(NULL, size, -1, 0), text, size);

	if (mprotect(copy, size, protection | PROT_READ | PROT_EXEC) != 0 ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
		abort();
}

/* Generated code just after a piece of the library's text that is mapped apart, as V8 does it. */
static char *generate_beside(char *text)
{
	Dl_info library;
	char *place = map(NULL, 4 * PAGE, -1, 0);

	if (!dladdr(text, &library))
		abort();
	map(place, PAGE, open(library.dli_fname, O_RDONLY), text - (char *)library.dli_fbase);
	return memcpy(place + PAGE, text + PAGE, 2 * PAGE);
}

int main(int count, char **arguments)
{
	char *text = dlsym(RTLD_DEFAULT, "spare_before");
	void (*work)(void) = outer;
	const char *how = arguments[count - 1];

	if (strcmp(how, "middle") == 0) {
		replace(text + PAGE, 2 * PAGE, 0);
	} else if (strcmp(how, "to-the-end") == 0) {
		replace(text + PAGE, 3 * PAGE, 0);
	} else if (strcmp(how, "pieces") == 0) {
		replace(text + PAGE, PAGE, 0);
		replace(text + 2 * PAGE, PAGE, PROT_WRITE);
	} else {
		work = (void (*)(void))(generate_beside(text) + PAGE);
	}
	for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
		work();
	return 0;
}
#endif
