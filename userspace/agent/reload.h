/*
 * A reload whose outcome comes back, so that `systemctl reload` can fail. The request is a queued
 * SIGHUP, which tells the agent who asks. A plain SIGHUP reloads too, and gets no answer.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Waits for the answer. Fails unless @agent now records with its new settings. */
struct error *reload_request(pid_t agent);
void reload_answer(pid_t asker, bool has_reloaded);
