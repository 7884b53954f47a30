/* Runs floor.bpf.c on the agent's own perf events until SIGINT, then prints what it counted. */
#include "floor.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "floor.skel.h"
#include "sampler/events.h"

static struct error *print_totals(const struct floor_bpf *bpf)
{
	size_t cpus = libbpf_num_possible_cpus();
	AUTO(memory_release) struct floor_state *states = memory_allocate(cpus, sizeof(*states));
	__u64 samples = 0, user_frames = 0;

	if (bpf_map__lookup_elem(bpf->maps.states, &(__u32){ 0 }, sizeof(__u32), states,
				 cpus * sizeof(*states), 0))
		return error_os(errno, "reading the counts");
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		samples += states[cpu].samples;
		user_frames += states[cpu].user_frames;
	}
	printf("%llu %llu\n", samples, user_frames);
	return NULL;
}

static struct error *sample(struct floor_bpf *bpf, const char *cgroup, int64_t frequency)
{
	AUTO(events_release) struct events *events = NULL;
	struct stat status;
	sigset_t stop;

	if (stat(cgroup, &status))
		return error_os(errno, "finding %s", cgroup);
	bpf->rodata->scope = status.st_ino;
	if (floor_bpf__load(bpf))
		return error_os(errno, "loading the floor");

	struct events_options options = { .program = bpf_program__fd(bpf->progs.floor_sample),
					  .kind = default_perf_event,
					  .period = NS_PER_SECOND / frequency };

	struct error *err = events_open(&options, &events);
	if (err)
		return err;
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	fputs("sampling\n", stderr);
	sigwaitinfo(&stop, NULL);
	return print_totals(bpf);
}

int main(int argc, char **argv)
{
	int64_t frequency;

	if (argc != 3)
		return error_report(error_usage("usage: %s CGROUP_DIRECTORY HZ", argv[0]));

	struct floor_bpf *bpf = floor_bpf__open();
	struct error *err = bpf ? quantity_parse_integer(argv[2], 1, 100000, &frequency)
				: error_os(errno, "opening the floor");

	if (bpf && !err)
		err = sample(bpf, argv[1], frequency);
	floor_bpf__destroy(bpf);
	return error_report(err);
}
