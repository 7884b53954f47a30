/* Asks dpkg and apt which package has the symbols that were stripped from an installed file. */
#pragma once

/*
 * Returns words for a person, such as "coreutils-dbgsym=9.1-1, from ...". Returns NULL unless this
 * host has that very build at @path, from a package. The caller frees it.
 */
char *debian_debug_package(const char *path, const char *build_id);
