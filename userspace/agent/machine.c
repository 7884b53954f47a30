#include "agent/machine.h"

#include <string.h>
#include <sys/utsname.h>

#include "arch.h"
#include "base/clock.h"
#include "capture/capture.h"

static void read_processor(char *out, size_t size)
{
	static const char field[] = "model name\t: ";
	AUTO(file_release) FILE *info = fopen("/proc/cpuinfo", "re");
	char line[256];

	while (info && !*out && fgets(line, sizeof(line), info)) {
		const char *name = line + strlen(field);

		if (strncmp(line, field, strlen(field)) == 0)
			snprintf(out, size, "%.*s", (int)strcspn(name, "\n"), name);
	}
}

void machine_describe(const struct capture_settings *settings, struct stream *out)
{
	struct utsname name;

	*out = (struct stream){
		.architecture = ARCH_NAME,
		.event_kind = perf_event_is_clock(settings->event) ? EVENT_CPU : EVENT_OTHER,
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
		.period = settings_period(settings),
		.boot_ms = clock_boot_wall_ms(),
	};
	uname(&name);
	snprintf(out->event, sizeof(out->event), "%s", settings->event->name);
	snprintf(out->host, sizeof(out->host), "%s", settings->host);
	snprintf(out->kernel, sizeof(out->kernel), "%s", name.release);
	read_processor(out->processor, sizeof(out->processor));
}
