/* Scope guards: AUTO(fd_release) int fd = open(...); */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release)))

/* Defines NAME_release for a `struct NAME *` whose destructor accepts NULL. */
#define DEFINE_RELEASE(name, destructor)                         \
	static inline void name##_release(struct name **pointer) \
	{                                                        \
		destructor(*pointer);                            \
	}

/* Moves a pointer out of its guard. */
#define TAKE(pointer)                                  \
	({                                             \
		__typeof__(pointer) taken = (pointer); \
		(pointer) = NULL;                      \
		taken;                                 \
	})

static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void fd_release(int *fd)
{
	if (*fd >= 0)
		close(fd_take(fd));
}

static inline void memory_release(void *pointer)
{
	free(*(void **)pointer);
}

static inline void file_release(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void directory_release(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}
