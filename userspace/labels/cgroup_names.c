#include "labels/cgroup_names.h"

#include <regex.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/scope.h"

enum name {
	UNIT,
	CONTAINER,
	POD,
	NAMES
};

/* Each matches one component, and its second group is the name. */
static const char *const patterns[NAMES] = {
	[UNIT] = "^()(.+\\.(service|scope|socket|mount|swap))$",
	/* Not crio-conmon- or libpod-conmon-: those hold a container's monitor. */
	[CONTAINER] = ("^(|docker-|cri-containerd-|nerdctl-|crio-|libpod-|libpod-payload-|.*:)"
		       "([0-9a-f]{64})(\\.scope)?$"),
	[POD] = "(^|-)pod([0-9a-f_-]{32,36})(\\.slice|$)",
};

static void match(enum name name, const char *component, char *out, size_t size)
{
	static regex_t compiled[NAMES];
	regmatch_t groups[3];

	if (!compiled[name].re_nsub && regcomp(&compiled[name], patterns[name], REG_EXTENDED))
		return;
	if (regexec(&compiled[name], component, COUNT_OF(groups), groups, 0) == 0)
		snprintf(out, size, "%.*s", groups[2].rm_eo - groups[2].rm_so,
			 component + groups[2].rm_so);
}

void cgroup_names_parse(const char *path, struct cgroup_names *out)
{
	AUTO(memory_release) char *copy = string_copy(path);

	*out = (struct cgroup_names){ 0 };
	for (char *rest = copy, *component; (component = strsep(&rest, "/"));) {
		match(UNIT, component, out->unit, sizeof(out->unit));
		match(CONTAINER, component, out->container, sizeof(out->container));
		match(POD, component, out->pod, sizeof(out->pod));
	}
	/* A dash means nesting in a slice's name, so systemd's driver writes underscores. */
	for (char *underscore; (underscore = strchr(out->pod, '_'));)
		*underscore = '-';
}
