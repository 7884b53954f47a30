#include "agent/cost.h"

#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/memory.h"

enum {
	NS_PER_US = 1000,
	LARGEST_FILE = 1 << 20
};

static uint64_t time_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

void cost_add_reaped(struct cost *cost, const struct rusage *usage)
{
	cost->reaped_ns += time_ns(usage->ru_utime) + time_ns(usage->ru_stime);
}

/* Libraries are shared, and the rest of what is mapped is the BPF maps. */
static uint64_t private_bytes(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/statm", pid);
	AUTO(buffer_release) struct buffer text = { 0 };
	AUTO(error_release) struct error *err = io_read_file(path, LARGEST_FILE, &text);
	char *at = err ? NULL : strchr((char *)text.bytes, ' ');

	if (!at)
		return 0;

	uint64_t resident = strtoull(at, &at, 10);

	return (resident - strtoull(at, NULL, 10)) * sysconf(_SC_PAGESIZE);
}

void cost_take(struct cost *cost, uint64_t *cpu_ns, uint64_t *memory_bytes)
{
	AUTO(buffer_release) struct buffer children = { 0 };
	AUTO(error_release)
	struct error *err = io_read_file("/proc/thread-self/children", LARGEST_FILE, &children);
	uint64_t total_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + cost->reaped_ns;
	char *at = err ? "" : (char *)children.bytes;
	clockid_t clock;

	*memory_bytes = private_bytes(getpid());
	for (pid_t pid; (pid = (pid_t)strtol(at, &at, 10)) > 0;) {
		if (pid == cost->command || clock_getcpuclockid(pid, &clock))
			continue;
		total_ns += clock_ns(clock);
		*memory_bytes += private_bytes(pid);
	}
	*cpu_ns = total_ns > cost->taken_ns ? total_ns - cost->taken_ns : 0;
	cost->taken_ns += *cpu_ns;
}
