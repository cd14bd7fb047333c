/* Decodes a recording's AUX data into samples that join its other records. */
#pragma once

#include "hwtrace/options.h"
#include "symbols/catalog.h"

struct hwtrace;

/* Adds the events to be synthesized to the recording. Gives NULL if there is nothing to decode. */
MUST_CHECK struct error *hwtrace_create(struct catalog *catalog,
					const struct itrace_options *options,
					struct hwtrace **hwtrace);
void hwtrace_destroy(struct hwtrace *hwtrace);

/* Replaces *source, which it takes over, by one that also yields the decoded samples. */
MUST_CHECK struct error *hwtrace_merge(struct hwtrace *hwtrace, unsigned int jobs,
				       struct record_source **source);
