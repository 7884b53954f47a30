/* Applies a query's late names and filter to the samples of one segment. */
#pragma once

#include "query/query.h"

/* What sieve_test() says of a sample. Zero means that it is not selected. */
enum {
	SIEVE_KEPT = 1,
	SIEVE_TRUNCATED = 2,
	SIEVE_UNNAMED = 4,
};

struct sieve;

struct sieve *sieve_create(const struct query *query, struct profile *profile);
void sieve_destroy(struct sieve *sieve);

/* May change the stack of @sample to one with late names, which it adds to the profile. */
unsigned sieve_test(struct sieve *sieve, struct sample *sample);
