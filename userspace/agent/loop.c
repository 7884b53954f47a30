/* The agent's life: start, wait on signals and timers, reload, stop. */
#include "agent/loop.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agent/child.h"
#include "agent/expected_runtimes.h"
#include "agent/notify.h"
#include "agent/recorder.h"
#include "agent/reload.h"
#include "agent/targets.h"
#include "base/clock.h"
#include "base/log.h"
#include "sampler/host.h"

enum {
	/* How long a command that was told to stop gets to say how it ended. */
	COMMAND_GRACE_MS = 1500,
	/* As timeout(1) has it. */
	STATUS_TIMED_OUT = 124
};

struct loop {
	const struct options *options;
	struct config config;
	struct recorder *recorder;
	struct recorder_totals totals;
	struct cost cost;
	struct child child;
	struct targets targets;
	int signals;
	int stop_signal;
	bool wants_reload;
	pid_t reload_asker; /* Waits for the outcome; or 0. */
};

static void loop_release(struct loop *loop)
{
	config_release(&loop->config);
	fd_release(&loop->signals);
	targets_release(&loop->targets);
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

		if (info.ssi_signo == SIGCHLD) {
			reap(loop);
		} else if (info.ssi_signo == SIGHUP && loop->options->is_service) {
			loop->wants_reload = true;
			if (info.ssi_code == SI_QUEUE)
				loop->reload_asker = (pid_t)info.ssi_pid;
		} else if (!is_for_command) {
			loop->stop_signal = (int)info.ssi_signo;
		}
	}
}

static struct error *start_recorder(struct loop *loop)
{
	loop->config.capture.command_pid = loop->child.pid;
	loop->config.capture.expected_runtimes =
		expected_runtimes(&loop->config.capture, loop->options->command);
	return targets_open(&loop->config.capture, &loop->targets)
		       ?: recorder_start(&loop->config, &loop->cost, &loop->totals,
					 &loop->recorder);
}

static void note_overridden(const struct config *config)
{
	array_for_each(note, &config->overridden)
		log_note("%s", *note);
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
		if (err)
			swap_configs(&loop->config, &other);
	}
	if (loop->reload_asker)
		reload_answer(loop->reload_asker, !err);
	loop->reload_asker = 0;
	if (!err) {
		log_note("reloaded the settings");
		note_overridden(&loop->config);
		return NULL;
	}
	error_report(error_wrap(err, "keeping the old settings"));
	return loop->recorder ? NULL : start_recorder(loop);
}

static struct error *record(struct loop *loop)
{
	int64_t duration_ms = loop->config.duration_ms, watchdog_ms = notify_watchdog_ms();
	int64_t end_ms = duration_ms ? clock_monotonic_ms() + duration_ms : INT64_MAX, fed_ms = 0;
	bool is_supervised = loop->options->is_service && notify_has_manager();

	while (!loop->stop_signal && (!loop->options->command || loop->child.pid)) {
		struct error *err = loop->wants_reload ? reload(loop) : NULL;
		if (err)
			return err;

		int64_t due_ms = recorder_service(loop->recorder), now_ms = clock_monotonic_ms();
		struct pollfd waits[] = { { loop->signals, POLLIN },
					  { targets_fd(&loop->targets), POLLIN },
					  { recorder_fd(loop->recorder), POLLIN } };

		if (now_ms - fed_ms >= watchdog_ms) {
			notify_send("WATCHDOG=1");
			fed_ms = now_ms;
		}
		/* Only a new start makes the unit's directory again, and mounts it writable. */
		if (now_ms >= end_ms || (is_supervised && recorder_is_shut_out(loop->recorder)))
			break;
		poll(waits, COUNT_OF(waits), (int)MIN(MIN(due_ms, watchdog_ms), end_ms - now_ms));
		if (waits[0].revents)
			read_signals(loop);
		if (waits[1].revents && !targets_drop_ended(&loop->targets))
			break;
		targets_check_descendants(&loop->targets, &loop->config.capture, false);
	}
	targets_check_descendants(&loop->targets, &loop->config.capture, true);
	return NULL;
}

/* Returns STATUS_TIMED_OUT if it cut the command short of its own accord, and else 0. */
static int stop_command(struct loop *loop)
{
	int number = loop->stop_signal ?: SIGTERM;

	/* One that has just ended by itself keeps its own status. */
	reap(loop);
	if (!loop->child.pid)
		return 0;
	kill(loop->child.pid, number);
	loop->child.status = 128 + number;
	log_note("sent SIG%s to %s, which was still running when %s", sigabbrev_np(number),
		 loop->options->command[0],
		 loop->stop_signal ? "the recording was stopped" : "--duration was over");
	return loop->stop_signal ? 0 : STATUS_TIMED_OUT;
}

static void await_command(struct loop *loop)
{
	int64_t end_ms = clock_monotonic_ms() + COMMAND_GRACE_MS;

	while (loop->child.pid && clock_monotonic_ms() < end_ms) {
		poll(&(struct pollfd){ loop->signals, POLLIN }, 1, COMMAND_GRACE_MS / 10);
		read_signals(loop);
	}
	if (loop->child.pid)
		log_note("%s has not ended, and is left running as process %d",
			 loop->options->command[0], loop->child.pid);
}

struct error *loop_run(const struct options *options, int *status)
{
	AUTO(loop_release)
	struct loop loop = { options, .child.gate = -1, .signals = -1 };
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

	notify_send("READY=1");
	if (!options->command)
		log_note("recording to %s at %" PRId64 " Hz", loop.config.store,
			 loop.config.capture.frequency);
	note_overridden(&loop.config);
	child_run(&loop.child);
	err = record(&loop);
	if (err)
		return err;

	notify_send("STOPPING=1");
	*status = stop_command(&loop);
	err = recorder_stop(TAKE(loop.recorder));
	if (err)
		return err;
	log_note("took %" PRIu64 " samples for %s, and lost %" PRIu64 " more", loop.totals.samples,
		 loop.config.store, loop.totals.lost);
	await_command(&loop);
	*status = *status ?: loop.child.status;
	return NULL;
}
