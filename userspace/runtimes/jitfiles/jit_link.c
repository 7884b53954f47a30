#include "runtimes/jitfiles/jit_link.h"

#include <errno.h>
#include <sys/socket.h>

static bool send_to(const struct helper *helper, const void *message, size_t size)
{
	return send(helper->socket, message, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

static struct error *start_helper(uint32_t role, int pipeline, struct helper *out)
{
	struct error *err = helper_start("jit", pipeline, out);

	if (!err && !send_to(out, &role, sizeof(role))) {
		err = error_os(errno, "writing to a helper");
		helper_stop(out);
	}
	return err;
}

struct error *jit_link_start(struct jit_link *link)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "connecting the helpers");

	AUTO(fd_release) int fetcher_end = ends[0];
	AUTO(fd_release) int parser_end = ends[1];

	/* The parser must have no way to talk to the helper that has privilege. */
	if (shutdown(parser_end, SHUT_WR))
		return error_os(errno, "connecting the helpers");

	struct error *err = start_helper(JIT_FETCHER, fetcher_end, &link->fetcher);

	if (err)
		return err;
	err = start_helper(JIT_PARSER, parser_end, &link->parser);
	if (err)
		helper_stop(&link->fetcher);
	link->is_running = !err;
	return err;
}

void jit_link_stop(struct jit_link *link)
{
	if (!link->is_running)
		return;
	helper_stop(&link->fetcher);
	helper_stop(&link->parser);
	link->is_running = false;
}

bool jit_link_send(struct jit_link *link, const struct jit_request *request)
{
	return send_to(&link->fetcher, request, sizeof(*request));
}

enum jit_receipt jit_link_receive(struct jit_link *link, struct jit_reply *out)
{
	ssize_t size =
		recv(link->parser.socket, link->message, sizeof(link->message), MSG_DONTWAIT);
	struct jit_header *header = &out->header;

	if (size < 0)
		return errno == EAGAIN || errno == EINTR ? JIT_NOTHING : JIT_BROKEN;
	out->events = cursor_over(link->message, size);
	if (!cursor_read(&out->events, header, sizeof(*header)) || header->slot >= JIT_SLOTS ||
	    header->kind > JIT_DONE || header->format >= CODE_FORMATS)
		return JIT_BROKEN;
	if (header->kind == JIT_DONE &&
	    !cursor_read(&out->events, &out->outcome, sizeof(out->outcome)))
		return JIT_BROKEN;
	return JIT_RECEIVED;
}

bool jit_link_next_event(struct cursor *events, struct code_event *out)
{
	struct jit_event fixed;

	if (!cursor_read(events, &fixed, sizeof(fixed)))
		return false;
	*out = (struct code_event){ .kind = fixed.is_move ? CODE_MOVE : CODE_LOAD,
				    .address = fixed.address,
				    .size = fixed.size,
				    .old_address = fixed.old_address,
				    .time_ns = fixed.time_ns };
	return fixed.size && fixed.size <= UINT64_MAX - fixed.address && fixed.time_ns >= 0 &&
	       cursor_string(events, &out->name) && strlen(out->name) < CODE_NAME_LIMIT &&
	       fixed.lines_size <= CODE_LINES_LIMIT &&
	       cursor_slice(events, fixed.lines_size, &out->lines);
}
