#include "views/live_report.h"

#include <math.h>
#include <unistd.h>

#include "views/report/callers.h"
#include "views/report/detail.h"
#include "views/report/print.h"

/* As in perf. */
#define DECAY (7.0 / 8)

/* Every session has the same events, so the first one's layout serves for all. */
static struct error *choose_detail(void *context, const struct recording *recording,
				   struct profile_options *detail)
{
	struct live_report *live = context;

	if (!live->layout.shown.count) {
		struct report_layout layout;

		/* Another session can follow a refusal, and must not find half a layout. */
		TRY(report_layout_init(&layout, live->options, recording));
		live->layout = layout;
	}
	*detail = report_layout_detail(&live->layout, live->options, live->browses);
	return NULL;
}

struct error *live_report_start(struct live_report *live, struct record_options *record,
				const struct session_options *session)
{
	live->top_options = (struct top_options){ record, *session, choose_detail, live };
	live->top_options.session.symbols.source_lines = report_needs_lines(live->options);
	live->report = (struct report){ .options = live->options,
					.layout = &live->layout,
					.frames = &live->frames,
					.jobs = 1 };
	TRY(top_start(&live->top_options, &live->top));
	return live_report_refresh(live);
}

static void drop_report(struct live_report *live)
{
	report_deinit(&live->report);
	report_frames_deinit(&live->frames);
	live->frames = (struct report_frames){};
}

struct error *live_report_stop(struct live_report *live)
{
	drop_report(live);
	profile_deinit(&live->profile);
	return top_stop(TAKE(live->top));
}

int live_report_milliseconds_left(const struct live_report *live)
{
	u64 now = host_clock(CLOCK_MONOTONIC);

	return now < live->next_refresh ? (int)((live->next_refresh - now) / NSEC_PER_MSEC) + 1 : 0;
}

struct error *live_report_refresh(struct live_report *live)
{
	CLEANUP(profile_deinit) UNUSED struct profile before = live->profile;
	struct focus *focus = &live->report.focus;

	drop_report(live);
	live->profile = (struct profile){};
	live->next_refresh = host_clock(CLOCK_MONOTONIC) + live->delay;
	TRY(top_refresh(live->top, live->zeroes ? 0 : DECAY, &live->profile, &live->session,
			&live->interval));
	TRY_ALLOC(profile_intern(&live->profile, &focus->comm) &&
		  profile_intern(&live->profile, &focus->object));
	TRY(report_frames_init(&live->frames, &live->profile, live->options,
			       live->session->options.symbols.source_lines));
	if (live->layout.traits & KEY_NEEDS_PARENTS)
		TRY(parents_find(&live->frames, live->options->parent, live->layout.callers_first));
	return report_build(&live->report);
}

static double samples_per_second(const struct top_interval *interval)
{
	return (double)interval->samples * NSEC_PER_SEC / (double)MAX(interval->nanoseconds, 1);
}

void live_report_write_status(const struct live_report *live, struct buffer *out)
{
	buffer_printf(out, "%.0f samples/s", samples_per_second(&live->interval));
	if (live->interval.lost)
		buffer_printf(out, ", %" PRIu64 " lost", live->interval.lost);
	if (live->zeroes)
		buffer_string(out, ", zeroing");
}

static void write_events(const struct events *events, struct buffer *out)
{
	const char *separator = "";
	size_t count = 0;

	vector_for_each(event, &events->list)
		count += !event_is_dummy(*event);
	vector_for_each(event, &events->list) {
		const struct attr *attr = &(*event)->attr;

		if (event_is_dummy(*event))
			continue;
		if (count == 1)
			buffer_printf(out, "%" PRIu64 "%s ", attr->sample_period,
				      attr->flags & ATTR_FREQ ? "Hz" : "");
		buffer_string(out, separator);
		buffer_printable(out, (*event)->name);
		separator = "/";
	}
}

static void write_target(const struct target_options *target, struct buffer *out)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);

	if (target_names_tasks(target))
		buffer_printf(out, "%s: %s",
			      target->pids ? "target_pid" :
			      target->tids ? "target_tid" :
					     "uid",
			      target->pids	   ?:
				      target->tids ?:
						     target->user);
	else if (target->cpus)
		buffer_printf(out, "all, CPU%s: %s", strpbrk(target->cpus, ",-") ? "s" : "",
			      target->cpus);
	else
		buffer_printf(out, "all, %ld CPU%s", cpus, cpus > 1 ? "s" : "");
}

/* perf drops samples when it falls behind. Here that slows the recorder, and shows as a loss. */
static void write_heading(const struct live_report *live, size_t width, struct buffer *out)
{
	const struct top_interval *interval = &live->interval;

	buffer_printf(out,
		      "\n   PerfTop:%8.0f irqs/sec  kernel:%4.1f%%  exact: %4.1f%% lost: %" PRIu64
		      "/%" PRIu64 " drop: 0/0 [",
		      samples_per_second(interval),
		      fmin(percent_of(interval->in_kernel, interval->samples), 100),
		      fmin(percent_of(interval->exact, interval->samples), 100), interval->lost,
		      interval->lost_in_all);
	write_events(&live->session->recording->events, out);
	buffer_string(out, "],  (");
	write_target(&live->top_options.record->target, out);
	buffer_string(out, ")\n");
	buffer_repeat(out, '-', width);
	buffer_string(out, "\n\n");
}

struct error *live_report_print(struct live_report *live, size_t entries, size_t width,
				struct sink sink)
{
	CLEANUP(buffer_deinit) struct buffer heading = {};

	write_heading(live, width, &heading);
	TRY(buffer_check(&heading));
	TRY(sink.write(sink.context, buffer_bytes(&heading)));
	vector_for_each(table, &live->report.tables)
		table->rows.count = MIN(table->rows.count, entries);
	return live->profile.stacks.count ? report_print(&live->report, live->session, sink) : NULL;
}
