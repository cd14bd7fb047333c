/* Which samples a command looks at. Immutable once created. */
#pragma once

#include "pipeline/resolver.h"

/* Lists as the user typed them; NULL selects everything. */
struct filter_options {
	const char *pids, *tids, *comms, *dsos, *symbols, *cpus, *time;
};

struct filter;

/* Gives NULL if the options select everything. */
MUST_CHECK struct error *filter_create(const struct filter_options *options,
				       struct recording *recording, struct filter **filter);
void filter_destroy(struct filter *filter);

bool filter_accepts(const struct filter *filter, struct resolver *resolver, const struct item *item,
		    const struct sample *sample);
