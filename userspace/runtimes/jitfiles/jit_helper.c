#include "runtimes/jitfiles/jit_helper.h"

int jit_helper_connect(void)
{
	struct helper_message message;

	if (helper_receive(HELPER_SOCKET, (struct helper_inbox){ .most_fds = 1 }, &message) !=
		    HELPER_RECEIVED ||
	    !helper_message_is(&message, JIT_CONNECT, 0, 1))
		_Exit(EXIT_FAILURE);
	return message.fds[0];
}

void jit_helper_send(int socket, enum jit_message_kind kind, struct jit_header header,
		     struct cursor body)
{
	const struct helper_message message = { .kind = kind,
						.bytes = HELPER_BYTES(header),
						.tail = body };

	if (!helper_send(socket, &message))
		_Exit(EXIT_SUCCESS);
}
