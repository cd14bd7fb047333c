#include "events/selection.h"

#include <unistd.h>

#include "base/text.h"
#include "events/groups.h"
#include "events/resolve.h"

#define LEVELS (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV)
#define MACHINES (ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST)
#define PRECISION_STEP BIT(ATTR_PRECISE_IP_SHIFT)

static const struct {
	char letter;
	u64 family, exclusion;
} inclusions[] = {
	{ 'u', LEVELS, ATTR_EXCLUDE_USER },    { 'k', LEVELS, ATTR_EXCLUDE_KERNEL },
	{ 'h', LEVELS, ATTR_EXCLUDE_HV },      { 'H', MACHINES, ATTR_EXCLUDE_HOST },
	{ 'G', MACHINES, ATTR_EXCLUDE_GUEST },
};

static struct error *apply_modifiers(struct selected_event *event, const char *letters)
{
	u64 *flags = &event->attr.flags, named = 0, included = 0;

	for (size_t i = 0; i < ARRAY_SIZE(inclusions); i++) {
		if (strchr(letters, inclusions[i].letter)) {
			named |= inclusions[i].family;
			included |= inclusions[i].exclusion;
		}
	}
	*flags |= named & ~included;
	event->levels_chosen = named & LEVELS;
	for (const char *at = letters; (at = strchr(at, 'p')); at++) {
		if ((*flags & ATTR_PRECISE_IP) == ATTR_PRECISE_IP)
			return error_create(ERROR_USAGE, "the highest precision is ppp");
		*flags += PRECISION_STEP;
	}
	*flags |= strchr(letters, 'I') ? ATTR_EXCLUDE_IDLE : 0;
	*flags |= strchr(letters, 'D') ? ATTR_PINNED : 0;
	*flags |= strchr(letters, 'e') ? ATTR_EXCLUSIVE : 0;
	event->most_precise = strchr(letters, 'P');
	event->reads_counters = strchr(letters, 'S');
	event->weak_group = strchr(letters, 'W');
	return NULL;
}

/* Appends the events that one name stands for, each on its own for now. */
static struct error *add_parsed(struct selection *selection, const struct parsed_event *parsed)
{
	const char *modifiers = arena_format(&selection->host->arena, "%s%s", parsed->modifiers,
					     parsed->group_modifiers);
	size_t first = selection->events.count;

	TRY_ALLOC(modifiers);
	TRY(resolve_event(selection, parsed));
	for (size_t i = first; i < selection->events.count; i++) {
		selection->events.items[i]->typed = selection->typed_count;
		selection->events.items[i]->group_name = parsed->group_name;
		TRY(apply_modifiers(selection->events.items[i], modifiers));
	}
	selection->typed_count++;
	return NULL;
}

struct error *selection_add(struct selection *selection, const char *list)
{
	AUTO_FREE parsed_events parsed = {};
	size_t group_start = 0;

	TRY(error_wrap(event_syntax_parse(list, &selection->host->arena, &parsed), "event '%s'",
		       list));
	vector_for_each(event, &parsed) {
		bool is_last = event == vector_last(&parsed);

		if (event->opens_group)
			group_start = selection->events.count;
		TRY(error_wrap(add_parsed(selection, event), "event '%s'", event->text));
		if (event->group_name && (is_last || event[1].opens_group || !event[1].group_name))
			groups_form(selection, group_start);
	}
	return NULL;
}

static struct error *add_request(struct selection *selection, const struct event_request *request)
{
	const char *filter = request->filter;
	u32 first = selection->typed_count;

	TRY(selection_add(selection, request->list));
	if (request->excludes_self)
		TRY_ALLOC(filter = arena_format(&selection->host->arena, "%s%s%scommon_pid != %d",
						filter ? "(" : "", filter ?: "",
						filter ? ") && " : "", getpid()));
	vector_for_each(slot, &selection->events) {
		struct selected_event *event = *slot;

		if (event->typed < first)
			continue;
		event->borrows_filter = event->typed < selection->typed_count - 1;
		if (!event->borrows_filter || event->tracepoint.name)
			event->filter = event->tracepoint.name || request->excludes_self ?
						filter :
						request->address_filter;
	}
	return NULL;
}

struct error *selection_add_requests(struct selection *selection, const event_requests *requests,
				     const char *defaults)
{
	u32 confined = UINT32_MAX;

	vector_for_each(request, requests) {
		TRY(add_request(selection, request));
		if (request->precedes_cgroups)
			confined = selection->typed_count;
	}
	vector_for_each(event, &selection->events)
		(*event)->escapes_cgroup = (*event)->typed >= confined;
	if (requests->count)
		return groups_gather_top_down(selection);
	TRY(selection_add(selection, defaults));
	vector_for_each(event, &selection->events)
		(*event)->is_default = true;
	return NULL;
}

struct error *selection_add_tracker(struct selection *selection, struct selected_event **tracker)
{
	TRY(selection_add(selection, "dummy:u"));
	*tracker = *vector_last(&selection->events);
	(*tracker)->side_band_only = (*tracker)->plain_samples = (*tracker)->tracks = true;
	(*tracker)->attr.flags |= ATTR_EXCLUDE_GUEST;
	(*tracker)->overrides.period = 1;
	return NULL;
}

struct error *selection_assign_cgroups(struct selection *selection, const char *list)
{
	AUTO_FREE VECTOR(const char *) names = {};
	struct text rest = text_from_string(list), name;
	bool is_single = !strchr(list, ',');

	while (text_next_field(&rest, ',', &name)) {
		const char *copy = arena_copy(&selection->host->arena, name.at, text_length(name));

		TRY_ALLOC(copy && vector_push(&names, copy));
	}
	if (names.count > selection->events.count)
		return error_create(ERROR_USAGE, "there are more cgroups than events");
	vector_for_each(slot, &selection->events) {
		struct selected_event *event = *slot;
		/* perf wants one for each of the events that a name stands for. */
		size_t index = names.count > selection->typed_count ?
				       (size_t)(slot - selection->events.items) :
				       event->typed;

		if (is_single && !event->escapes_cgroup)
			index = 0;
		event->cgroup =
			index < names.count && *names.items[index] ? names.items[index] : NULL;
		if (strcmp(event->cgroup ?: "", event->leader->cgroup ?: "") != 0)
			return error_create(ERROR_USAGE,
					    "%s and %s are a group, and need the same cgroup",
					    event->leader->name, event->name);
	}
	return NULL;
}

size_t selection_group_size(const struct selection *selection, const struct selected_event *leader)
{
	size_t size = 0;

	vector_for_each(event, &selection->events)
		size += (*event)->leader == leader;
	return size;
}

bool selection_overwrites(const struct selection *selection)
{
	vector_for_each(event, &selection->events) {
		if (event_overwrites(*event))
			return true;
	}
	return false;
}

void selected_event_close(struct selected_event *event)
{
	vector_for_each(instance, &event->instances)
		close(instance->fd);
	vector_deinit(&event->instances);
}

void selection_deinit(struct selection *selection)
{
	vector_for_each(event, &selection->events)
		selected_event_close(*event);
	vector_deinit(&selection->events);
}
