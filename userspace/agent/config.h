/* The agent's settings. Each has one name, as a flag and as a key of the configuration file. */
#pragma once

#include <argp.h>

#include "sampler/settings.h"
#include "store/writer.h"

/* A setting as one source gave it. */
struct given_setting {
	int key;
	char *value;
};

struct config {
	char *store;
	int64_t flush_ms;
	int64_t duration_ms; /* 0 to record until stopped. */
	struct store_limits limits;
	struct capture_settings capture;
	ARRAY(struct given_setting) given; /* By the source that is being read. */
	string_list overridden;            /* A note for each value that has no effect. */
};

/* The settings as flags. Each key is one that config_set() takes. */
extern const struct argp_option config_options[];

/* A recording made by hand removes nothing from its store unless told to; a service does. */
void config_init(struct config *config, bool is_service);
void config_release(struct config *config);
/* The row of config_options that has @key, or NULL. */
const struct argp_option *config_option(int key);
/* Ends the file, or the flags. What is set next replaces their values without a note. */
void config_end_source(struct config *config);
/* @value is NULL for a flag that takes none. A bad value is a usage error. */
struct error *config_set(struct config *config, int key, const char *value);
/* Once all is set: refuses the settings that do not go with the event. */
struct error *config_check_event(struct config *config);
/* An error names the line and the key. */
struct error *config_read_file(struct config *config, const char *path);
