/* Opens the selected events in the kernel, and switches them on and off. */
#pragma once

#include "base/log.h"
#include "events/selection.h"
#include "events/target.h"
#include "formats/perfdata/register_names.h"

/* perf_event_open(2): a descriptor, or a negative errno. */
int event_open_attr(const struct attr *attr, s32 tid, s32 cpu, int group_fd, unsigned long flags);

/* Tries the fields of `probe` on a dummy event of our own: 0, or why the kernel refuses. */
int event_probe(struct attr probe);

/* The same on the cycle counter. `probe.config` may name a kind of core. */
int event_probe_cycles(struct attr probe);

/* Takes out the registers that only a core's PMU can sample. */
static inline void attr_drop_core_registers(struct attr *attr, enum arch arch)
{
	if (arch == ARCH_ARM64)
		attr->sample_regs_user &= ~BIT(REGISTER_ARM64_VG);
}

/* How many descriptors event_open() takes at most. */
size_t event_count_instances(const struct selected_event *event, const struct target *target,
			     const struct host *host);

/* Opens an event on each CPU and thread of the target. A refusal by the kernel is ERROR_OS. */
MUST_CHECK struct error *event_open(struct selected_event *event, const struct target *target,
				    struct host *host);

/* Opens all, settling for less where events/fallback.h allows, and explains a refusal. */
MUST_CHECK struct error *selection_open(struct selection *selection, const struct target *target,
					const struct log *log);

/* Starts the events that no exec will start. */
MUST_CHECK struct error *selection_start(const struct selection *selection);

/* Whether selection_enable() would find events for a name that the user gave. Warns if not. */
bool selection_check_name(const struct selection *selection, const char *name,
			  const struct log *log);

/* Resumes or pauses the events of that name, or with NULL all but the side-band ones. */
MUST_CHECK struct error *selection_enable(struct selection *selection, const char *name,
					  bool enabled);

/* Whether it asks for the kernel's samples or frames, which takes a privilege. */
static inline bool event_sees_kernel(const struct selected_event *event)
{
	return !(event->attr.flags & ATTR_EXCLUDE_KERNEL) ||
	       ((event->attr.sample_type & SAMPLE_CALLCHAIN) &&
		!(event->attr.flags & ATTR_EXCLUDE_CALLCHAIN_KERNEL));
}

MUST_CHECK struct error *event_enable(const struct selected_event *event, bool enabled);
MUST_CHECK struct error *event_instance_enable(const struct selected_event *event,
					       const struct event_instance *instance, bool enabled);

#define LARGEST_READ_WORDS 1024

/* What reading a descriptor gives: sample.read has the counts, which lie in `words`. */
struct event_counts {
	struct sample sample;
	u64 words[LARGEST_READ_WORDS];
};

/* A pinned event that lost its counter gives no counts. */
MUST_CHECK struct error *event_read_counts(const struct selected_event *event,
					   const struct event_instance *instance,
					   struct event_counts *counts);

/* How many records the kernel could not put in the ring; 0 where it does not say. */
u64 event_read_lost(const struct selected_event *event, const struct event_instance *instance);

/* Whether it counts whatever runs on a CPU, and not the target's threads. */
bool event_is_for_any_task(const struct selected_event *event, const struct target *target);
