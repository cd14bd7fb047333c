#include "events/available.h"

#include <errno.h>
#include <unistd.h>

#include "events/generic.h"
#include "events/host/system_file.h"
#include "events/open.h"

static struct error *add(available_events *events, const char *names, const char *definition)
{
	TRY_ALLOC(names && vector_push(events, (struct available_event){ names, definition }));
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
		if (attr.type == type && (type == EVENT_SOFTWARE || can_count(host, attr)))
			TRY(add(events, arena_string(&host->arena, buffer_terminate(&names)),
				NULL));
	}
	return buffer_check(&names);
}

static struct error *list_pmu(struct host *host, const struct pmu *pmu, available_events *events)
{
	struct arena *arena = &host->arena;
	const char *const *name = pmu_aliases(pmu, arena);

	/* A tracer such as intel_pt has terms, and no names. */
	if (!*name && *system_names(arena, "%s/format", pmu->path))
		return add(events, arena_format(arena, "%s//", pmu->name), NULL);
	for (; *name; name++)
		TRY(add(events,
			pmu->is_core ?
				arena_format(arena, "%s OR %s/%s/", *name, pmu->name, *name) :
				arena_format(arena, "%s/%s/", pmu->name, *name),
			system_text(arena, "%s/events/%s", pmu->path, *name)));
	return NULL;
}

static struct error *list_tracepoints(struct host *host, available_events *events)
{
	AUTO_FREE tracepoints found = {};

	TRY(tracefs_find(host, "*", "*", &found));
	vector_for_each(tracepoint, &found)
		TRY(add(events,
			arena_format(&host->arena, "%s:%s", tracepoint->system, tracepoint->name),
			NULL));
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
	default:
		vector_for_each(pmu, &host->pmus)
			TRY(list_pmu(host, pmu, events));
		return NULL;
	}
}
