/* Real helpers, which try what the sandbox forbids, and the messages that they can be sent. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/capability.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "base/memory.h"
#include "sandbox/helper.h"

struct call {
	long number;
	long arguments[4];
};

enum {
	PATH = -1000, /* Among the arguments, these stand for pointers in the helper. */
	MEMORY,
};

/* Makes each system call that it is sent, and answers with the errno as its kind. */
static int make_calls(void)
{
	static char memory[1024];
	struct helper_message message;
	struct call call;

	while (helper_receive(HELPER_SOCKET, HELPER_INBOX(call), &message) == HELPER_RECEIVED) {
		long *given = call.arguments;

		for (size_t i = 0; i < COUNT_OF(call.arguments); i++) {
			if (given[i] == PATH || given[i] == MEMORY)
				given[i] = (long)(given[i] == PATH ? "/dev/null" : memory);
		}
		errno = 0;
		syscall(call.number, given[0], given[1], given[2], given[3]);
		helper_send(HELPER_SOCKET, &(struct helper_message){ .kind = errno });
	}
	return EXIT_SUCCESS;
}

static const struct helper_job confined_job = { .name = "confined", .run = make_calls };
static const struct helper_job free_job = { .name = "free",
					    .rights = HELPER_PRIVILEGED,
					    .run = make_calls };

static uint32_t errno_of(struct helper *helper, struct call call)
{
	struct helper_message answer;

	assert_true(helper_send(helper->socket,
				&(struct helper_message){ .bytes = HELPER_BYTES(call) }));
	assert_int_equal(poll(&(struct pollfd){ .fd = helper->socket, .events = POLLIN }, 1, 60000),
			 1);
	assert_int_equal(helper_receive(helper->socket, (struct helper_inbox){ 0 }, &answer),
			 HELPER_RECEIVED);
	return answer.kind;
}

/* Each is harmless, and a helper that is not confined shows that only the sandbox refuses it. */
static void a_confined_helper_can_name_no_file_and_reach_no_process(void **state)
{
	const struct call calls[] = {
		{ SYS_openat, { AT_FDCWD, PATH, O_RDONLY } },
		{ SYS_openat, { AT_FDCWD, PATH, O_PATH } },
		{ SYS_openat2, { AT_FDCWD, PATH, MEMORY, sizeof(struct open_how) } },
		{ SYS_newfstatat, { AT_FDCWD, PATH, MEMORY, AT_EMPTY_PATH } },
		{ SYS_readlinkat, { AT_FDCWD, PATH, MEMORY, 1 } },
		{ SYS_execve, { PATH } },
		{ SYS_memfd_create, { PATH } },
		{ SYS_socket, { AF_UNIX, SOCK_STREAM } },
		{ SYS_sendmsg, { HELPER_SOCKET } },
		{ SYS_fcntl, { HELPER_SOCKET, F_SETOWN, 0 } },
		{ SYS_kill, { getpid(), 0 } },
		{ SYS_prlimit64, { getpid(), 0, 0, MEMORY } },
		{ SYS_pidfd_open, { getpid() } },
		{ SYS_clone3, { 0 } },
	};
	AUTO(helper_stop) struct helper confined = { .socket = -1 };
	AUTO(helper_stop) struct helper unconfined = { .socket = -1 };

	assert_null(helper_start(&confined_job, &confined));
	assert_null(helper_start(&free_job, &unconfined));
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		assert_int_equal(errno_of(&confined, calls[i]), EPERM);
		assert_int_not_equal(errno_of(&unconfined, calls[i]), EPERM);
	}
	assert_int_equal(errno_of(&confined, (struct call){ SYS_fstat, { HELPER_SOCKET, MEMORY } }),
			 0);
}

/* This process cannot undo it, so it comes late. */
static void an_agent_that_may_not_signal_other_users_can_kill_its_helpers(void **state)
{
	AUTO(helper_stop) struct helper helper = { .socket = -1 };
	cap_t held = cap_get_proc();
	int status;

	assert_true(cap_drop_bound(CAP_KILL) == 0 || errno == EPERM);
	assert_false(cap_set_flag(held, CAP_EFFECTIVE, 1, &(cap_value_t){ CAP_KILL }, CAP_CLEAR) ||
		     cap_set_proc(held));
	cap_free(held);
	assert_null(helper_start(&confined_job, &helper));
	assert_int_equal(errno_of(&helper, (struct call){ SYS_getpid }), EPERM);

	pid_t pid = helper.pid;

	helper_stop(&helper);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSIGNALED(status));
}

/* This process cannot undo it, so it is the last test. Without root, the user is kept anyway. */
static void nor_can_it_without_landlock_and_a_change_of_user(void **state)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	assert_false(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS),
				      SCMP_SYS(landlock_create_ruleset), 0) ||
		     seccomp_load(filter));
	seccomp_release(filter);
	assert_true(cap_drop_bound(CAP_SETUID) == 0 || errno == EPERM);
	a_confined_helper_can_name_no_file_and_reach_no_process(state);
}

static void a_helper_inherits_no_descriptor(void **state)
{
	AUTO(fd_release) int null = open("/dev/null", O_RDONLY);
	AUTO(fd_release) int held = fcntl(null, F_DUPFD, 40);
	AUTO(helper_stop) struct helper helper = { .socket = -1 };

	assert_null(helper_start(&confined_job, &helper));
	for (int fd = HELPER_SOCKET + 1; fd <= held; fd++)
		assert_int_equal(errno_of(&helper, (struct call){ SYS_fcntl, { fd, F_GETFD } }),
				 EBADF);
}

static enum helper_receipt pass(struct helper_message sent, struct helper_inbox inbox,
				struct helper_message *out)
{
	AUTO(fd_release) int sender = -1;
	AUTO(fd_release) int receiver = -1;

	assert_null(helper_connect(&sender, &receiver));
	assert_true(helper_send(sender, &sent));
	/* Its last words count though it leaves a message unread. */
	assert_true(helper_send(receiver, &(struct helper_message){ 0 }));
	fd_release(&sender);
	return helper_receive(receiver, inbox, out);
}

static void a_message_arrives_whole_with_its_descriptors(void **state)
{
	static char tail[(128 << 10) - 4] = "tail", bytes[128 << 10];
	const struct helper_message sent = { .kind = 7,
					     .bytes = cursor_over("head", 4),
					     .tail = HELPER_BYTES(tail),
					     .fd_count = 2,
					     .fds = { STDOUT_FILENO, STDERR_FILENO } };
	const struct helper_inbox inbox = { .bytes = bytes,
					    .capacity = sizeof(bytes),
					    .most_fds = 2 };
	AUTO(helper_message_release) struct helper_message message = { 0 };

	assert_int_equal(pass(sent, inbox, &message), HELPER_RECEIVED);
	assert_true(helper_message_is(&message, 7, sizeof(bytes), 2));
	assert_string_equal(bytes, "headtail");
	assert_int_equal(fcntl(message.fds[1], F_GETFD), FD_CLOEXEC);
}

static int lowest_free_descriptor(void)
{
	AUTO(fd_release) int fd = dup(STDERR_FILENO);

	return fd;
}

static void a_message_that_does_not_fit_is_refused_and_leaves_nothing_open(void **state)
{
	const struct helper_message two_fds = { .fd_count = 2,
						.fds = { STDERR_FILENO, STDERR_FILENO } };
	int lowest = lowest_free_descriptor();
	struct helper_message message;
	uint64_t large = 0;
	uint32_t small;

	assert_int_equal(pass((struct helper_message){ .bytes = HELPER_BYTES(large) },
			      HELPER_INBOX(small), &message),
			 HELPER_BROKEN);
	for (size_t most = 0; most < 2; most++)
		assert_int_equal(pass(two_fds, (struct helper_inbox){ .most_fds = most }, &message),
				 HELPER_BROKEN);
	assert_int_equal(lowest_free_descriptor(), lowest);
}

int main(int argc, char **argv)
{
	static const struct helper_job *const jobs[] = { &confined_job, &free_job };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_confined_helper_can_name_no_file_and_reach_no_process),
		cmocka_unit_test(a_helper_inherits_no_descriptor),
		cmocka_unit_test(a_message_arrives_whole_with_its_descriptors),
		cmocka_unit_test(a_message_that_does_not_fit_is_refused_and_leaves_nothing_open),
		cmocka_unit_test(an_agent_that_may_not_signal_other_users_can_kill_its_helpers),
		cmocka_unit_test(nor_can_it_without_landlock_and_a_change_of_user),
	};

	helper_dispatch(argc, argv, jobs, COUNT_OF(jobs));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
