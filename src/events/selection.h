/* The events to measure: from the words that name them to attrs. */
#pragma once

#include "events/host/tracefs.h"
#include "events/sampling.h"
#include "events/syntax.h"

/* What an event's own terms ask for, which wins over the options. */
struct event_overrides {
	u64 period, frequency;
	struct call_graph call_graph;
	bool has_branch_filter;
	u64 branch_filter;
	u64 fields, omitted_fields; /* SAMPLE_* */
	u64 flags, cleared_flags;   /* ATTR_* */
};

/* What perf offers as events, and no PMU counts. They are never opened, and cannot be sampled. */
enum event_timer {
	TIMER_NONE,
	TIMER_DURATION,
	TIMER_USER,
	TIMER_SYSTEM,
	TIMER_COUNT,
};

static inline const char *event_timer_name(enum event_timer timer)
{
	return timer == TIMER_DURATION ? "duration_time" :
	       timer == TIMER_USER     ? "user_time" :
					 "system_time";
}

/* One file descriptor of an event. */
struct event_instance {
	int fd;
	s32 cpu, tid; /* -1 for any */
	u64 id;
	bool writes_backward, is_expendable;
};

struct selected_event {
	const char *name;
	const char *text; /* as typed */
	struct attr attr;
	const struct pmu *pmu;		/* NULL if its name does not say */
	const struct event_term *terms; /* as typed */
	struct event_overrides overrides;
	struct tracepoint tracepoint;
	const char *filter, *cgroup;
	struct count_unit unit;
	enum event_timer timer;

	struct selected_event *leader; /* itself, outside a group */
	const char *group_name;
	bool weak_group; /* may be split if the kernel refuses the whole */
	bool most_precise, reads_counters;
	bool levels_chosen;    /* by u, k or h */
	bool copy_size_chosen; /* else its copies of the stack may shrink to suit the rings */
	bool is_default;
	bool borrows_filter; /* of a later name in its list, and may lack the fields for it */
	bool escapes_cgroup; /* a lone cgroup was named before it */
	/* Counts the names that were typed. One may stand for several events, its siblings. */
	u32 typed;
	bool traces; /* into an AUX area */
	bool tracks; /* brings the mappings, names and forks */
	/* Takes no samples, is never paused, and with a CPU target sees every CPU. */
	bool side_band_only;
	/* Is on every CPU for every task, whatever the target. */
	bool system_wide;
	/* Its samples take no call chains, branches, registers or raw data. */
	bool plain_samples;
	/*
	 * Its stack copies are to be unwound while recording, and joined to what lies beyond them.
	 */
	bool is_unwound, joins_stacks;
	/* Its samples can be spared. They get rings of their own, which may overflow unreported. */
	bool is_expendable;

	VECTOR(struct event_instance) instances;
	int refusal; /* the errno for which it stays closed, if the selection tolerates that */
	bool paused; /* by selection_enable() */
};

/* All zeros but `host` is empty. Events never move, and a group's follow its leader. */
struct selection {
	struct host *host;
	VECTOR(struct selected_event *) events;
	u32 typed_count;
	/* It only counts, so an event that the machine lacks is no reason to give up the others. */
	bool counts;
};

/* A list of events as it was typed, and a filter for its tracepoints and its last name. */
struct event_request {
	const char *list;
	/*
	 * Several are joined in one way for a tracepoint, and in another for a trace's addresses.
	 */
	const char *filter, *address_filter;
	bool excludes_self; /* adds to the filter that this process is left out */
	bool precedes_cgroups;
};

typedef VECTOR(struct event_request) event_requests;

/* Appends the events of a list. On a hybrid CPU a hardware event becomes one per kind of core. */
MUST_CHECK struct error *selection_add(struct selection *selection, const char *list);

/* The same for each request, or for `defaults` if there is none. */
MUST_CHECK struct error *selection_add_requests(struct selection *selection,
						const event_requests *requests,
						const char *defaults);

/* Appends a dummy event that is side_band_only and tracks. */
MUST_CHECK struct error *selection_add_tracker(struct selection *selection,
					       struct selected_event **tracker);

/* Gives each typed name its cgroup, in order; a single one serves all that precede it. */
MUST_CHECK struct error *selection_assign_cgroups(struct selection *selection, const char *list);

/* The number of events in the group that `leader` leads. */
size_t selection_group_size(const struct selection *selection, const struct selected_event *leader);

void selection_deinit(struct selection *selection);

void selected_event_close(struct selected_event *event);

/* Its PMU, if that is a core's. */
static inline const struct pmu *event_core(const struct selected_event *event)
{
	return event->pmu && event->pmu->is_core ? event->pmu : NULL;
}

/* Whether its ring keeps only the newest records, as a flight recorder does. */
static inline bool event_overwrites(const struct selected_event *event)
{
	return event->attr.flags & ATTR_WRITE_BACKWARD;
}

bool selection_overwrites(const struct selection *selection);

/* Keeps an event to user space, or else to the kernel, whatever its modifiers say. */
static inline void event_keep_to_level(struct selected_event *event, bool user)
{
	event->attr.flags &= ~(ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER);
	event->attr.flags |= user ? ATTR_EXCLUDE_KERNEL : ATTR_EXCLUDE_USER;
	event->levels_chosen = true;
}
