/* Encodes samples as gzipped pprof, with only the dictionary entries that they use. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"
#include "profile/sample.h"

struct pprof_header {
	const struct stream *stream; /* For its event and period. */
	int64_t time_ns;             /* The start, since the Unix epoch. */
	int64_t duration_ns;
	const char *comment; /* May be NULL. */
};

struct pprof;

/* @profile must outlive the encoder, which adds the names of unnamed functions to its strings. */
struct pprof *pprof_create(struct profile *profile);
void pprof_destroy(struct pprof *pprof);
DEFINE_RELEASE(pprof, pprof_destroy)

/* Readers title a profile by its first image. Call this before any sample; @path is a string. */
void pprof_set_program(struct pprof *pprof, uint32_t path);
/*
 * Its labels are comm, thread, exe, host, pid and tid, where its thread has them, and the thread's
 * own. Its time and CPU are left out, so add up like samples first.
 */
void pprof_add(struct pprof *pprof, const struct sample *sample);
/* The bytes so far, before compression. */
size_t pprof_size(const struct pprof *pprof);
/* Appends the file to @out. Call it once, last. Fails past the format's limit of 2 GiB. */
struct error *pprof_finish(struct pprof *pprof, const struct pprof_header *header,
			   struct buffer *out);
