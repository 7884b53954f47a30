/* The helpers' side of jit_protocol.h. */
#pragma once

#include "base/cursor.h"
#include "runtimes/jitfiles/jit_protocol.h"

/* The job "jit". Returns the exit status. */
int jit_helper_main(void);

/* Each returns when its input closes, or on an error. */
struct error *jit_fetcher_run(void);
struct error *jit_parser_run(void);

/* Waits for room. Ends the helper if the other side has gone. */
void jit_helper_send(int socket, struct jit_header header, struct cursor body);
/* Waits for a message, and returns its size: 0 if the other side has gone. */
size_t jit_helper_receive(int socket, void *message, size_t size);
