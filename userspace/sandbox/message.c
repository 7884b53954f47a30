#include "sandbox/message.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/memory.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(HELPER_MOST_FDS * sizeof(int))];
};

struct error *helper_connect(int *one, int *other)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_os(errno, "making a socket for a helper");
	*one = pair[0];
	*other = pair[1];
	return NULL;
}

bool helper_send(int socket, const struct helper_message *message)
{
	struct iovec parts[] = {
		{ .iov_base = (void *)&message->kind, .iov_len = sizeof(message->kind) },
		{ .iov_base = (void *)message->bytes.at, .iov_len = message->bytes.left },
		{ .iov_base = (void *)message->tail.at, .iov_len = message->tail.left },
	};

	/* The sandbox forbids sendmsg(), so that a confined helper can pass no descriptor. */
	if (!message->fd_count)
		return TEMP_FAILURE_RETRY(writev(socket, parts, COUNT_OF(parts))) >= 0;

	size_t fd_bytes = message->fd_count * sizeof(int);
	union control control = { .bytes = { 0 } };
	const struct msghdr packet = { .msg_iov = parts,
				       .msg_iovlen = COUNT_OF(parts),
				       .msg_control = &control,
				       .msg_controllen = CMSG_SPACE(fd_bytes) };

	control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(fd_bytes),
					   .cmsg_level = SOL_SOCKET,
					   .cmsg_type = SCM_RIGHTS };
	memcpy(control.bytes + CMSG_LEN(0), message->fds, fd_bytes);
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) >= 0;
}

enum helper_receipt helper_receive(int socket, struct helper_inbox inbox,
				   struct helper_message *out)
{
	struct helper_message message = { 0 };
	struct iovec parts[] = {
		{ .iov_base = &message.kind, .iov_len = sizeof(message.kind) },
		{ .iov_base = inbox.bytes, .iov_len = inbox.capacity },
	};
	union control control;
	/* The kernel drops the descriptors for which there is no room, and says MSG_CTRUNC. */
	struct msghdr packet = { .msg_iov = parts,
				 .msg_iovlen = COUNT_OF(parts),
				 .msg_control = &control,
				 .msg_controllen = CMSG_LEN(inbox.most_fds * sizeof(int)) };
	ssize_t size;

	/* A peer that exits with messages unread causes one ECONNRESET, ahead of its last ones. */
	do
		size = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size < 0)
		return errno == EAGAIN ? HELPER_NOTHING_YET : HELPER_GONE;
	if (packet.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
		message.fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(message.fds, control.bytes + CMSG_LEN(0), message.fd_count * sizeof(int));
	}
	if ((size_t)size < sizeof(message.kind) || packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
		helper_message_release(&message);
		return size ? HELPER_BROKEN : HELPER_GONE;
	}
	if (message.kind == HELPER_KIND_UNCONFINED) {
		helper_message_release(&message);
		return HELPER_UNCONFINED;
	}
	message.bytes = cursor_over(inbox.bytes, size - sizeof(message.kind));
	*out = message;
	return HELPER_RECEIVED;
}

bool helper_message_is(const struct helper_message *message, uint32_t kind, size_t size,
		       size_t fd_count)
{
	return message->kind == kind && message->bytes.left == size &&
	       message->fd_count == fd_count;
}

void helper_message_release(struct helper_message *message)
{
	while (message->fd_count)
		fd_release(&message->fds[--message->fd_count]);
}
