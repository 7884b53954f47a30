/* The agent's side with its real helpers. Children that only sleep stand for the runtimes. */
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/io.h"
#include "jitdump_fixture.h"
#include "runtimes/jitfiles/jit_helper.h"
#include "runtimes/jitfiles/jit_link.h"

#define MAP "perf-", ".map"
#define DUMP "jit-", ".dump"
#define MEMORY_LIMIT (4 << 20)

#define SERVE_UNTIL(condition)                                                       \
	for (int64_t deadline = clock_monotonic_ms() + 60000; !(condition); serve()) \
	assert_true(clock_monotonic_ms() < deadline)

/* The order in which the helpers start. */
enum jit_role {
	JIT_FETCHER,
	JIT_PARSER
};

static struct {
	struct jit_names *names;
	uint64_t counters[COUNTERS];
	ARRAY(struct late_name) late;
	ARRAY(struct jit_process) processes;
} world;

static int64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static void serve(void)
{
	poll(&(struct pollfd){ jit_names_fd(world.names), POLLIN }, 1, 10);
	jit_names_service(world.names);
}

static void keep_late_name(void *context, const struct late_name *name)
{
	struct late_name copy = *name;

	copy.name = string_copy(name->name);
	array_push(&world.late, copy);
}

static const char *path_of(const char *prefix, const char *suffix, struct jit_process process)
{
	static char path[64];

	snprintf(path, sizeof(path), "/tmp/%s%u%s", prefix, process.pid, suffix);
	return path;
}

/* The number after @label, then after @skipped more words, in a file of /proc. */
static uint64_t proc_number(pid_t pid, const char *file, const char *label, int skipped)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/%s", pid, file);
	AUTO(buffer_release) struct buffer text = { 0 };

	assert_null(io_read_file(path, 1 << 20, &text));

	const char *at = strstr((char *)text.bytes, label) + strlen(label);

	while (skipped--)
		at = strchr(at + 1, ' ');
	return strtoull(at, NULL, 10);
}

static struct jit_process start_process(void)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		closefrom(0);
		pause();
	}
	assert_true(pid > 0);

	uint64_t start = proc_number(pid, "stat", ")", 19) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	struct jit_process process = { pid, start, pid, pid, pid, geteuid(), true };

	array_push(&world.processes, process);
	return process;
}

/* It is left unreaped until the test ends, so that its pid stays ours. */
static void end_process(struct jit_process process)
{
	siginfo_t ignored;

	kill(process.pid, SIGKILL);
	waitid(P_PID, process.pid, &ignored, WEXITED | WNOWAIT);
}

static void write_map(struct jit_process process, const char *mode, const char *text)
{
	AUTO(file_release) FILE *file = fopen(path_of(MAP, process), mode);

	assert_true(file && fputs(text, file) >= 0);
}

/* Entry N is "fN", at N * 16. */
static void append_entries(struct jit_process process, unsigned first, unsigned end)
{
	AUTO(file_release) FILE *file = fopen(path_of(MAP, process), "a");

	for (unsigned i = first; i < end; i++)
		fprintf(file, "%x 10 f%u\n", i * 16, i);
}

/* As the agent names a sample. */
static const char *sample_at(struct jit_process process, uint64_t address, int64_t time_ns)
{
	struct jit_symbol symbol;

	jit_names_watch(world.names, &process);
	SERVE_UNTIL(jit_names_are_current(world.names, process.key, time_ns));
	return jit_names_find(world.names, process.key, address, time_ns, &symbol) ? symbol.name
										   : "";
}

static const char *sample(struct jit_process process, uint64_t address)
{
	return sample_at(process, address, now());
}

static const char *late_name_at(struct jit_process process, uint64_t address, int64_t wall_ms)
{
	array_for_each(late, &world.late) {
		if (late->process == process.key && address - late->address < late->size &&
		    late->since_ms <= wall_ms && wall_ms < late->until_ms)
			return late->name;
	}
	return "";
}

static int64_t wall_ms(int64_t time_ns)
{
	return (time_ns + clock_ns(CLOCK_REALTIME) - now()) / NS_PER_MS;
}

/* Whether a sample taken now gets the name, at once or late. */
static void assert_named(struct jit_process process, uint64_t address, const char *expected)
{
	int64_t time_ns = now();
	const char *name = sample_at(process, address, time_ns);

	if (!*name)
		SERVE_UNTIL(*(name = late_name_at(process, address, wall_ms(time_ns))));
	assert_string_equal(name, expected);
}

static int set_up(void **state)
{
	return jit_names_create(MEMORY_LIMIT,
				(struct jit_sink){ NULL, keep_late_name, world.counters },
				&world.names) != NULL;
}

static int tear_down(void **state)
{
	jit_names_destroy(world.names);
	array_for_each(process, &world.processes) {
		unlink(path_of(MAP, *process));
		unlink(path_of(DUMP, *process));
		kill(process->pid, SIGKILL);
	}
	while (wait(NULL) > 0)
		;
	array_for_each(late, &world.late)
		free((char *)late->name);
	array_release(&world.late);
	array_release(&world.processes);
	memset(&world, 0, sizeof(world));
	return 0;
}

/* The helpers are the children that follow the test's own. */
static pid_t helper_pid(enum jit_role role)
{
	AUTO(memory_release) char *file = string_format("task/%d/children", getpid());

	return (pid_t)proc_number(getpid(), file, "", (int)(world.processes.count + role));
}

static size_t count_descriptors(pid_t pid)
{
	AUTO(memory_release) char *path = string_format("/proc/%d/fd", pid);
	AUTO(directory_release) DIR *directory = opendir(path);
	size_t count = 0;

	while (readdir(directory))
		count++;
	return count;
}

static void appended_entries_are_read_once_they_are_whole(void **state)
{
	struct jit_process process = start_process();

	write_map(process, "w", "100 10 first\n200 10 sec");
	assert_string_equal(sample(process, 0x100), "first");
	assert_string_equal(sample(process, 0x200), "");
	write_map(process, "a", "ond\n100 10 newest\n");
	assert_string_equal(sample(process, 0x200), "second");
	assert_string_equal(sample(process, 0x100), "newest");
	assert_int_equal(proc_number(helper_pid(JIT_PARSER), "status", "Seccomp:", 0), 2);
	assert_int_equal(proc_number(helper_pid(JIT_PARSER), "status", "CapPrm:", 0), 0);
}

static void a_rewritten_map_replaces_the_old_one_whatever_its_length(void **state)
{
	struct jit_process process = start_process();

	write_map(process, "w", "100 10 first\n200 10 gone\n");
	assert_string_equal(sample(process, 0x200), "gone");
	write_map(process, "w", "100 10 shorter\n");
	assert_string_equal(sample(process, 0x100), "shorter");
	assert_string_equal(sample(process, 0x200), "");
	write_map(process, "w", "100 10 as long\n");
	assert_string_equal(sample(process, 0x100), "as long");
	write_map(process, "w", "100 10 a much longer one\n");
	assert_string_equal(sample(process, 0x100), "a much longer one");
	unlink(path_of(MAP, process));
	write_map(process, "w", "300 10 another file\n");
	assert_named(process, 0x300, "another file");
}

static void a_stale_map_is_ignored_but_what_is_added_to_it_is_not(void **state)
{
	struct jit_process process = start_process();
	const struct timespec earlier = { time(NULL) - 60 };

	write_map(process, "w", "100 10 stale\n");
	utimensat(AT_FDCWD, path_of(MAP, process), (struct timespec[]){ earlier, earlier }, 0);
	assert_string_equal(sample(process, 0x100), "");
	write_map(process, "a", "200 10 fresh\n");
	assert_named(process, 0x200, "fresh");
	assert_string_equal(sample(process, 0x100), "");
	assert_int_equal(world.late.count, 1);
}

static void a_map_written_at_exit_names_every_earlier_address(void **state)
{
	struct jit_process process = start_process();
	int64_t time_ns = now();

	for (unsigned i = 0; i < 60000; i += 10)
		assert_string_equal(sample_at(process, i * 16 + 3, time_ns), "");
	append_entries(process, 0, 6000);
	end_process(process);
	jit_names_finish(world.names, 60000);
	for (unsigned i = 0; i < 6000; i += 10) {
		AUTO(memory_release) char *name = string_format("f%u", i);

		assert_string_equal(late_name_at(process, i * 16 + 3, wall_ms(time_ns)), name);
	}
}

static void a_process_that_is_gone_at_first_sight_is_named(void **state)
{
	struct jit_process process = start_process();

	write_map(process, "w", "100 10 brief\n");
	end_process(process);
	assert_string_equal(sample(process, 0x100), "brief");
}

static void late_names_from_a_jitdump_keep_to_their_times(void **state)
{
	struct jit_process process = start_process();
	struct jitdump_fixture dump = { 0 };
	int64_t start = now() - 3 * NS_PER_SECOND, step = 100 * NS_PER_MS;

	assert_string_equal(sample_at(process, 0x100, start + step), "");
	assert_string_equal(sample_at(process, 0x100, start + 3 * step), "");
	jitdump_fixture_header(&dump, 0, 0);
	jitdump_fixture_load(&dump, start, 0x100, 0x10, "earlier", true);
	jitdump_fixture_load(&dump, start + 2 * step, 0x100, 0x10, "later", true);
	jitdump_fixture_load(&dump, start + 4 * step, 0x100, 0x10, "never sampled", true);

	AUTO(fd_release) int fd = creat(path_of(DUMP, process), 0600);

	assert_null(io_write_all(fd, dump.file.bytes, dump.file.size));
	buffer_release(&dump.file);
	SERVE_UNTIL(world.late.count);
	assert_int_equal(world.late.count, 2);
	assert_string_equal(late_name_at(process, 0x100, wall_ms(start + step)), "earlier");
	assert_string_equal(late_name_at(process, 0x100, wall_ms(start + 3 * step)), "later");
}

static void a_growing_map_is_read_once_and_stays_within_the_cap(void **state)
{
	struct jit_process process = start_process(), small = start_process();
	size_t before = mallinfo2().uordblks;
	struct stat status;

	write_map(small, "w", "100 10 bystander\n");
	assert_string_equal(sample(small, 0), "");
	append_entries(process, 0, 10);
	assert_named(process, 16, "f1");
	for (unsigned end = 200000; end <= 1000000; end += 200000) {
		AUTO(memory_release) char *name = string_format("f%u", end - 1);

		append_entries(process, end - 200000 + 10, end);
		assert_named(process, (end - 1) * 16, name);
	}
	assert_string_equal(sample(process, 16), "f1");
	assert_string_equal(sample(small, 0x100), "bystander");
	assert_in_range(mallinfo2().uordblks - before, 1, MEMORY_LIMIT - (2 << 20));
	assert_in_range(world.counters[JIT_NAMES_EVICTED], 900000, 1000000);
	stat(path_of(MAP, process), &status);
	assert_in_range(proc_number(helper_pid(JIT_FETCHER), "io", "rchar:", 0), status.st_size,
			status.st_size * 11 / 10);
}

static void an_evicted_name_that_is_needed_is_fetched_again(void **state)
{
	struct jit_process process = start_process();
	int64_t time_ns = now();

	append_entries(process, 0, 30000);
	assert_string_equal(sample_at(process, 29999 * 16, time_ns), "f29999");
	assert_string_equal(sample_at(process, 5 * 16, time_ns), "");
	end_process(process);
	SERVE_UNTIL(world.late.count);
	assert_string_equal(late_name_at(process, 5 * 16, wall_ms(time_ns)), "f5");
}

static void many_processes_share_two_helpers_and_leave_nothing_open(void **state)
{
	for (int i = 0; i < 200; i++)
		write_map(start_process(), "w", "100 10 one of many\n");
	assert_string_equal(sample(world.processes.items[0], 0x100), "one of many");

	size_t ours = count_descriptors(getpid());
	size_t fetcher = count_descriptors(helper_pid(JIT_FETCHER));

	array_for_each(process, &world.processes)
		assert_string_equal(sample(*process, 0x100), "one of many");
	assert_int_equal(helper_pid(JIT_PARSER + 1), 0);
	array_for_each(process, &world.processes)
		end_process(*process);
	SERVE_UNTIL(count_descriptors(getpid()) < ours &&
		    count_descriptors(helper_pid(JIT_FETCHER)) < fetcher);
}

static void naming_goes_on_after_a_helper_is_killed(void **state)
{
	struct jit_process process = start_process();

	write_map(process, "w", "100 10 before\n");
	assert_string_equal(sample(process, 0x100), "before");
	kill(helper_pid(JIT_FETCHER), SIGKILL);
	write_map(process, "a", "200 10 after\n");
	assert_named(process, 0x200, "after");
	assert_string_equal(sample(process, 0x100), "before");
}

static bool is_valid(struct jit_event fixed, size_t cut)
{
	AUTO(buffer_release) struct buffer message = { 0 };
	struct code_event event;

	buffer_append(&message, &fixed, sizeof(fixed));
	buffer_string(&message, "name");
	return jit_link_next_event(&(struct cursor){ message.bytes, message.size - cut }, &event);
}

static void impossible_events_from_a_helper_are_refused(void **state)
{
	assert_true(is_valid((struct jit_event){ .size = 1 }, 0));
	assert_false(is_valid((struct jit_event){ .size = 1 }, 1));
	assert_false(is_valid((struct jit_event){ .size = 0 }, 0));
	assert_false(is_valid((struct jit_event){ .address = UINT64_MAX, .size = 1 }, 0));
	assert_false(is_valid((struct jit_event){ .size = 1, .time_ns = -1 }, 0));
	assert_false(is_valid((struct jit_event){ .size = 1, .lines_size = 1 }, 0));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(appended_entries_are_read_once_they_are_whole),
		TEST(a_rewritten_map_replaces_the_old_one_whatever_its_length),
		TEST(a_stale_map_is_ignored_but_what_is_added_to_it_is_not),
		TEST(a_map_written_at_exit_names_every_earlier_address),
		TEST(a_process_that_is_gone_at_first_sight_is_named),
		TEST(late_names_from_a_jitdump_keep_to_their_times),
		TEST(a_growing_map_is_read_once_and_stays_within_the_cap),
		TEST(an_evicted_name_that_is_needed_is_fetched_again),
		TEST(many_processes_share_two_helpers_and_leave_nothing_open),
		TEST(naming_goes_on_after_a_helper_is_killed),
		cmocka_unit_test(impossible_events_from_a_helper_are_refused),
	};

	static const struct helper_job *const jobs[] = { &jit_fetcher_job, &jit_parser_job };

	helper_dispatch(argc, argv, jobs, COUNT_OF(jobs));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
