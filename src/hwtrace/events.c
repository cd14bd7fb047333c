#include "hwtrace/events.h"

#include "hwtrace/detail.h"

#define HARDWARE_INSTRUCTIONS 1
#define HARDWARE_BRANCHES 4
/* The kernel counts its IDs up from 1, so these are free. */
#define FIRST_ID UINT64_C(1000000000)

#define INHERITED_FLAGS                                                                  \
	(ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_EXCLUDE_HOST | \
	 ATTR_EXCLUDE_GUEST | ATTR_SAMPLE_ID_ALL)

/* Events without a name here get that of the hardware event, with the trace's modifiers. */
static const char *name_of(const struct trace *trace, enum trace_event event)
{
	static const char *const names[TRACE_EVENT_COUNT] = {
		[TRACE_EVENT_L1D_MISS] = "l1d-miss",
		[TRACE_EVENT_L1D_ACCESS] = "l1d-access",
		[TRACE_EVENT_LLC_MISS] = "llc-miss",
		[TRACE_EVENT_LLC_ACCESS] = "llc-access",
		[TRACE_EVENT_TLB_MISS] = "tlb-miss",
		[TRACE_EVENT_TLB_ACCESS] = "tlb-access",
		[TRACE_EVENT_REMOTE_ACCESS] = "remote-access",
		[TRACE_EVENT_MEMORY] = "memory",
		[TRACE_EVENT_TRANSACTIONS] = "transactions",
		[TRACE_EVENT_PTWRITE] = "ptwrite",
		[TRACE_EVENT_MWAIT] = "mwait",
		[TRACE_EVENT_PWRE] = "pwre",
		[TRACE_EVENT_EXSTOP] = "exstop",
		[TRACE_EVENT_PWRX] = "pwrx",
		[TRACE_EVENT_CBR] = "cbr",
		[TRACE_EVENT_PSB] = "psb",
	};

	if (names[event] || !trace->format->sampled)
		return names[event];
	return event == TRACE_EVENT_BRANCHES ? "branch" : "instructions";
}

static u64 common_fields(const struct trace *trace, enum itrace_purpose purpose)
{
	u64 fields = SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_PERIOD;

	if (trace->timed &&
	    (trace->timestamps != TIMESTAMPS_NONE || purpose == ITRACE_FOR_REWRITING))
		fields |= SAMPLE_TIME;
	return fields | (trace->source->attr.sample_type & SAMPLE_CPU);
}

static u64 own_fields(const struct trace *trace, enum trace_event event)
{
	const struct itrace_request *request = &trace->request;
	u64 branch_stack = request->branch_stack_size ? SAMPLE_BRANCH_STACK : 0;
	u64 stacks = branch_stack | (request->callchain_size ? SAMPLE_CALLCHAIN : 0);

	if (trace->format->sampled) {
		if (event != TRACE_EVENT_BRANCHES && event != TRACE_EVENT_INSTRUCTIONS)
			branch_stack = 0;
		return SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_DATA_SRC | SAMPLE_PHYS_ADDR |
		       branch_stack;
	}
	if (event == TRACE_EVENT_BRANCHES)
		return SAMPLE_ADDR;
	return event >= TRACE_EVENT_PTWRITE ? stacks | SAMPLE_RAW : stacks;
}

static struct attr attr_of(const struct trace *trace, enum itrace_purpose purpose,
			   enum trace_event event)
{
	struct attr attr = {
		.type = EVENT_HARDWARE,
		.config = HARDWARE_INSTRUCTIONS,
		.sample_period = 1,
		.sample_type = common_fields(trace, purpose) | own_fields(trace, event),
		.read_format = trace->source->attr.read_format,
		.flags = trace->source->attr.flags & INHERITED_FLAGS,
	};

	if (event == TRACE_EVENT_INSTRUCTIONS) {
		attr.sample_period = MAX(trace->request.period, 1);
	} else if (event == TRACE_EVENT_BRANCHES && !trace->format->sampled) {
		attr.config = HARDWARE_BRANCHES;
	} else if (event >= TRACE_EVENT_PTWRITE) {
		attr.type = EVENT_TRACE_NOTE;
		attr.config = event - TRACE_EVENT_PTWRITE;
	}
	if (attr.sample_type & SAMPLE_BRANCH_STACK)
		attr.branch_sample_type = BRANCH_ANY;
	attr.size = attr_smallest_size(&attr);
	return attr;
}

static struct error *add_event(struct recording *recording, const struct attr *attr,
			       const char *name, const struct event **added)
{
	struct events *events = &recording->events;
	u8 raw[sizeof(*attr)];
	struct event *event;
	u64 id = FIRST_ID;

	attr_encode(attr, recording->swap, raw, attr->size);
	TRY(events_add(events, (struct bytes){ raw, attr->size }, recording->swap, &event));
	event->synthesized = true;
	*added = event;
	while (table_find(&events->by_id, id))
		id++;
	TRY(events_add_id(events, event, id));
	return name ? events_rename(events, event, name) : NULL;
}

struct error *trace_events_add(const struct trace *trace, enum itrace_purpose purpose,
			       struct trace_events *events)
{
	for (enum trace_event event = 0; event < TRACE_EVENT_COUNT; event++) {
		struct attr attr = attr_of(trace, purpose, event);

		if (request_wants(&trace->request, event))
			TRY(add_event(trace->recording, &attr, name_of(trace, event),
				      &events->of[event]));
	}
	return NULL;
}
