#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/records.h"

/* Whether the @size bytes at @record are a whole path record. */
bool path_record_is_whole(const struct path_record *record, size_t size);
/* The path from the root of the mount namespace, or of the cgroups. The caller frees it. */
char *path_record_full(const struct path_record *record);
/* The path as the process itself would write it, which differs under chroot. Likewise. */
char *path_record_inner(const struct path_record *record);
