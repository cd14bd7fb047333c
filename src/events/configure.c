#include "events/configure.h"

#include "events/groups.h"
#include "events/host/system_file.h"
#include "events/open.h"
#include "formats/perfdata/register_names.h"

#define LBR_CALL_STACK \
	(BRANCH_USER | BRANCH_CALL_STACK | BRANCH_NO_CYCLES | BRANCH_NO_FLAGS | BRANCH_HW_INDEX)

/* What a side-band record's trailer can hold, and so all that a tracking event needs. */
#define TRAILER_FIELDS (SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_IDENTIFIER)

#define COPIED_PER_SECOND (64 * MIB)
#define SMALLEST_COPY (2 * KIB)
#define MOST_WAKEUPS_PER_SECOND 250

static u64 bit_if(bool condition, u64 bits)
{
	return condition ? bits : 0;
}

/* The highest frequency that an option or a term names. */
static u64 highest_request(const struct selection *selection,
			   const struct sampling_options *sampling)
{
	u64 asked = sampling->frequency == UINT64_MAX ? 0 : sampling->frequency;

	vector_for_each(event, &selection->events)
		asked = MAX(asked, (*event)->overrides.frequency);
	return asked;
}

static struct error *check_frequency(const struct configuration *configuration, u64 asked,
				     u64 highest)
{
	if (asked <= highest)
		return NULL;
	if (configuration->sampling->strict_frequency)
		return error_create(ERROR_LIMIT,
				    "%" PRIu64 " Hz is more than kernel.perf_event_max_sample_rate "
				    "(%" PRIu64 ") allows",
				    asked, highest);
	log_warning(configuration->log,
		    "sampling at %" PRIu64 " Hz, which is all that "
		    "kernel.perf_event_max_sample_rate allows",
		    highest);
	return NULL;
}

static void set_rate(struct selected_event *event, const struct sampling_options *sampling,
		     u64 highest_frequency)
{
	struct attr *attr = &event->attr;
	const struct event_overrides *own = &event->overrides;
	/* Tracepoints and breakpoints come with a period of 1. */
	u64 period = sampling->period ?: sampling->frequency ? 0 : attr->sample_period;
	u64 frequency = own->frequency ?: sampling->frequency ?: DEFAULT_FREQUENCY;

	if (own->period || own->frequency)
		period = own->period;
	attr->sample_period = period ?: MIN(frequency, highest_frequency);
	attr->flags |= bit_if(!period, ATTR_FREQ);
	attr->sample_type |= bit_if(!period, SAMPLE_PERIOD);
	if (sampling->no_samples)
		attr->sample_period = 0;
}

static struct call_graph call_graph_of(const struct selected_event *event,
				       const struct sampling_options *sampling)
{
	const struct call_graph *own = &event->overrides.call_graph, *all = &sampling->call_graph;

	return (struct call_graph){
		.mode = own->mode	       ?:
				all->mode      ?:
				own->max_depth ? CALL_GRAPH_FP :
						 CALL_GRAPH_NONE,
		.stack_size = own->stack_size ?: all->stack_size,
		.max_depth = own->max_depth ?: all->max_depth,
		.deferred = own->deferred || all->deferred,
		.no_joining = own->no_joining || all->no_joining,
	};
}

/* With SVE, the size of a frame can depend on the vector length. Only a core's PMU gives that. */
static u64 unwinding_registers(const struct selected_event *event, enum arch arch)
{
	struct attr probe = { .sample_type = SAMPLE_REGS_USER,
			      .sample_regs_user = BIT(REGISTER_ARM64_VG) };
	bool has_length = arch == ARCH_ARM64 && event->pmu && event->pmu->is_core &&
			  !event_probe_cycles(probe);

	return register_mask_general(arch) | bit_if(has_length, probe.sample_regs_user);
}

/*
 * The kernel's copies for unwinding while recording are as large as a budget of bytes allows. What
 * lies beyond them must be read soon after. Waking the recorder costs the sampled CPU as much as a
 * sample does, so only infrequent samples do that. For others, the recorder keeps time itself.
 */
static void set_unwinding(struct selected_event *event, const struct call_graph *graph)
{
	struct attr *attr = &event->attr;
	u64 rate = attr->flags & ATTR_FREQ ? MAX(attr->sample_period, 1) : DEFAULT_FREQUENCY;
	/* Whoever selects an expendable event keeps it to a budget. */
	u64 affordable = event->is_expendable ? LARGEST_STACK_SIZE :
						COPIED_PER_SECOND / rate & ~(sizeof(u64) - 1);

	event->is_unwound = true;
	event->joins_stacks = !graph->no_joining;
	attr->sample_stack_user =
		graph->stack_size ?: MIN(MAX(affordable, SMALLEST_COPY), LARGEST_STACK_SIZE);
	if (event->joins_stacks && rate <= MOST_WAKEUPS_PER_SECOND)
		attr->wakeup_events = 1;
}

static void set_call_graph(struct selected_event *event, const struct configuration *configuration,
			   enum arch arch)
{
	const struct sampling_options *sampling = configuration->sampling;
	struct call_graph graph = call_graph_of(event, sampling);
	struct attr *attr = &event->attr;

	if (graph.mode == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= SAMPLE_CALLCHAIN;
	attr->sample_max_stack = graph.max_depth;
	attr->flags |= bit_if(sampling->kernel_callchains, ATTR_EXCLUDE_CALLCHAIN_USER) |
		       bit_if(sampling->user_callchains, ATTR_EXCLUDE_CALLCHAIN_KERNEL);
	if (graph.mode == CALL_GRAPH_AUTO && sampling->kernel_callchains)
		return;
	if (graph.mode == CALL_GRAPH_DWARF || graph.mode == CALL_GRAPH_AUTO) {
		attr->sample_type |= SAMPLE_STACK_USER;
		attr->sample_stack_user = graph.stack_size ?: DEFAULT_STACK_SIZE;
		event->copy_size_chosen = graph.stack_size;
		attr->sample_regs_user |= unwinding_registers(event, arch);
		attr->flags |= ATTR_EXCLUDE_CALLCHAIN_USER;
		if (graph.mode == CALL_GRAPH_AUTO)
			set_unwinding(event, &graph);
	} else if (graph.mode == CALL_GRAPH_FP) {
		/* The link register gives the caller of a leaf that has no frame. */
		attr->sample_regs_user |= bit_if(arch == ARCH_ARM64, BIT(REGISTER_ARM64_LR));
		attr->flags |= bit_if(graph.deferred, ATTR_DEFER_CALLCHAIN);
	} else if (attr->branch_sample_type || (attr->flags & ATTR_EXCLUDE_USER)) {
		log_warning(
			configuration->log,
			"%s: lbr needs user space, and the branch stack to itself; using frame pointers",
			event->name);
	} else {
		attr->branch_sample_type = LBR_CALL_STACK;
	}
}

/* It may interrupt the handling of a page fault, so the kernel reads no user memory for it. */
static void suit_function_tracer(struct selected_event *event, const struct log *log)
{
	struct attr *attr = &event->attr;

	if (!event->tracepoint.name || strcmp(event->tracepoint.system, "ftrace") != 0 ||
	    strcmp(event->tracepoint.name, "function") != 0)
		return;
	if (attr->sample_type & SAMPLE_CALLCHAIN)
		log_note(log, "the call graphs of ftrace:function have only the kernel's part");
	attr->flags |= ATTR_EXCLUDE_CALLCHAIN_USER;
	attr->flags &= ~ATTR_DEFER_CALLCHAIN;
	attr->sample_type &= ~(u64)SAMPLE_STACK_USER;
	attr->sample_stack_user = 0;
	event->is_unwound = event->joins_stacks = false;
}

static void set_contents(struct selected_event *event, const struct configuration *configuration,
			 enum arch arch)
{
	const struct sampling_options *sampling = configuration->sampling;
	const struct event_overrides *own = &event->overrides;
	struct attr *attr = &event->attr;
	u64 fields = sampling->fields;

	if (event->plain_samples) {
		fields &= TRAILER_FIELDS;
	} else {
		attr->branch_sample_type =
			own->has_branch_filter ? own->branch_filter : sampling->branch_filter;
		attr->sample_regs_user = sampling->user_registers;
		attr->sample_regs_intr = sampling->interrupt_registers;
		set_call_graph(event, configuration, arch);
	}
	attr->sample_type |= fields | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME |
			     bit_if(target_is_cpus(configuration->target), SAMPLE_CPU) |
			     bit_if(attr->branch_sample_type, SAMPLE_BRANCH_STACK) |
			     bit_if(attr->sample_regs_user, SAMPLE_REGS_USER) |
			     bit_if(attr->sample_regs_intr, SAMPLE_REGS_INTR) |
			     bit_if(event->reads_counters, SAMPLE_READ | SAMPLE_ID);
	attr->sample_type &= ~(sampling->omitted_fields | own->omitted_fields);
	attr->sample_type |= own->fields;
	attr->read_format |= READ_ID | READ_LOST |
			     bit_if(sampling->thread_counts || sampling->running_time,
				    READ_TIME_ENABLED | READ_TIME_RUNNING);
}

/* What says which mappings and tasks there are is never overwritten, so the names stay right. */
static bool will_overwrite(const struct selected_event *event,
			   const struct sampling_options *sampling)
{
	u64 flags = bit_if(sampling->overwrite && !event->side_band_only && !event->traces,
			   ATTR_WRITE_BACKWARD);

	return (flags | event->overrides.flags) & ~event->overrides.cleared_flags &
	       ATTR_WRITE_BACKWARD;
}

static void set_flags(struct selected_event *event, const struct configuration *configuration)
{
	const struct sampling_options *sampling = configuration->sampling;
	const struct target *target = configuration->target;
	bool leads = event->leader == event;
	bool waits = configuration->starts_paused && !event->side_band_only;
	bool follows_tasks = !target_is_cpus(target) && !event->system_wide;
	bool starts_at_exec = follows_tasks && target->kind == TARGET_COMMAND && !waits;
	struct attr *attr = &event->attr;

	attr->flags |=
		ATTR_SAMPLE_ID_ALL |
		bit_if(leads && (starts_at_exec || !event->side_band_only), ATTR_DISABLED) |
		bit_if(follows_tasks && target->inherits && !sampling->no_inherit, ATTR_INHERIT) |
		bit_if(leads && starts_at_exec, ATTR_ENABLE_ON_EXEC) |
		bit_if(will_overwrite(event, sampling), ATTR_WRITE_BACKWARD) |
		bit_if(sampling->thread_counts, ATTR_INHERIT_STAT) |
		bit_if(sampling->has_clock, ATTR_USE_CLOCKID) | event->overrides.flags;
	attr->flags &= ~event->overrides.cleared_flags;
	attr->clockid = sampling->clock;
	attr->wakeup_events = sampling->no_buffering;
	if (event->most_precise)
		attr->flags |= ATTR_PRECISE_IP;
	if ((sampling->all_user || sampling->all_kernel) && !event->side_band_only)
		event_keep_to_level(event, sampling->all_user);
}

static void set_tracking(struct selected_event *tracker, const struct selection *selection,
			 const struct sampling_options *sampling)
{
	u64 flags = ATTR_MMAP | ATTR_MMAP2 | ATTR_COMM | ATTR_COMM_EXEC | ATTR_TASK | ATTR_KSYMBOL |
		    bit_if(!sampling->no_bpf_event, ATTR_BPF_EVENT) |
		    bit_if(!sampling->no_build_id_mmap, ATTR_BUILD_ID) |
		    bit_if(sampling->data_mmap, ATTR_MMAP_DATA) |
		    bit_if(sampling->namespaces, ATTR_NAMESPACES) |
		    bit_if(sampling->cgroups, ATTR_CGROUP) |
		    bit_if(sampling->text_poke, ATTR_TEXT_POKE) |
		    bit_if(sampling->switch_events, ATTR_CONTEXT_SWITCH);

	vector_for_each(event, &selection->events) {
		const struct attr *attr = &(*event)->attr;

		/* perf's unwinders find a file's base address by its first mapping. */
		flags |= bit_if(attr->sample_type & SAMPLE_STACK_USER &&
					!(*event)->leader->is_unwound && !(*event)->is_unwound,
				ATTR_MMAP_DATA) |
			 bit_if(attr->flags & ATTR_DEFER_CALLCHAIN, ATTR_DEFER_OUTPUT);
	}
	tracker->attr.flags |= flags;
}

/* With :S one event of a group samples, and its samples carry the counts of all. */
static void set_group_reading(struct selected_event *event, const struct selection *selection)
{
	const struct selected_event *sampler = group_sampler(selection, event->leader);
	bool is_core = event->pmu && event->pmu->is_core;

	if (event->reads_counters && selection_group_size(selection, event->leader) > 1)
		event->attr.read_format |= READ_GROUP;
	if (event == sampler || !event->leader->reads_counters || event->overrides.period ||
	    event->overrides.frequency)
		return;
	event->attr.flags &= ~ATTR_FREQ;
	event->attr.sample_period = 0;
	event->attr.sample_type |= sampler->attr.sample_type;
	event->attr.sample_regs_user = sampler->attr.sample_regs_user;
	if (!is_core)
		attr_drop_core_registers(&event->attr, selection->host->arch);
}

/* Records of several events must say whose they are, in a place that a reader can find. */
static void set_identification(struct selection *selection)
{
	u64 first = selection->events.items[0]->attr.sample_type;
	bool alike = !(first & SAMPLE_IDENTIFIER);

	if (selection->events.count == 1)
		return;
	vector_for_each(event, &selection->events)
		alike &= (*event)->attr.sample_type == first && !(*event)->side_band_only;
	vector_for_each(event, &selection->events)
		(*event)->attr.sample_type |= alike ? SAMPLE_ID : SAMPLE_IDENTIFIER;
}

static bool covers_all_cpus(const struct pmu *pmu, const struct host *host)
{
	vector_for_each(cpu, &host->online_cpus) {
		if (!pmu_covers(pmu, *cpu))
			return false;
	}
	return true;
}

static struct error *choose_tracker(struct selection *selection,
				    const struct configuration *configuration,
				    struct selected_event **tracker)
{
	struct selected_event *first = selection->events.items[0];

	vector_for_each(event, &selection->events) {
		*tracker = *event;
		if ((*event)->tracks)
			return NULL;
	}
	if (target_is_cpus(configuration->target) || configuration->may_pause ||
	    will_overwrite(first, configuration->sampling) ||
	    !covers_all_cpus(first->pmu, selection->host))
		return selection_add_tracker(selection, tracker);
	first->tracks = true;
	*tracker = first;
	return NULL;
}

struct error *configure_events(struct selection *selection,
			       const struct configuration *configuration)
{
	const struct sampling_options *sampling = configuration->sampling;
	struct selected_event *tracker = NULL;
	u64 highest = kernel_setting("perf_event_max_sample_rate", INT32_MAX);

	TRY(check_frequency(configuration, highest_request(selection, sampling), highest));
	TRY(choose_tracker(selection, configuration, &tracker));
	vector_for_each(event, &selection->events) {
		if ((*event)->timer)
			return error_create(ERROR_USAGE, "%s can be counted, but not sampled",
					    (*event)->name);
		set_flags(*event, configuration);
		set_rate(*event, sampling, highest);
		set_contents(*event, configuration, selection->host->arch);
		suit_function_tracer(*event, configuration->log);
	}
	vector_for_each(event, &selection->events)
		set_group_reading(*event, selection);
	set_tracking(tracker, selection, sampling);
	set_identification(selection);
	return NULL;
}
