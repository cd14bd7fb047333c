/* A report of the running system, which is made anew at intervals. One thread at a time. */
#pragma once

#include "tools/top/top.h"
#include "views/report/report.h"
#include "views/sink.h"

/* The caller sets the first four members and zeroes the rest. Stop it even if the start fails. */
struct live_report {
	const struct report_options *options;
	u64 delay;   /* in nanoseconds */
	bool zeroes; /* each report shows just its own interval; else the past decays */
	bool browses;

	struct top_options top_options;
	struct top *top;
	struct report_layout layout;
	u64 next_refresh; /* on the monotonic clock */

	struct profile profile;
	const struct session *session;
	struct top_interval interval;
	struct report_frames frames;
	struct report report;
};

/* Begins to sample, and makes a first report, which is nearly empty. `record` is borrowed. */
MUST_CHECK struct error *live_report_start(struct live_report *live, struct record_options *record,
					   const struct session_options *session);

/* Gives the recorder's outcome. */
MUST_CHECK struct error *live_report_stop(struct live_report *live);

/* How long until the next report is due; 0 if it is. */
int live_report_milliseconds_left(const struct live_report *live);

/* Replaces the report, and keeps its focus. */
MUST_CHECK struct error *live_report_refresh(struct live_report *live);

/* The rate of samples in the last interval, and the losses. */
void live_report_write_status(const struct live_report *live, struct buffer *out);

/* In the layout of `perf top --stdio`. `width` is that of the rule under the heading. */
MUST_CHECK struct error *live_report_print(struct live_report *live, size_t entries, size_t width,
					   struct sink sink);
