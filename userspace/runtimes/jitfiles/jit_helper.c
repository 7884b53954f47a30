#include "runtimes/jitfiles/jit_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "sandbox/helper.h"

void jit_helper_send(int socket, struct jit_header header, struct cursor body)
{
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body.at, body.left } };
	const struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };

	if (TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0)
		_Exit(EXIT_SUCCESS);
}

size_t jit_helper_receive(int socket, void *message, size_t size)
{
	ssize_t received = TEMP_FAILURE_RETRY(recv(socket, message, size, 0));

	return received < 0 ? 0 : received;
}

int jit_helper_main(void)
{
	uint32_t role;

	if (fcntl(HELPER_SOCKET, F_SETFL, 0))
		return error_report(error_os(errno, "starting a JIT helper"));
	if (jit_helper_receive(HELPER_SOCKET, &role, sizeof(role)) != sizeof(role))
		return EXIT_FAILURE;
	return error_report(role == JIT_FETCHER ? jit_fetcher_run() : jit_parser_run());
}
