/* The helpers' side of jit_protocol.h. */
#pragma once

#include "runtimes/jitfiles/jit_protocol.h"
#include "sandbox/helper.h"

extern const struct helper_job jit_fetcher_job, jit_parser_job;

/* Waits for JIT_CONNECT and returns its socket. Ends the helper if anything else comes. */
int jit_helper_connect(void);
/* Waits for room. Ends the helper if the other side has gone. */
void jit_helper_send(int socket, enum jit_message_kind kind, struct jit_header header,
		     struct cursor body);
