#include "agent/reload.h"

#include <errno.h>
#include <signal.h>

enum {
	/* It is ignored by default, so it does no harm if the asker's pid has been reused. */
	ANSWER_SIGNAL = SIGURG,
	PATIENCE_SECONDS = 60
};

struct error *reload_request(pid_t agent)
{
	siginfo_t answer;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, ANSWER_SIGNAL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (sigqueue(agent, SIGHUP, (union sigval){ 0 }))
		return error_os(errno, "asking process %d to reload", agent);
	for (int waited = 0; waited < PATIENCE_SECONDS; waited++) {
		if (sigtimedwait(&set, &answer, &(struct timespec){ .tv_sec = 1 }) < 0) {
			if (kill(agent, 0))
				return error_new("process %d ended instead of reloading", agent);
		} else if (answer.si_pid == agent) {
			return answer.si_value.sival_int
				       ? NULL
				       : error_new(
						 "the agent cannot use the new settings and keeps "
						 "the old; its log says why");
		}
	}
	return error_new("process %d has not answered in %d seconds", agent, PATIENCE_SECONDS);
}

void reload_answer(pid_t asker, bool has_reloaded)
{
	sigqueue(asker, ANSWER_SIGNAL, (union sigval){ .sival_int = has_reloaded });
}
