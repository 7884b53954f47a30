/* Spends its time in the kernel, beneath read_forever. */
#include <fcntl.h>
#include <unistd.h>

static __attribute__((noinline)) void read_forever(int fd)
{
	static char bytes[1 << 16];

	while (read(fd, bytes, sizeof(bytes)) > 0)
		continue;
}

int main(void)
{
	read_forever(open("/dev/urandom", O_RDONLY));
	return 1;
}
