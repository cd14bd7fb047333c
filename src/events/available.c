#include "events/available.h"

#include <errno.h>
#include <unistd.h>

#include "events/generic.h"
#include "events/host/system_file.h"
#include "events/open.h"
#include "events/vendor.h"

static struct error *add(available_events *events, struct available_event event)
{
	TRY_ALLOC(event.names && vector_push(events, event));
	return NULL;
}

/* Only trying tells which of the generic events a CPU counts. */
static bool can_count(const struct host *host, struct attr attr)
{
	attr.flags = ATTR_DISABLED | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_EXCLUDE_GUEST;

	int fd = event_open_attr(&attr, 0, -1, -1, 0);

	if (fd >= 0)
		close(fd);
	return fd >= 0 || ((fd == -EACCES || fd == -EPERM) && host_count_core_pmus(host));
}

static struct error *list_generic(struct host *host, enum event_type type, available_events *events)
{
	CLEANUP(buffer_deinit) struct buffer names = {};
	struct attr attr;

	for (size_t i = 0; generic_event_at(i, &attr, &names); i++, names.size = 0) {
		struct available_event event = { .pmu = type == EVENT_SOFTWARE ? "software" :
										 "cpu" };

		if (attr.type != type || (type != EVENT_SOFTWARE && !can_count(host, attr)))
			continue;
		event.names = arena_string(&host->arena, buffer_terminate(&names));
		TRY(add(events, event));
	}
	return buffer_check(&names);
}

static struct error *list_pmu(struct host *host, const struct pmu *pmu, available_events *events)
{
	struct arena *arena = &host->arena;
	const char *const *name = pmu_aliases(pmu, arena);

	/* A tracer such as intel_pt has terms, and no names. */
	if (!*name && *system_names(arena, "%s/format", pmu->path))
		return add(events, (struct available_event){ arena_format(arena, "%s//", pmu->name),
							     pmu->name });
	for (; *name; name++) {
		struct pmu_alias alias = {};
		const char *names = pmu->is_core ? arena_format(arena, "%s OR %s/%s/", *name,
								pmu->name, *name) :
						   arena_format(arena, "%s/%s/", pmu->name, *name);

		pmu_find_alias(pmu, *name, arena, &alias);
		TRY(add(events, (struct available_event){ names, pmu->name, alias.terms,
							  .unit = alias.unit }));
	}
	return NULL;
}

static struct error *list_tracepoints(struct host *host, available_events *events)
{
	AUTO_FREE tracepoints found = {};

	TRY(tracefs_find(host, "*", "*", &found));
	vector_for_each(tracepoint, &found) {
		const char *name =
			arena_format(&host->arena, "%s:%s", tracepoint->system, tracepoint->name);

		TRY(add(events, (struct available_event){ name, "tracepoint" }));
	}
	return NULL;
}

static struct error *list_timers(available_events *events)
{
	for (enum event_timer timer = TIMER_NONE + 1; timer < TIMER_COUNT; timer++)
		TRY(add(events, (struct available_event){ event_timer_name(timer), "tool" }));
	return NULL;
}

static const char *vendor_terms(const struct attr *attr, struct arena *arena)
{
	if (!attr->config1)
		return arena_format(arena, "config=%#" PRIx64, attr->config);
	return arena_format(arena, "config=%#" PRIx64 ",config1=%#" PRIx64, attr->config,
			    attr->config1);
}

/* The library knows the CPU even in a virtual machine that has none of its PMUs. */
static struct error *list_vendors(struct host *host, available_events *events)
{
	AUTO_FREE vendor_events known = {};

	if (host_count_core_pmus(host))
		TRY(vendor_events_list(&host->arena, &known));
	vector_for_each(event, &known) {
		vector_for_each(pmu, &host->pmus) {
			if (pmu_takes_type(pmu, event->attr.type))
				TRY(add(events, (struct available_event){
							event->name, pmu->name,
							vendor_terms(&event->attr, &host->arena),
							event->description }));
		}
	}
	return NULL;
}

struct error *available_events_list(struct host *host, enum event_family family,
				    available_events *events)
{
	switch (family) {
	case FAMILY_HARDWARE:
		return list_generic(host, EVENT_HARDWARE, events);
	case FAMILY_SOFTWARE:
		return list_generic(host, EVENT_SOFTWARE, events);
	case FAMILY_CACHE:
		return list_generic(host, EVENT_HW_CACHE, events);
	case FAMILY_TRACEPOINT:
		return list_tracepoints(host, events);
	case FAMILY_TIMER:
		return list_timers(events);
	case FAMILY_VENDOR:
		return list_vendors(host, events);
	default:
		vector_for_each(pmu, &host->pmus)
			TRY(list_pmu(host, pmu, events));
		return NULL;
	}
}
