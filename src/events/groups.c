#include "events/groups.h"

/* Codes of Intel's cores, in the event and umask fields. */
#define CODE_MASK 0xffff
#define SLOTS_CODE 0x0400
#define FIRST_METRIC_CODE 0x8000
#define LAST_METRIC_CODE 0x8700
#define METRIC_EVENT_MASK 0xff
#define MEM_LOADS_AUX_CODE 0x8203

#define LEADER_ONLY_FLAGS (ATTR_PINNED | ATTR_EXCLUSIVE)

/* Moves an event forward in the list. */
static void move_event(struct selection *selection, size_t from, size_t to)
{
	struct selected_event **events = selection->events.items, *moved = events[from];

	memmove(events + to + 1, events + to, (from - to) * sizeof(*events));
	events[to] = moved;
}

static void join(struct selected_event *member, struct selected_event *leader)
{
	member->leader = leader;
	member->attr.flags &= ~LEADER_ONLY_FLAGS;
}

void groups_form(struct selection *selection, size_t first)
{
	while (first < selection->events.count) {
		struct selected_event *leader = selection->events.items[first++];
		const struct pmu *core = event_core(leader);

		for (size_t i = first; !leader->timer && i < selection->events.count; i++) {
			struct selected_event *member = selection->events.items[i];

			if (member->timer ||
			    (core && event_core(member) && event_core(member) != core))
				continue;
			core = core ?: event_core(member);
			join(member, leader);
			move_event(selection, i, first++);
		}
	}
}

/* Its code, if it is a core's own event, and otherwise 0. */
static u64 code_of(const struct selected_event *event)
{
	bool is_generic = event->attr.type == EVENT_HARDWARE || event->attr.type == EVENT_HW_CACHE;

	return event_core(event) && !is_generic ? event->attr.config & CODE_MASK : 0;
}

static bool is_slots(const struct selected_event *event)
{
	return code_of(event) == SLOTS_CODE && event->pmu->has_top_down;
}

bool event_needs_leader(const struct selected_event *event)
{
	u64 code = code_of(event);

	return code >= FIRST_METRIC_CODE && code <= LAST_METRIC_CODE &&
	       !(code & METRIC_EVENT_MASK) && event->pmu->has_top_down;
}

static struct selected_event *find_on(const struct selection *selection, const struct pmu *pmu,
				      bool (*is_wanted)(const struct selected_event *event))
{
	vector_for_each(event, &selection->events) {
		if ((*event)->pmu == pmu && is_wanted(*event))
			return *event;
	}
	return NULL;
}

/* It is made like one of its metrics, so that it has the same modifiers. */
static struct error *add_slots(struct selection *selection, const struct selected_event *metric,
			       struct selected_event **slots)
{
	struct host *host = selection->host;

	TRY_ALLOC(*slots = arena_copy(&host->arena, metric, sizeof(*metric)));
	TRY_ALLOC(vector_push(&selection->events, *slots));
	(*slots)->leader = *slots;
	(*slots)->text = "slots";
	(*slots)->attr.config = SLOTS_CODE;
	TRY_ALLOC((*slots)->name =
			  host_count_core_pmus(host) > 1 ?
				  arena_format(&host->arena, "%s/slots/", metric->pmu->name) :
				  "slots");
	return NULL;
}

static void merge_group_of(struct selection *selection, const struct selected_event *member,
			   struct selected_event *leader)
{
	const struct selected_event *former = member->leader;

	vector_for_each(event, &selection->events) {
		if ((*event)->leader != former)
			continue;
		leader->attr.flags |= (*event)->attr.flags & LEADER_ONLY_FLAGS;
		if (*event != leader)
			join(*event, leader);
	}
	leader->leader = leader;
}

/* Puts a leader, and after it its members, where the first of them is. */
static void bring_together(struct selection *selection, const struct selected_event *leader)
{
	size_t first = 0;

	while (selection->events.items[first]->leader != leader)
		first++;
	for (size_t i = first, next = first; i < selection->events.count; i++) {
		if (selection->events.items[i]->leader != leader)
			continue;
		move_event(selection, i, selection->events.items[i] == leader ? first : next);
		next++;
	}
}

struct error *groups_gather_top_down(struct selection *selection)
{
	vector_for_each(pmu, &selection->host->pmus) {
		struct selected_event *metric = find_on(selection, pmu, event_needs_leader);
		struct selected_event *slots = find_on(selection, pmu, is_slots);

		if (!metric)
			continue;
		if (!slots)
			TRY(add_slots(selection, metric, &slots));
		merge_group_of(selection, slots, slots);
		vector_for_each(event, &selection->events) {
			if ((*event)->pmu == pmu && event_needs_leader(*event) &&
			    !is_slots((*event)->leader))
				merge_group_of(selection, *event, slots);
		}
		slots->group_name = slots->group_name ?: "";
		bring_together(selection, slots);
	}
	return NULL;
}

const struct selected_event *group_sampler(const struct selection *selection,
					   const struct selected_event *leader)
{
	bool cannot_sample = leader->traces || code_of(leader) == MEM_LOADS_AUX_CODE;
	const struct selected_event *other = NULL;

	vector_for_each(event, &selection->events) {
		if ((*event)->leader != leader || *event == leader)
			continue;
		if (event_needs_leader(*event))
			cannot_sample = true;
		else if (!other)
			other = *event;
	}
	return cannot_sample && other ? other : leader;
}

static void take_over(struct selected_event *heir, const struct selected_event *leader)
{
	heir->attr.flags |=
		leader->attr.flags & (LEADER_ONLY_FLAGS | ATTR_DISABLED | ATTR_ENABLE_ON_EXEC);
	if (heir->attr.sample_period)
		return;
	heir->attr.sample_period = leader->attr.sample_period;
	heir->attr.flags |= leader->attr.flags & ATTR_FREQ;
}

void selection_remove(struct selection *selection, struct selected_event *removed)
{
	struct selected_event *heir = NULL;
	size_t kept = 0;

	selected_event_close(removed);
	vector_for_each(event, &selection->events) {
		if (*event == removed)
			continue;
		if ((*event)->leader == removed && !heir)
			take_over(heir = *event, removed);
		if ((*event)->leader == removed)
			(*event)->leader = heir;
		selection->events.items[kept++] = *event;
	}
	selection->events.count = kept;
}
