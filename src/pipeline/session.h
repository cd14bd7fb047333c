/*
 * The pipeline turns a recording's records into named samples, on all cores, and hands them to a
 * view (view.h): the part that a command brings, which prints or counts them.
 *
 * A session is a recording together with its objects, which stay loaded from one run of a view to
 * the next. One thread drives it. A run goes through these steps:
 *
 *   sequencer.h  replays the records that change state, and fills batches (batch.h) with items
 *                (item.h), each of which has the scene of its moment. One worker at a time.
 *   driver.h     keeps the workers busy
 *   worker.h     parses and filters (filter.h) each item, and calls the view
 *   resolver.h   gives the view a sample's stack. It unwinds (unwinding/), and remembers each
 *                distinct address as a location (locator.h), or a whole function as one range
 *                (name_ranges.h).
 *   outbox.h     emits the text in the order of the batches
 *
 * Some samples depend on earlier ones, and the sequencer has a stage for each such case, which runs
 * only when needed: deferred.h for call chains that come later, and timing.h for the time that
 * threads ran and waited. The tally (tally.h) collects the grounds for saying how far a run can be
 * trusted.
 *
 * Nothing that a view sees depends on the number of workers or on the size of the batches.
 */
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
	bool has_huge_heaps;	  /* see memory_allow_huge_heaps() */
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
