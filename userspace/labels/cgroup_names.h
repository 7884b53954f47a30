/* What systemd, container engines and Kubernetes write into a cgroup's path. */
#pragma once

#include <limits.h>

/* Each is empty if the path does not tell. Where cgroups nest, the innermost wins. */
struct cgroup_names {
	char unit[NAME_MAX + 1];
	char container[65];
	char pod[37];
};

void cgroup_names_parse(const char *path, struct cgroup_names *out);
