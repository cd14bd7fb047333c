#include "tools/record/waiting/waiting.h"

#include <time.h>

#include "pipeline/clock.h"
#include "tools/record/waiting/switch_samples.h"

struct error *waiting_select(struct selection *selection, enum waiting_mode mode,
			     struct selected_event **switches)
{
	vector_for_each(event, &selection->events) {
		if ((*event)->overrides.omitted_fields & SAMPLE_TIME)
			return error_create(ERROR_USAGE, "%s: waits cannot be recorded with time=0",
					    (*event)->text);
	}
	TRY(selection_add(selection, "context-switches"));
	*switches = *vector_last(&selection->events);
	(*switches)->overrides = (struct event_overrides){
		.period = 1,
		/* Threads wait in the C library, which seldom has frame pointers. */
		.call_graph.mode = CALL_GRAPH_AUTO,
		.has_branch_filter = true,
		.fields = mode == WAITING_OFF_CPU ? SAMPLE_PERIOD : 0,
		.omitted_fields = ~(u64)SWITCH_SAMPLE_FIELDS,
	};
	(*switches)->is_expendable = true;
	if (mode == WAITING_OFF_CPU)
		(*switches)->name = OFF_CPU_EVENT_NAME;
	return NULL;
}

struct error *waiting_keep_to_cgroup(struct selection *selection,
				     const struct selected_event *switches)
{
	struct selected_event *event;

	vector_for_each(other, &selection->events) {
		if (!switches->cgroup || strcmp((*other)->cgroup ?: "", switches->cgroup) != 0)
			return error_create(
				ERROR_USAGE,
				"waits are recorded for one cgroup, that of all events");
	}
	TRY(selection_add_tracker(selection, &event));
	event->tracks = false;
	event->cgroup = switches->cgroup;
	event->overrides.flags |= ATTR_CONTEXT_SWITCH;
	return NULL;
}

void waiting_complete_sampling(enum waiting_mode mode, bool has_cgroup,
			       struct sampling_options *sampling)
{
	if (!mode)
		return;
	sampling->switch_events = !has_cgroup;
	if (mode == WAITING_WALL && !sampling->call_graph.mode)
		sampling->call_graph.mode = CALL_GRAPH_AUTO;
	/* Made-up samples need the time, and the kernel's default clock cannot be read. */
	if (!sampling->has_clock)
		sampling->clock = CLOCK_MONOTONIC;
	sampling->has_clock = true;
}
