#include "sampler/events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch.h"
#include "base/cursor.h"
#include "base/memory.h"

enum {
	NOTICE_BYTES = 4 * ARCH_PAGE_SIZE,
	MAPPED_BYTES = ARCH_PAGE_SIZE + NOTICE_BYTES,
	LARGEST_NOTICE = 1024,
};

struct event {
	int fd;
	struct perf_event_mmap_page *page;
	uint64_t enabled_ns; /* Stands still once its CPU has been offline. */
	uint64_t throttled_since_ns;
};

struct events {
	int program;
	uint64_t period_ns;
	uint64_t throttled_ns;
	int count;
	struct event on_cpu[];
};

static void event_close(struct event *event)
{
	if (event->page)
		munmap(event->page, MAPPED_BYTES);
	fd_release(&event->fd);
	*event = (struct event){ .fd = -1 };
}

/* A CPU that is offline is left without an event. */
static struct error *event_open(struct events *events, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = events->period_ns,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = 1,
		.ksymbol = 1,
	};
	AUTO(fd_release)
	int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV ? NULL
				       : error_os(errno, "opening a perf event on CPU %d", cpu);

	void *page = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return error_remedy(error_os(errno, "mapping the perf event of CPU %d", cpu),
				    "raise the limit on locked memory");

	struct event *event = &events->on_cpu[cpu];

	*event = (struct event){ fd_take(&fd), page };
	if (ioctl(event->fd, PERF_EVENT_IOC_SET_BPF, events->program) ||
	    ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_os(errno, "attaching the sampler to CPU %d", cpu);
	return NULL;
}

static bool event_is_running(struct event *event)
{
	struct {
		uint64_t value, enabled_ns;
	} reading;

	if (event->fd < 0 || read(event->fd, &reading, sizeof(reading)) != sizeof(reading) ||
	    reading.enabled_ns == event->enabled_ns)
		return false;
	event->enabled_ns = reading.enabled_ns;
	return true;
}

struct error *events_revive(struct events *events)
{
	for (int cpu = 0; cpu < events->count; cpu++) {
		if (event_is_running(&events->on_cpu[cpu]))
			continue;
		event_close(&events->on_cpu[cpu]);

		struct error *err = event_open(events, cpu);
		if (err)
			return err;
	}
	return NULL;
}

struct error *events_open(int program, uint64_t period_ns, struct events **out)
{
	int count = libbpf_num_possible_cpus();

	if (count < 0)
		return error_os(-count, "counting the CPUs");

	AUTO(events_release)
	struct events *events = memory_allocate(1, sizeof(*events) + count * sizeof(struct event));

	*events = (struct events){ program, period_ns, .count = count };
	for (int cpu = 0; cpu < count; cpu++)
		events->on_cpu[cpu].fd = -1;

	struct error *err = events_revive(events);
	if (err)
		return err;
	*out = TAKE(events);
	return NULL;
}

void events_close(struct events *events)
{
	for (int cpu = 0; events && cpu < events->count; cpu++)
		event_close(&events->on_cpu[cpu]);
	free(events);
}

static void read_symbol(struct cursor in, struct kallsyms *symbols)
{
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
	const char *name;

	if (!cursor_u64(&in, &start) || !cursor_u32(&in, &size) || !cursor_u16(&in, &type) ||
	    !cursor_u16(&in, &flags) || !cursor_string(&in, &name))
		return;
	if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		kallsyms_remove(symbols, start);
	else
		kallsyms_add(symbols, start, size, name,
			     type == PERF_RECORD_KSYMBOL_TYPE_BPF ? "bpf" : NULL);
}

static void read_notice(struct events *events, struct event *event, uint32_t type, struct cursor in,
			struct kallsyms *symbols)
{
	uint64_t time_ns;

	if (type == PERF_RECORD_KSYMBOL) {
		read_symbol(in, symbols);
	} else if (type == PERF_RECORD_THROTTLE && cursor_u64(&in, &time_ns)) {
		event->throttled_since_ns = time_ns;
	} else if (type == PERF_RECORD_UNTHROTTLE && cursor_u64(&in, &time_ns) &&
		   event->throttled_since_ns) {
		events->throttled_ns += time_ns - event->throttled_since_ns;
		event->throttled_since_ns = 0;
	}
}

static void copy_from_ring(const struct event *event, uint64_t position, void *out, size_t size)
{
	const uint8_t *ring = (const uint8_t *)event->page + ARCH_PAGE_SIZE;

	for (size_t i = 0; i < size; i++)
		((uint8_t *)out)[i] = ring[(position + i) % NOTICE_BYTES];
}

static void read_ring(struct events *events, struct event *event, struct kallsyms *symbols)
{
	uint64_t head = __atomic_load_n(&event->page->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header header;
	uint8_t body[LARGEST_NOTICE];

	for (uint64_t at = event->page->data_tail; at < head; at += header.size) {
		copy_from_ring(event, at, &header, sizeof(header));

		size_t size = header.size - sizeof(header);

		if (size > sizeof(body))
			break;
		copy_from_ring(event, at + sizeof(header), body, size);
		read_notice(events, event, header.type, cursor_over(body, size), symbols);
	}
	__atomic_store_n(&event->page->data_tail, head, __ATOMIC_RELEASE);
}

uint64_t events_read_notices(struct events *events, struct kallsyms *symbols)
{
	for (int cpu = 0; cpu < events->count; cpu++) {
		if (events->on_cpu[cpu].page)
			read_ring(events, &events->on_cpu[cpu], symbols);
	}

	uint64_t lost = events->throttled_ns / events->period_ns;

	events->throttled_ns %= events->period_ns;
	return lost;
}
