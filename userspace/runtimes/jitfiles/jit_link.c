#include "runtimes/jitfiles/jit_link.h"

#include <errno.h>
#include <sys/socket.h>

#include "runtimes/jitfiles/jit_helper.h"

static struct error *start_helper(const struct helper_job *job, int pipeline, struct helper *out)
{
	const struct helper_message message = { .kind = JIT_CONNECT,
						.fd_count = 1,
						.fds = { pipeline } };
	struct error *err = helper_start(job, out);

	if (!err && !helper_send(out->socket, &message)) {
		err = error_os(errno, "writing to a helper");
		helper_stop(out);
	}
	return err;
}

struct error *jit_link_start(struct jit_link *link)
{
	AUTO(fd_release) int fetcher_end = -1;
	AUTO(fd_release) int parser_end = -1;
	struct error *err = helper_connect(&fetcher_end, &parser_end);

	if (err)
		return err;
	/* The parser must have no way to talk to the helper that has privilege. */
	if (shutdown(parser_end, SHUT_WR))
		return error_os(errno, "connecting the helpers");
	err = start_helper(&jit_fetcher_job, fetcher_end, &link->fetcher);
	if (err)
		return err;
	err = start_helper(&jit_parser_job, parser_end, &link->parser);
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
	const struct helper_message message = { .kind = JIT_REQUEST,
						.bytes = HELPER_BYTES(*request) };

	return helper_send(link->fetcher.socket, &message);
}

enum helper_receipt jit_link_receive(struct jit_link *link, struct jit_reply *out)
{
	struct helper_message message;
	enum helper_receipt receipt =
		helper_receive(link->parser.socket, HELPER_INBOX(link->message), &message);
	struct jit_header *header = &out->header;

	if (receipt != HELPER_RECEIVED)
		return receipt;
	out->kind = message.kind;
	out->events = message.bytes;
	if (message.kind < JIT_RESTART || message.kind > JIT_DONE ||
	    !cursor_read(&out->events, header, sizeof(*header)) || header->slot >= JIT_SLOTS ||
	    header->format >= CODE_FORMATS)
		return HELPER_BROKEN;
	if (message.kind == JIT_DONE &&
	    (!cursor_read(&out->events, &out->outcome, sizeof(out->outcome)) ||
	     out->outcome.flags >= 2 * JIT_FORGOTTEN ||
	     out->outcome.bytes_read > CODE_FORMATS * JIT_READ_LIMIT))
		return HELPER_BROKEN;
	return HELPER_RECEIVED;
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
