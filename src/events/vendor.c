#include "events/vendor.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>

#include "base/shared_library.h"

#define LIBRARY_NAME "libpfm.so.4"
/* A newer library knows more PMUs than the PFM_PMU_MAX of the header that we were built with. */
#define MOST_TABLES 4096

#define LIBRARY_FUNCTIONS(X)   \
	X(initialize)          \
	X(get_pmu_info)        \
	X(get_event_next)      \
	X(get_event_info)      \
	X(get_event_attr_info) \
	X(get_os_event_encoding)

struct library {
#define DECLARE(name) typeof(pfm_##name) *(name);
	LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
};

#define DESCRIBE(name) SHARED_FUNCTION(struct library, name, "pfm_" #name),
static const struct shared_function functions[] = { LIBRARY_FUNCTIONS(DESCRIBE){} };

static struct error *load(struct library *call)
{
	struct error *error = shared_library_load(LIBRARY_NAME, functions, call);

	if (error) {
		error_destroy(error);
		return error_create(ERROR_NOT_FOUND,
				    "vendors' event names need libpfm4, which is not installed");
	}
	/* It fails on a CPU that it does not know, and no table is then present. */
	call->initialize();
	return NULL;
}

/* The next table of this machine's, from *number on. The generic events are our own business. */
static bool next_table(const struct library *call, int *number, pfm_pmu_info_t *table)
{
	while (*number < MOST_TABLES) {
		*table = (pfm_pmu_info_t){ .size = sizeof(*table) };
		if (call->get_pmu_info((*number)++, table) == PFM_SUCCESS && table->is_present &&
		    table->type != PFM_PMU_TYPE_OS_GENERIC)
			return true;
	}
	return false;
}

static bool encode(const struct library *call, const char *name, struct attr *attr)
{
	struct perf_event_attr encoded = {};
	pfm_perf_encode_arg_t request = { .attr = &encoded, .size = sizeof(request) };

	if (call->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
	    PFM_SUCCESS)
		return false;
	*attr = (struct attr){ .type = encoded.type,
			       .config = encoded.config,
			       .config1 = encoded.config1,
			       .config2 = encoded.config2 };
	return true;
}

static bool has_type(const vendor_events *events, u32 type)
{
	vector_for_each(event, events) {
		if (event->attr.type == type)
			return true;
	}
	return false;
}

struct error *vendor_events_find(const char *name, struct arena *arena, vendor_events *found)
{
	struct library call;
	pfm_pmu_info_t table;

	TRY(load(&call));
	for (int number = 0; next_table(&call, &number, &table);) {
		struct vendor_event event = { .name = name };
		const char *whole =
			strstr(name, "::") ? name : arena_format(arena, "%s::%s", table.name, name);

		TRY_ALLOC(whole);
		/* A core may have two tables: the architecture's, and its own. */
		if (encode(&call, whole, &event.attr) && !has_type(found, event.attr.type))
			TRY_ALLOC(vector_push(found, event));
	}
	return NULL;
}

struct vendor_listing {
	struct library call;
	struct arena *arena;
	vendor_events *events;
	pfm_pmu_info_t table;
};

/* One that cannot be encoded without more masks or modifiers is left out. */
static struct error *list_name(struct vendor_listing *listing, const char *event, const char *mask,
			       const char *description)
{
	const char *table = listing->table.name;
	char *whole = arena_format(listing->arena, "%s::%s%s%s", table, event, mask ? "." : "",
				   mask ?: "");
	struct vendor_event listed = { .description = description };

	TRY_ALLOC(whole);
	for (char *at = whole; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	listed.name = whole + strlen(table) + strlen("::");
	if (encode(&listing->call, whole, &listed.attr))
		TRY_ALLOC(vector_push(listing->events, listed));
	return NULL;
}

static struct error *list_event(struct vendor_listing *listing, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (listing->call.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return NULL;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (listing->call.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		TRY(list_name(listing, event.name, mask.name, mask.desc));
	}
	return has_masks ? NULL : list_name(listing, event.name, NULL, event.desc);
}

struct error *vendor_events_list(struct arena *arena, vendor_events *events)
{
	struct vendor_listing listing = { .arena = arena, .events = events };

	TRY(load(&listing.call));
	for (int number = 0; next_table(&listing.call, &number, &listing.table);) {
		for (int index = listing.table.first_event; index >= 0;
		     index = listing.call.get_event_next(index))
			TRY(list_event(&listing, index));
	}
	return NULL;
}
