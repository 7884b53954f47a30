#include "fuzz.h"

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);

static int seed_directory = -1;

static void write_or_exit(int fd, const void *bytes, size_t size)
{
	if (fd < 0)
		err(EXIT_FAILURE, "creating a file");
	if (error_report(io_write_all(fd, bytes, size)))
		exit(EXIT_FAILURE);
}

void fuzz_seed(const void *bytes, size_t size)
{
	static unsigned int count;
	char name[32];

	snprintf(name, sizeof(name), "seed-%u", count++);
	AUTO(fd_release) int fd = openat(seed_directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	write_or_exit(fd, bytes, size);
}

int fuzz_file(const void *bytes, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	write_or_exit(fd, bytes, size);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

/* With FUZZ_WRITE_SEEDS=DIRECTORY, a target writes its seeds there instead of fuzzing. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *path = getenv("FUZZ_WRITE_SEEDS");

	if (!path)
		return 0;
	seed_directory = open(path, O_DIRECTORY | O_CLOEXEC);
	if (seed_directory < 0)
		err(EXIT_FAILURE, "opening %s", path);
	fuzz_write_seeds();
	exit(EXIT_SUCCESS);
}
