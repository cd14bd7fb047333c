#include "events/fallback.h"

#include <errno.h>

#include "events/groups.h"
#include "events/host/system_file.h"
#include "events/open.h"

#define PARANOID_USER_SPACE_ONLY 2

/* What we ask for unbidden, and can do without on a kernel that is older than it. */
static const struct attr conveniences[] = {
	{ .read_format = READ_LOST },		 /* Linux 6.0 */
	{ .flags = ATTR_BUILD_ID },		 /* 5.12 */
	{ .sample_type = SAMPLE_WEIGHT_STRUCT }, /* 5.12 */
	{ .flags = ATTR_TEXT_POKE },		 /* 5.9 */
	{ .flags = ATTR_BPF_EVENT },		 /* 5.1 */
	{ .flags = ATTR_KSYMBOL },		 /* 5.1 */
};

static bool drop_convenience(struct attr *attr, const struct attr *unwanted)
{
	struct attr before = *attr;

	attr->flags &= ~unwanted->flags;
	attr->read_format &= ~unwanted->read_format;
	attr->sample_type &= ~unwanted->sample_type;
	if (before.sample_type & unwanted->sample_type & SAMPLE_WEIGHT_STRUCT)
		attr->sample_type |= SAMPLE_WEIGHT;
	return memcmp(attr, &before, sizeof(before)) != 0;
}

static bool suit_old_kernel(struct selection *selection)
{
	bool changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(conveniences); i++) {
		if (event_probe(conveniences[i]) != EINVAL)
			continue;
		vector_for_each(event, &selection->events)
			changed |= drop_convenience(&(*event)->attr, &conveniences[i]);
	}
	return changed;
}

/* Before Linux 6.12, counts in samples cannot be inherited. */
static bool stop_inheriting(struct selection *selection, const struct selected_event *refused,
			    const struct log *log)
{
	struct attr probe = { .flags = ATTR_INHERIT, .sample_type = SAMPLE_READ | SAMPLE_TID };

	if (!(refused->attr.sample_type & SAMPLE_READ) || !(refused->attr.flags & ATTR_INHERIT) ||
	    event_probe(probe) != EINVAL)
		return false;
	vector_for_each(event, &selection->events) {
		if ((*event)->leader == refused->leader)
			(*event)->attr.flags &= ~ATTR_INHERIT;
	}
	log_note(log, "on this kernel %s, being read with :S, does not follow new threads",
		 refused->name);
	return true;
}

static const char *with_user_modifier(const struct selected_event *event, struct arena *arena)
{
	const char *name = event->name;
	bool has_modifiers = strchr(name, '/') || (strchr(name, ':') && !event->tracepoint.name);

	return arena_format(arena, "%s%su", name, has_modifiers ? "" : ":") ?: name;
}

static bool keep_to_user_space(struct selection *selection, const struct selected_event *refused,
			       const struct log *log)
{
	s64 paranoid = kernel_setting("perf_event_paranoid", 0);

	if (refused->levels_chosen || (refused->attr.flags & ATTR_EXCLUDE_KERNEL) ||
	    paranoid < PARANOID_USER_SPACE_ONLY || event_probe((struct attr){}))
		return false;
	vector_for_each(event, &selection->events) {
		if ((*event)->levels_chosen)
			continue;
		(*event)->attr.flags |= ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
		(*event)->name = with_user_modifier(*event, &selection->host->arena);
	}
	log_message(log, selection->counts ? LOG_VERBOSE : LOG_NOTE,
		    "measuring user space only: the kernel's part takes CAP_PERFMON, or "
		    "kernel.perf_event_paranoid at most 1 (it is %" PRId64 ")",
		    paranoid);
	return true;
}

/* A sample in user space has no kernel frames, but new kernels want to be told so. */
static bool drop_kernel_frames(struct selected_event *refused)
{
	if (!(refused->attr.flags & ATTR_EXCLUDE_KERNEL) || !event_sees_kernel(refused))
		return false;
	refused->attr.flags |= ATTR_EXCLUDE_CALLCHAIN_KERNEL;
	return true;
}

static bool split_group(struct selection *selection, const struct selected_event *refused,
			const struct log *log)
{
	const struct selected_event *leader = refused->leader;
	u64 start = leader->attr.flags & (ATTR_DISABLED | ATTR_ENABLE_ON_EXEC);

	if (!refused->weak_group || leader == refused || event_needs_leader(refused))
		return false;
	vector_for_each(event, &selection->events) {
		if ((*event)->leader != leader || event_needs_leader(*event))
			continue;
		(*event)->leader = *event;
		(*event)->attr.flags |= start;
		(*event)->attr.read_format &= ~(u64)READ_GROUP;
	}
	log_message(log, selection->counts ? LOG_VERBOSE : LOG_NOTE,
		    "the group of %s does not fit the PMU, and is split", leader->name);
	return true;
}

static bool is_cycles(const struct selected_event *event)
{
	return event->attr.type == EVENT_HARDWARE && !(u32)event->attr.config;
}

/* A hybrid CPU has a default event for each kind of core, and one clock serves all. */
static void keep_one_default(struct selection *selection, const struct selected_event *kept)
{
	size_t count = 0;

	vector_for_each(event, &selection->events) {
		if (*event == kept || !(*event)->is_default)
			selection->events.items[count++] = *event;
		else
			selected_event_close(*event);
	}
	selection->events.count = count;
}

static bool use_clock(struct selection *selection, struct selected_event *refused,
		      const struct log *log)
{
	u64 levels = refused->attr.flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER);

	if (selection->counts || !is_cycles(refused) ||
	    (refused->attr.sample_type & SAMPLE_BRANCH_STACK) ||
	    (!refused->is_default && host_count_core_pmus(selection->host) > 1))
		return false;
	if (refused->is_default)
		keep_one_default(selection, refused);
	refused->attr.type = EVENT_SOFTWARE;
	refused->attr.config = SOFTWARE_CPU_CLOCK;
	refused->attr.flags &= ~ATTR_PRECISE_IP;
	attr_drop_core_registers(&refused->attr, selection->host->arch);
	refused->pmu = NULL;
	refused->name = levels == ATTR_EXCLUDE_KERNEL ? "cpu-clock:u" :
			levels == ATTR_EXCLUDE_USER   ? "cpu-clock:k" :
							"cpu-clock";
	log_note(log, "this machine cannot sample cycles; using cpu-clock");
	return true;
}

static bool lower_precision(struct selected_event *refused)
{
	if (!refused->most_precise || !(refused->attr.flags & ATTR_PRECISE_IP))
		return false;
	refused->attr.flags -= BIT(ATTR_PRECISE_IP_SHIFT);
	return true;
}

/* On Arm before Linux 6.6 a generic event cannot name its PMU, and the CPU decides. */
static bool drop_extended_type(struct selected_event *refused)
{
	struct attr *attr = &refused->attr;

	if ((attr->type != EVENT_HARDWARE && attr->type != EVENT_HW_CACHE) ||
	    attr->config <= UINT32_MAX ||
	    event_probe_cycles((struct attr){ .config = attr->config }) != ENOENT ||
	    event_probe_cycles((struct attr){}))
		return false;
	attr->config = (u32)attr->config;
	return true;
}

/* Apple's PMUs count for the host alone, and want to be told so. */
static bool exclude_guests(struct selected_event *refused, enum arch arch)
{
	if (arch != ARCH_ARM64 || (refused->attr.flags & (ATTR_EXCLUDE_GUEST | ATTR_EXCLUDE_HOST)))
		return false;
	refused->attr.flags |= ATTR_EXCLUDE_GUEST;
	return true;
}

/* Before Linux 5.7. */
static bool drop_branch_index(struct selected_event *refused)
{
	bool had = refused->attr.branch_sample_type & BRANCH_HW_INDEX;

	refused->attr.branch_sample_type &= ~(u64)BRANCH_HW_INDEX;
	return had;
}

static bool limit_depth(struct selected_event *refused, const struct log *log)
{
	s64 limit = kernel_setting("perf_event_max_stack", 0);

	if (limit <= 0 || refused->attr.sample_max_stack <= limit)
		return false;
	refused->attr.sample_max_stack = 0;
	log_warning(log,
		    "the call chains of %s end after %" PRId64
		    " frames, as kernel.perf_event_max_stack allows no more",
		    refused->name, limit);
	return true;
}

static bool opens_alone(const struct selected_event *event, const struct target *target,
			struct host *host)
{
	struct selected_event trial = *event;

	trial.leader = &trial;
	trial.instances = (typeof(trial.instances)){};
	if (trial.most_precise)
		trial.attr.flags &= ~ATTR_PRECISE_IP;

	struct error *error = event_open(&trial, target, host);
	bool opens = !error && trial.instances.count;

	selected_event_close(&trial);
	error_destroy(error);
	return opens;
}

/* On a hybrid CPU, an event that one kind of core lacks is still of use on the others. */
static bool leave_to_other_cores(struct selection *selection, struct selected_event *refused,
				 const struct target *target, const struct log *log)
{
	if (selection->counts || !refused->pmu || !refused->pmu->is_core || refused->tracks)
		return false;
	vector_for_each(slot, &selection->events) {
		const struct selected_event *sibling = *slot;

		if (sibling->typed != refused->typed || sibling->pmu == refused->pmu ||
		    !(sibling->instances.count || opens_alone(sibling, target, selection->host)))
			continue;
		log_note(log, "%s is left out, as those cores cannot sample it", refused->name);
		selection_remove(selection, refused);
		return true;
	}
	return false;
}

bool fallback_apply(struct selection *selection, struct selected_event *refused,
		    const struct target *target, int errnum, const struct log *log)
{
	switch (errnum) {
	case EACCES:
	case EPERM:
		return drop_kernel_frames(refused) ||
		       (!target_is_cpus(target) && keep_to_user_space(selection, refused, log));
	case EINVAL:
		return suit_old_kernel(selection) || stop_inheriting(selection, refused, log) ||
		       lower_precision(refused) || split_group(selection, refused, log) ||
		       drop_branch_index(refused) ||
		       leave_to_other_cores(selection, refused, target, log);
	case ENOSPC:
		return split_group(selection, refused, log);
	case EOVERFLOW:
		return limit_depth(refused, log);
	case EOPNOTSUPP:
		return lower_precision(refused) || exclude_guests(refused, selection->host->arch) ||
		       leave_to_other_cores(selection, refused, target, log) ||
		       (refused->is_default && use_clock(selection, refused, log));
	case ENOENT:
	case ENXIO:
	case ENODEV:
		return lower_precision(refused) || drop_extended_type(refused) ||
		       leave_to_other_cores(selection, refused, target, log) ||
		       use_clock(selection, refused, log);
	default:
		return false;
	}
}
