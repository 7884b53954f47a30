/* What a helper may still do while it parses. */
#include "sandbox/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/memory.h"

enum {
	NOBODY = 65534
};

static const int allowed_calls[] = {
	SCMP_SYS(brk),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(clock_nanosleep),
	SCMP_SYS(close),
	SCMP_SYS(epoll_create1),
	SCMP_SYS(epoll_ctl),
	SCMP_SYS(epoll_wait),
	SCMP_SYS(exit),
	SCMP_SYS(exit_group),
	SCMP_SYS(fstat),
	SCMP_SYS(fstatfs),
	SCMP_SYS(futex),
	SCMP_SYS(getdents64),
	SCMP_SYS(getrandom),
	SCMP_SYS(lseek),
	SCMP_SYS(madvise),
	SCMP_SYS(mmap),
	SCMP_SYS(mremap),
	SCMP_SYS(munmap),
	SCMP_SYS(newfstatat),
	SCMP_SYS(openat2),
	SCMP_SYS(poll),
	SCMP_SYS(ppoll),
	SCMP_SYS(pread64),
	SCMP_SYS(read),
	SCMP_SYS(readlinkat),
	SCMP_SYS(recvfrom),
	SCMP_SYS(recvmsg),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(rt_sigreturn),
	SCMP_SYS(sendmsg),
	SCMP_SYS(sendto),
	SCMP_SYS(statx),
	SCMP_SYS(sysinfo),
	SCMP_SYS(write),
};

static struct error *drop_privilege(void)
{
	/* Without CAP_SETUID the agent is not root, or is a root that was already cut down. */
	if (geteuid() == 0 && setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM && errno != EINVAL)
		return error_os(errno, "leaving root");

	cap_t none = cap_init();
	int failed = cap_set_proc(none);

	cap_free(none);
	/* A change of user clears the signal, so it is set here. */
	if (failed || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL))
		return error_os(errno, "dropping capabilities");
	return NULL;
}

/* A filter cannot see openat2's flags. Landlock can, on kernels that have it switched on. */
static struct error *forbid_writing(void)
{
	const struct landlock_ruleset_attr writing = {
		LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG,
	};
	AUTO(fd_release)
	int rules = (int)syscall(SYS_landlock_create_ruleset, &writing, sizeof(writing), 0);

	if (rules >= 0 && syscall(SYS_landlock_restrict_self, rules, 0))
		return error_os(errno, "forbidding writes");
	return NULL;
}

static struct error *filter_calls(void)
{
	static const int fcntl_commands[] = { F_GETFD, F_GETFL, F_DUPFD_CLOEXEC };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < COUNT_OF(allowed_calls); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	for (size_t i = 0; !result && i < COUNT_OF(fcntl_commands); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
					  SCMP_A1(SCMP_CMP_EQ, fcntl_commands[i]));
	if (!result)
		result = seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
			SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
	if (!result)
		result = seccomp_load(filter);
	seccomp_release(filter);
	return result ? error_os(-result, "filtering system calls") : NULL;
}

static void lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (value && getrlimit(resource, &limit) == 0 && value < limit.rlim_max)
		setrlimit(resource, &(struct rlimit){ value, value });
}

struct error *helper_confine(struct helper_limits limits)
{
	/* Unlike the address space, this leaves out files that are mapped only to be read. */
	lower_limit(RLIMIT_DATA, limits.memory_bytes);
	lower_limit(RLIMIT_FSIZE, limits.output_bytes);
	lower_limit(RLIMIT_CPU, limits.cpu_seconds);

	struct error *err = drop_privilege();

	if (!err)
		err = forbid_writing();
	return err ? err : filter_calls();
}
