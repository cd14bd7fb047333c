/*
 * This folder decodes a recording's AUX data, the traces that the hardware wrote, into samples that
 * join its other records. The rest of the pipeline cannot tell them from recorded ones.
 *
 * A decoder needs the code of a moment that it learns only as it goes. So a first pass gathers
 * where the data lies (fragments.h) and what was mapped when (history.h). Each CPU's or thread's
 * data is then a queue, and the queues are decoded side by side (decoding.h).
 *
 * The formats have a folder each: coresight/, intel/ and spe/. Their decoders report to a flow
 * (flow.h), which keeps the time, the thread and the code for them, and turns out steps (step.h) in
 * one form for all. merge.h puts the queues' steps and the file's records in order, and
 * synthesizer.h makes of them the samples that were asked for (request.h).
 */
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
