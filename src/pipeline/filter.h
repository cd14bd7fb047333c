/* Which samples a command looks at. Immutable once created. */
#pragma once

#include "pipeline/resolver.h"

/* Lists as the user typed them; NULL selects everything. */
struct filter_options {
	const char *pids, *tids, *comms, *dsos, *symbols, *cpus, *time;
	unsigned int address_range; /* how many bytes an address among the symbols stands for */
	bool relative_time;	    /* `time` counts from the first sample */
};

struct filter;

/* Gives NULL if the options select everything. */
MUST_CHECK struct error *filter_create(const struct filter_options *options,
				       struct recording *recording, struct filter **filter);
void filter_destroy(struct filter *filter);

/* For a sample, it notes in the resolver's tally which of the options passed or refused it. */
bool filter_accepts(const struct filter *filter, struct resolver *resolver, const struct item *item,
		    const struct sample *sample);

/* How much of a time from `start` on is all accepted or all refused. `filter` may be NULL. */
u64 filter_cut_time(const struct filter *filter, u64 start, u64 length);

/* The only part that applies to other records too. `filter` may be NULL. */
bool filter_accepts_cpu(const struct filter *filter, u32 cpu);
