/*
 * Sends a helper a request together with a process's memory. To open that waits for any exec that
 * the process is in, which a file system can stall for good, so a thread of its own does it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct process_address {
	uint32_t pid;
	uint32_t tid;      /* A thread that was running: the main one may have exited. */
	uint64_t entry_sp; /* Differs after an exec, and in another process with the same pid. */
};

/*
 * Takes the bytes of @request. It goes without the memory if @process is NULL or has gone. Returns
 * false if it will not be sent at all.
 */
bool memory_request_send(int socket, uint32_t kind, struct buffer *request,
			 const struct process_address *process);
