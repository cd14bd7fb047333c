#include "pipeline/clock.h"

#include "pipeline/unwinding/marks.h"

const char *clock_name(enum clock_kind kind)
{
	static const char *const names[CLOCK_KIND_COUNT] = {
		[CLOCK_NONE] = "none",
		[CLOCK_ON_CPU] = "cpu",
		[CLOCK_OFF_CPU] = "off-cpu",
		[CLOCK_WALL] = "wall",
	};

	return names[kind];
}

const char *thread_state_frame(enum thread_state state, bool has_sample)
{
	if (state == THREAD_RUNNABLE)
		return "[waiting for a CPU]";
	if (state == THREAD_BLOCKED_ALIKE)
		return "[estimated from like waits]";
	if (has_sample)
		return NULL;
	return state == THREAD_BLOCKED ? "[waits too short to be seen]" : "[running, not sampled]";
}

/* simpleperf does not always name its tracepoint, but it says what the recording is for. */
static bool traces_off_cpu(const struct recording *recording)
{
	static const char setting[] = "trace_offcpu\0true";
	struct bytes settings = recording->features[FEATURE_SIMPLEPERF_META_INFO];

	return settings.data && memmem(settings.data, settings.size, setting, sizeof(setting));
}

static bool samples_switches(const struct recording *recording, const struct event *event)
{
	if (event->attr.type == EVENT_SOFTWARE)
		return event->attr.config == SOFTWARE_CONTEXT_SWITCHES;
	return event->attr.type == EVENT_TRACEPOINT &&
	       (strcmp(event->name, "sched:sched_switch") == 0 || traces_off_cpu(recording));
}

/* The event that `record` adds for waits is like this, and follows all that the user chose. */
static bool is_made_for_waits(const struct event *event)
{
	return event->attr.type == EVENT_SOFTWARE &&
	       event->attr.config == SOFTWARE_CONTEXT_SWITCHES && event_was_unwound(event) &&
	       event->attr.sample_period == 1 && !(event->attr.flags & ATTR_FREQ);
}

/* Whether its samples come at an even pace while a thread runs. */
static bool paces_running(const struct event *event)
{
	bool is_cycles = event->attr.type == EVENT_HARDWARE && !(u32)event->attr.config;

	return event->attr.sample_period && !event->synthesized &&
	       (event_counts_cpu_time(event) || is_cycles || strstr(event->name, "cycles"));
}

bool time_sources_tell_running(const struct time_sources *sources, const struct event *event)
{
	const struct event *first = sources->running;

	if (!first || event == first)
		return first;
	return first->attr.type == EVENT_HARDWARE && event->attr.type == EVENT_HARDWARE &&
	       event->attr.config != first->attr.config && paces_running(event);
}

static struct time_sources find_sources(const struct recording *recording)
{
	struct time_sources sources = {};

	vector_for_each(slot, &recording->events.list) {
		const struct event *event = *slot;

		sources.has_switch_records |=
			(event->attr.flags & ATTR_CONTEXT_SWITCH) && event_has(event, SAMPLE_TIME);
		if (event_counts_waiting_time(event))
			sources.waits = event;
		else if (is_made_for_waits(event))
			sources.switches = event;
		else if (samples_switches(recording, event))
			sources.switches = sources.switches ?: event;
		else if (paces_running(event))
			sources.running = sources.running ?: event;
	}
	/* Without the records, only simpleperf promises a sample for each switch. */
	if (sources.waits || (!sources.has_switch_records && !traces_off_cpu(recording)))
		sources.switches = NULL;
	sources.has_switch_records &= !sources.waits;
	return sources;
}

static bool tells_running_time(const struct time_sources *sources)
{
	const struct event *event = sources->running;

	return event && (sources->has_switch_records || event_counts_cpu_time(event) ||
			 (event->attr.flags & ATTR_FREQ));
}

struct error *clock_choose(const struct recording *recording, enum clock_kind wanted,
			   struct clock *clock)
{
	struct time_sources sources = find_sources(recording);
	bool is_for_wall = sources.switches && event_was_unwound(sources.switches);

	*clock = (struct clock){ wanted		     ?:
					 is_for_wall ? CLOCK_WALL :
						       CLOCK_NONE,
				 !wanted, sources };
	if (!wanted || wanted == CLOCK_NONE)
		return NULL;
	if (wanted != CLOCK_ON_CPU && !sources.has_switch_records && !sources.switches &&
	    !sources.waits)
		return error_because(REASON_NO_TIME,
				     error_create(ERROR_UNSUPPORTED,
						  "%s does not say when its threads waited",
						  recording->path));
	if (wanted != CLOCK_OFF_CPU && !tells_running_time(&sources) && !sources.has_switch_records)
		return error_because(
			REASON_NO_TIME,
			error_create(ERROR_UNSUPPORTED,
				     "%s has no event that tells how long its threads ran",
				     recording->path));
	return NULL;
}
