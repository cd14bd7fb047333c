/* A recording with its objects, and the runs of views over it. One thread drives a session. */
#pragma once

#include "formats/perfdata/reader.h"
#include "hwtrace/options.h"
#include "pipeline/filter.h"
#include "pipeline/tally.h"
#include "pipeline/view.h"

/* Strings are borrowed for the life of the session. */
struct session_options {
	struct recording_options recording;
	struct symbol_options symbols;
	struct filter_options filter;
	struct itrace_options itrace;
	enum read_order order;
	enum clock_kind clock;
	bool keep_deferred_apart; /* do not merge deferred call chains */
	unsigned int jobs;	  /* 0: one for each CPU */
	unsigned int batch_items; /* 0: the default */
};

struct session {
	struct session_options options;
	struct recording *recording;
	struct catalog *catalog;
	struct filter *filter;	 /* NULL if every sample passes */
	struct hwtrace *hwtrace; /* NULL unless a trace is decoded */
	struct clock clock;
	struct interner comms;
	struct tally tally; /* of the last run */
	bool prefetched;
};

/* After this, recording->events includes those that trace decoding will synthesize. */
MUST_CHECK struct error *session_open(const char *path, const struct session_options *options,
				      struct session **session);
void session_close(struct session *session);

static inline bool session_uses_clock(const struct session *session, const struct view *view)
{
	return session->clock.kind > CLOCK_NONE && !view->no_samples && !view->whole_samples &&
	       (view->adds_up || !session->clock.is_default);
}

/* Downloads what is missing and starts on the kernel's symbols. A run does this by itself. */
MUST_CHECK struct error *session_prepare_names(struct session *session);

/*
 * Replays the recording through a view; a seekable one can be run again. With ERROR_CORRUPT, the
 * view has still seen and merged every intact sample, so show its result before the error.
 */
MUST_CHECK struct error *session_run(struct session *session, struct view *view);
