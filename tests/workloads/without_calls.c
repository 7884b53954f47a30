/* Usage: PROGRAM CALL[,CALL...] COMMAND... Runs the command as if the kernel lacked those calls. */
#include <errno.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	for (char *call; (call = strsep(&argv[1], ","));) {
		if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS),
				     seccomp_syscall_resolve_name(call), 0))
			return EXIT_FAILURE;
	}
	if (seccomp_load(filter) == 0)
		execvp(argv[2], argv + 2);
	return EXIT_FAILURE;
}
