#include "sandbox/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"

/* A helper's arguments are this flag, the name of its job, and the user that it is to be. */
#define HELPER_FLAG "--helper"

enum {
	NOBODY = 65534,
};

static struct stat avoided;

void helper_avoid_owner(const char *path)
{
	if (stat(path, &avoided))
		avoided = (struct stat){ 0 };
}

/* Debian and systemd assign none of the ids just below nobody's. */
uid_t helper_user(void)
{
	uid_t id = NOBODY;

	while (id == geteuid() || id == getegid() || id == avoided.st_uid || id == avoided.st_gid)
		id--;
	return id;
}

static int spawn(const char *job, int socket, pid_t *pid)
{
	AUTO(memory_release) char *user = string_format("%u", helper_user());
	char *const argv[] = { "stacklogd", HELPER_FLAG, (char *)job, user, NULL };
	char *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, HELPER_SOCKET);
	/* A helper that is stuck for good must not hold our caller's pipes open. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions, HELPER_SOCKET + 1);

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

struct error *helper_start(const struct helper_job *job, struct helper *out)
{
	AUTO(fd_release) int ours = -1;
	AUTO(fd_release) int theirs = -1;
	struct error *err = helper_connect(&ours, &theirs);
	if (err)
		return err;

	pid_t pid;
	int number = spawn(job->name, theirs, &pid);

	if (number)
		return error_os(number, "starting a helper");
	fcntl(ours, F_SETFL, O_NONBLOCK);
	*out = (struct helper){ .pid = pid, .socket = fd_take(&ours) };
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

static struct error *cut_down(const struct helper_job *job, uid_t user)
{
	if (job->rights == HELPER_PRIVILEGED)
		return NULL;
	return job->rights == HELPER_OPENS_PUBLIC_FILES ? sandbox_drop_privilege(user)
							: sandbox_confine(user, job->limits);
}

static int run_job(const struct helper_job *job, uid_t user)
{
	AUTO(memory_release) char *name = string_format("stacklogd-%s", job->name);

	prctl(PR_SET_NAME, name);
	if (job->prepare && !job->prepare())
		return EXIT_FAILURE;
	if (error_report(cut_down(job, user))) {
		helper_send(HELPER_SOCKET,
			    &(struct helper_message){ .kind = HELPER_KIND_UNCONFINED });
		return EXIT_FAILURE;
	}
	return job->run();
}

void helper_dispatch(int argc, char **argv, const struct helper_job *const *jobs, size_t count)
{
	if (argc != 4 || strcmp(argv[1], HELPER_FLAG) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		if (strcmp(jobs[i]->name, argv[2]) == 0)
			_Exit(run_job(jobs[i], strtoul(argv[3], NULL, 10)));
	}
	_Exit(EXIT_USAGE);
}
