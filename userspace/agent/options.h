/* The command lines of stacklogd and of `stacklog record`, which runs it. */
#pragma once

#include "agent/config.h"

/* Given this as its first argument, the agent takes the rest as those of `stacklog record`. */
#define AGENT_RECORD_FLAG "--record"

struct flag {
	int key;
	const char *value;
};

/* It points into argv. */
struct options {
	bool is_service;
	const char *config_path; /* NULL for the default, which need not exist. */
	ARRAY(struct flag) flags;
	int64_t reload_pid; /* The agent that is to reload, in place of recording; or 0. */
	char **command;     /* NULL if there is none. */
};

extern const struct argp agent_argp, record_argp;

/* Exits on wrong usage, and after --help. */
void options_parse(int argc, char **argv, bool is_service, struct options *out);
void options_release(struct options *options);
/* The defaults, then a service's file, then the flags. The caller releases @out in any case. */
struct error *options_configure(const struct options *options, struct config *out);
