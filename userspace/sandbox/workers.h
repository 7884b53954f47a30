/* For a helper that opens files: serves each request on a thread that may hang. */
#pragma once

#include "sandbox/message.h"

enum {
	WORKER_REQUEST_BYTES = 8192
};

/* Descriptors that it leaves in @request are closed for it. */
typedef void worker_function(struct helper_message *request);

/* Serves HELPER_SOCKET, and ends the process when the agent has gone. Returns only an error. */
struct error *workers_serve(worker_function *serve);
