/* The agent's end of jit_protocol.h: starts the helpers, and checks all that comes from them. */
#pragma once

#include "runtimes/jitfiles/code_reader.h"
#include "runtimes/jitfiles/jit_protocol.h"
#include "sandbox/helper.h"

struct jit_link {
	bool is_running;
	struct helper fetcher, parser;
	uint8_t message[JIT_MESSAGE_LIMIT];
};

/* Its slot, kind and format are in range. */
struct jit_reply {
	enum jit_message_kind kind;
	struct jit_header header;
	struct jit_outcome outcome; /* Of JIT_DONE. */
	struct cursor events;       /* Of JIT_DATA. They hold until the next reply. */
};

/* Replies make link->parser.socket readable. */
struct error *jit_link_start(struct jit_link *link);
void jit_link_stop(struct jit_link *link);
/* False if there is no room now. */
bool jit_link_send(struct jit_link *link, const struct jit_request *request);
enum helper_receipt jit_link_receive(struct jit_link *link, struct jit_reply *out);
/* Takes the next of a reply's events. False at their end, or at one that is not valid. */
bool jit_link_next_event(struct cursor *events, struct code_event *out);
