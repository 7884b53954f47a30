#include "sandbox/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "sandbox/message.h"

/* None of these takes a path, makes a descriptor, or acts on another process. */
static const int allowed_calls[] = {
	SCMP_SYS(brk),     SCMP_SYS(clock_gettime), SCMP_SYS(close),   SCMP_SYS(exit_group),
	SCMP_SYS(fstat),   SCMP_SYS(getrandom),     SCMP_SYS(mmap),    SCMP_SYS(mremap),
	SCMP_SYS(munmap),  SCMP_SYS(pread64),       SCMP_SYS(recvmsg), SCMP_SYS(restart_syscall),
	SCMP_SYS(sysinfo), SCMP_SYS(write),         SCMP_SYS(writev),
};

/*
 * Before 2.39, glibc's fstat() calls newfstatat() with an empty path, and a filter cannot tell that
 * from any other path. This takes its place, for libelf too.
 */
int fstat(int fd, struct stat *buf)
{
	return (int)syscall(SYS_fstat, fd, buf);
}

bool sandbox_can_change_user(void)
{
	static const cap_value_t needed[] = { CAP_SETUID, CAP_SETGID, CAP_KILL };
	cap_t held = cap_get_proc();
	cap_flag_value_t value = held ? CAP_SET : CAP_CLEAR;

	for (size_t i = 0; value == CAP_SET && i < COUNT_OF(needed); i++)
		cap_get_flag(held, needed[i], CAP_EFFECTIVE, &value);
	cap_free(held);
	return value == CAP_SET;
}

struct error *sandbox_drop_privilege(uid_t id)
{
	if (sandbox_can_change_user() &&
	    (setgroups(0, NULL) || setresgid(id, id, id) || setresuid(id, id, id)))
		return error_os(errno, "changing to user %u", id);

	cap_t none = cap_init();
	int failed = cap_set_proc(none);

	cap_free(none);
	/* A change of user clears the signal, so it is set here. */
	if (failed || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL))
		return error_os(errno, "dropping capabilities");
	return NULL;
}

static struct error *filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) : -ENOMEM;

	for (size_t i = 0; !result && i < COUNT_OF(allowed_calls); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	/* libelf asks whether its descriptor is open. */
	if (!result)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
					  SCMP_A1(SCMP_CMP_EQ, F_GETFD));
	/* Without capabilities, a process can only lower its own hard limits. */
	if (!result)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 2,
					  SCMP_A0(SCMP_CMP_EQ, 0),
					  SCMP_A1(SCMP_CMP_EQ, RLIMIT_FSIZE));
	if (!result)
		result = seccomp_load(filter);
	seccomp_release(filter);
	return result ? error_os(-result, "installing a seccomp filter") : NULL;
}

static void lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (value && getrlimit(resource, &limit) == 0 && value < limit.rlim_max)
		setrlimit(resource, &(struct rlimit){ .rlim_cur = value, .rlim_max = value });
}

struct error *sandbox_confine(uid_t id, struct sandbox_limits limits)
{
	/* Unlike the address space, this leaves out files that are mapped only to be read. */
	lower_limit(RLIMIT_DATA, limits.memory_bytes);
	lower_limit(RLIMIT_CPU, limits.cpu_seconds);
	return sandbox_drop_privilege(id) ?: filter_calls();
}

void sandbox_limit_output(size_t bytes)
{
	lower_limit(RLIMIT_FSIZE, bytes);
}

/* The child sends the text of its error, or an empty message. */
struct error *sandbox_try(uid_t id)
{
	AUTO(fd_release) int ours = -1;
	AUTO(fd_release) int theirs = -1;
	struct error *err = helper_connect(&ours, &theirs);
	if (err)
		return err;

	pid_t pid = fork();

	if (pid < 0)
		return error_os(errno, "starting a helper");
	if (!pid) {
		err = sandbox_confine(id, (struct sandbox_limits){ 0 });

		const char *text = err ? error_message(err) : "";

		helper_send(theirs,
			    &(struct helper_message){ .bytes = cursor_over(text, strlen(text)) });
		_Exit(EXIT_SUCCESS);
	}
	fd_release(&theirs);

	char text[256];
	struct helper_message message;
	enum helper_receipt receipt = helper_receive(ours, HELPER_INBOX(text), &message);

	waitpid(pid, NULL, 0);
	if (receipt != HELPER_RECEIVED)
		return error_new("a helper was killed as it confined itself");
	return message.bytes.left ? error_new("%.*s", (int)message.bytes.left, text) : NULL;
}
