/* The agent's life: start, wait on signals and timers, reload, stop. */
#include "agent/loop.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agent/child.h"
#include "agent/notify.h"
#include "agent/recorder.h"
#include "base/clock.h"
#include "base/log.h"
#include "sampler/host.h"

/* How long a command that was told to stop gets to say how it ended. */
enum {
	COMMAND_GRACE_MS = 1500
};

struct loop {
	const struct options *options;
	struct config config;
	struct recorder *recorder;
	struct recorder_totals totals;
	struct cost cost;
	struct child child;
	int signals;
	int watched; /* The process of --pid, or -1. */
	int stop_signal;
	bool wants_reload;
};

static void loop_release(struct loop *loop)
{
	config_release(&loop->config);
	fd_release(&loop->signals);
	fd_release(&loop->watched);
	fd_release(&loop->child.gate);
}

static struct error *catch_signals(struct loop *loop)
{
	static const int numbers[] = { SIGTERM, SIGINT, SIGHUP, SIGCHLD };
	sigset_t set;

	/* A write past a limit or into a closed pipe is an error to survive. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		struct sigaction action;

		/* Under nohup, a recording outlives its terminal. */
		sigaction(numbers[i], NULL, &action);
		if (numbers[i] != SIGHUP || action.sa_handler != SIG_IGN ||
		    loop->options->is_service)
			sigaddset(&set, numbers[i]);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	loop->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return loop->signals < 0 ? error_os(errno, "catching signals") : NULL;
}

/* Takes helpers, the command, and as pid 1 every orphan. */
static void reap(struct loop *loop)
{
	struct rusage usage;
	int status;

	for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
		if (pid == loop->child.pid)
			child_exited(&loop->child, status);
		else
			cost_add_reaped(&loop->cost, &usage);
	}
}

static void read_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signals, &info, sizeof(info)) == sizeof(info)) {
		/* A command gets its own Ctrl-C, and what comes of it is the command's to say. */
		bool is_for_command =
			info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL && loop->child.pid;

		if (info.ssi_signo == SIGCHLD)
			reap(loop);
		else if (info.ssi_signo == SIGHUP && loop->options->is_service)
			loop->wants_reload = true;
		else if (!is_for_command)
			loop->stop_signal = (int)info.ssi_signo;
	}
}

static struct error *start_recorder(struct loop *loop)
{
	pid_t pid = (pid_t)loop->config.capture.pid;

	fd_release(&loop->watched);
	if (pid && (loop->watched = pidfd_open(pid, 0)) < 0)
		return error_remedy(error_os(errno, "finding process %d", pid),
				    "--pid takes a running process, and not one of its threads");
	loop->config.capture.command_pid = loop->child.pid;
	return recorder_start(&loop->config, &loop->cost, &loop->totals, &loop->recorder);
}

static void swap_configs(struct config *one, struct config *other)
{
	struct config held = *one;

	*one = *other;
	*other = held;
}

/* Fails only if recording can be started neither with the new settings nor with the old. */
static struct error *reload(struct loop *loop)
{
	AUTO(config_release) struct config other = { 0 };
	struct error *err = options_configure(loop->options, &other);

	loop->wants_reload = false;
	if (!err) {
		error_report(recorder_stop(TAKE(loop->recorder)));
		swap_configs(&loop->config, &other);
		err = start_recorder(loop);
		if (!err) {
			log_note("reloaded the settings");
			return NULL;
		}
		swap_configs(&loop->config, &other);
	}
	error_report(error_wrap(err, "keeping the old settings"));
	return loop->recorder ? NULL : start_recorder(loop);
}

static struct error *record(struct loop *loop)
{
	int64_t duration_ms = loop->config.duration_ms, watchdog_ms = notify_watchdog_ms();
	int64_t end_ms = duration_ms ? clock_monotonic_ms() + duration_ms : INT64_MAX, fed_ms = 0;

	while (!loop->stop_signal && (!loop->options->command || loop->child.pid)) {
		struct error *err = loop->wants_reload ? reload(loop) : NULL;
		if (err)
			return err;

		int64_t due_ms = recorder_service(loop->recorder), now_ms = clock_monotonic_ms();
		struct pollfd waits[] = { { loop->signals, POLLIN },
					  { loop->watched, POLLIN },
					  { recorder_fd(loop->recorder), POLLIN } };

		if (now_ms - fed_ms >= watchdog_ms) {
			notify_send("WATCHDOG=1");
			fed_ms = now_ms;
		}
		if (now_ms >= end_ms)
			break;
		poll(waits, COUNT_OF(waits), (int)MIN(MIN(due_ms, watchdog_ms), end_ms - now_ms));
		if (waits[0].revents)
			read_signals(loop);
		if (waits[1].revents)
			break;
	}
	return NULL;
}

/* A command that only we ended, because --duration was over, has not failed. */
static int command_status(struct loop *loop)
{
	int64_t end_ms = clock_monotonic_ms() + COMMAND_GRACE_MS;
	bool timed_out = loop->child.pid && !loop->stop_signal;

	loop->child.status = loop->child.pid ? 128 + loop->stop_signal : loop->child.status;
	while (loop->child.pid && clock_monotonic_ms() < end_ms) {
		poll(&(struct pollfd){ loop->signals, POLLIN }, 1, COMMAND_GRACE_MS / 10);
		read_signals(loop);
	}
	return timed_out ? EXIT_SUCCESS : loop->child.status;
}

struct error *loop_run(const struct options *options, int *status)
{
	AUTO(loop_release)
	struct loop loop = { options, .child.gate = -1, .signals = -1, .watched = -1 };
	struct error *err = options_configure(options, &loop.config);

	if (!err && options->command)
		err = child_prepare(options->command, &loop.child);
	loop.cost.command = loop.child.pid;
	host_shed_privilege();
	if (!err)
		err = catch_signals(&loop);
	if (!err)
		err = start_recorder(&loop);
	if (err)
		return err;

	child_run(&loop.child);
	notify_send("READY=1");
	if (!options->command)
		log_note("recording to %s at %" PRId64 " Hz", loop.config.store,
			 loop.config.capture.frequency);
	err = record(&loop);
	if (err)
		return err;

	notify_send("STOPPING=1");
	if (loop.child.pid)
		kill(loop.child.pid, loop.stop_signal ? loop.stop_signal : SIGTERM);
	err = recorder_stop(TAKE(loop.recorder));
	if (err)
		return err;
	log_note("took %" PRIu64 " samples for %s, and lost %" PRIu64 " more", loop.totals.samples,
		 loop.config.store, loop.totals.lost);
	*status = command_status(&loop);
	return NULL;
}
