#include "sandbox/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	FIRST_UNUSED_FD = HELPER_EXTRA_FD + 1
};

static int spawn(const char *job, int socket, int extra_fd, pid_t *pid)
{
	char *const argv[] = { "stacklogd", HELPER_FLAG, (char *)job, NULL };
	char *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	posix_spawn_file_actions_init(&actions);
	/* By way of a spare number, since either descriptor may sit where the other must go. */
	int spare = (socket > extra_fd ? socket : extra_fd) + FIRST_UNUSED_FD;

	posix_spawn_file_actions_adddup2(&actions, socket, spare);
	posix_spawn_file_actions_adddup2(&actions, extra_fd < 0 ? socket : extra_fd,
					 HELPER_EXTRA_FD);
	posix_spawn_file_actions_adddup2(&actions, spare, HELPER_SOCKET);
	/* A helper that is stuck for good must not hold our caller's pipes open. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions,
						 extra_fd < 0 ? HELPER_EXTRA_FD : FIRST_UNUSED_FD);

	/* In a group of its own, it survives the Ctrl-C after which the agent still needs it. */
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

	int number = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, argv, environment);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return number;
}

struct error *helper_start(const char *job, int extra_fd, struct helper *out)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_os(errno, "making a socket for a helper");

	AUTO(fd_release) int ours = pair[0];
	AUTO(fd_release) int theirs = pair[1];
	pid_t pid;
	int number = spawn(job, theirs, extra_fd, &pid);

	if (number)
		return error_os(number, "starting a helper");
	fcntl(ours, F_SETFL, O_NONBLOCK);
	*out = (struct helper){ pid, fd_take(&ours) };
	return NULL;
}

void helper_kill(struct helper *helper)
{
	siginfo_t ignored;

	/* Once it has been reaped, its pid may be anyone's. */
	if (helper->pid > 0 &&
	    waitid(P_PID, helper->pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0)
		kill(helper->pid, SIGKILL);
	helper->pid = 0;
}

void helper_stop(struct helper *helper)
{
	helper_kill(helper);
	fd_release(&helper->socket);
}
