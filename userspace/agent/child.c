#include "agent/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128
};

static _Noreturn void wait_and_run(int gate, char **command)
{
	char go;

	if (read(gate, &go, 1) != 1)
		_Exit(EXIT_FAILURE);
	execvp(command[0], command);

	int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;

	error_report(error_os(errno, "running %s", command[0]));
	_Exit(status);
}

struct error *child_prepare(char **command, struct child *out)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return error_os(errno, "preparing to run %s", command[0]);

	AUTO(fd_release) int ours = pair[0];
	AUTO(fd_release) int theirs = pair[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_os(errno, "preparing to run %s", command[0]);
	if (!pid) {
		fd_release(&ours);
		wait_and_run(theirs, command);
	}
	*out = (struct child){ pid, fd_take(&ours) };
	return NULL;
}

void child_run(struct child *child)
{
	if (child->pid)
		send(child->gate, "", 1, MSG_NOSIGNAL);
	fd_release(&child->gate);
}

void child_exited(struct child *child, int wait_status)
{
	child->pid = 0;
	child->status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
					       : STATUS_SIGNALLED + WTERMSIG(wait_status);
}
