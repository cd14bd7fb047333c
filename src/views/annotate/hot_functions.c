#include "views/annotate/hot_functions.h"

#define LARGEST_OFFSET (BIT(29) - 1)

/* Where a location of a profile lies. */
struct code_position {
	u32 function; /* PROFILE_NONE if in none */
	u32 offset;
};

void hot_functions_deinit(struct hot_functions *functions)
{
	vector_for_each(function, &functions->list)
		vector_deinit(&function->hits);
	vector_deinit(&functions->list);
	interner_deinit(&functions->keys);
	table_deinit(&functions->by_run_address);
	arena_deinit(&functions->arena);
}

/* Leaves the range empty if neither a symbol nor an unwind entry covers the location. */
static struct error *find_range(struct code_reader *reader, const struct profile *profile,
				const struct profile_location *location, struct code_range *range,
				u64 *within)
{
	const struct profile_mapping *mapping = location_mapping(profile, location);
	const struct profile_function *named =
		frame_function(profile, location_outer_frame(location));

	*range = (struct code_range){ .object = mapping ? mapping->object : NULL };
	if (!range->object)
		return NULL;
	if (named->kind == FUNCTION_UNKNOWN) {
		TRY(code_reader_bounds(reader, range->object, location->offset, &range->offset,
				       &range->size));
		*within = location->offset - range->offset;
	} else {
		*within = location->symbol_offset;
		range->name = named->name;
		range->size = location->symbol_size;
		/*
		 * Such an object is one function, but it may have been reached through the kernel.
		 */
		range->offset = mapping->kind == OBJECT_KSYMBOL ? 0 : location->offset - *within;
	}
	range->run_address = location->address - *within;
	return NULL;
}

static struct error *add_function(struct hot_functions *functions, struct hot_function function,
				  u32 *number)
{
	const u64 key[] = { function.range.object->index, function.range.offset };

	*number = interner_add(&functions->keys, key, sizeof(key));
	TRY_ALLOC(*number != INTERNER_NONE);
	if (*number < functions->list.count)
		return NULL;
	if (!function.range.name)
		TRY_ALLOC(function.range.name =
				  unnamed_function_name(&functions->arena, &function.range));
	TRY_ALLOC(vector_push(&functions->list, function));
	return NULL;
}

static struct error *place_locations(struct hot_functions *functions, const struct profile *profile,
				     struct code_position *places)
{
	CLEANUP(code_reader_deinit) struct code_reader reader = {};

	vector_for_each(location, &profile->locations) {
		struct code_position *place = &places[location - profile->locations.items];
		struct hot_function function = { .mapping = location_mapping(profile, location) };
		u64 within = 0;

		TRY(find_range(&reader, profile, location, &function.range, &within));
		*place = (struct code_position){ PROFILE_NONE, within };
		if (function.range.size && within <= LARGEST_OFFSET)
			TRY(add_function(functions, function, &place->function));
	}
	return NULL;
}

static struct error *add_hit(struct hot_functions *functions, u32 stack, struct code_position place,
			     enum hit_kind kind)
{
	if (place.function != PROFILE_NONE)
		TRY_ALLOC(vector_push(&functions->list.items[place.function].hits,
				      (struct code_hit){ stack, place.offset, kind }));
	return NULL;
}

static struct error *add_call_chain(struct hot_functions *functions,
				    const struct code_position *places, u32 stack)
{
	const struct profile *profile = functions->profile;
	const struct profile_location *table = profile->locations.items;
	const u32 *locations = stack_locations(profile, stack);
	struct code_position leaf = places[profile->stacks.leaf[stack]];

	TRY(add_hit(functions, stack, leaf, HIT_SAMPLE));
	if (!stack_labels(profile, stack)->has_call_chain || profile == functions->branches)
		return NULL;
	for (u32 i = 0; i < stack_depth(profile, stack); i++) {
		struct code_position place = places[locations[i]];

		if (table[locations[i]].is_return && place.offset)
			place.offset--;
		if (i || place.function != leaf.function)
			TRY(add_hit(functions, stack, place, HIT_CALL));
	}
	return NULL;
}

static struct error *add_branch(struct hot_functions *functions, const struct code_position *places,
				u32 stack)
{
	const struct profile *branches = functions->branches;
	const u32 *locations = stack_locations(branches, stack);
	struct code_position to = places[locations[0]], from = places[locations[1]];

	if (!stack_labels(branches, stack)->branch.not_taken) {
		TRY(add_hit(functions, stack, from, HIT_BRANCH_FROM));
		TRY(add_hit(functions, stack, to, HIT_BRANCH_TO));
	}
	if (stack_depth(branches, stack) <= 2)
		return NULL;

	struct code_position start = places[locations[2]];

	if (start.function != from.function || start.offset > from.offset)
		return NULL;
	TRY(add_hit(functions, stack, start, HIT_BLOCK_START));
	return add_hit(functions, stack, from, HIT_BLOCK_END);
}

static bool is_covered(const struct hot_functions *functions, const struct profile *profile,
		       u32 stack)
{
	if (profile == functions->profile && functions->covers)
		return functions->covers(functions->context, stack);
	return !stack_labels(profile, stack)->excluded;
}

static struct error *add_samples(struct hot_functions *functions)
{
	const struct profile *profile = functions->profile;
	size_t count = profile->locations.count;
	AUTO_FREE struct code_position *places = calloc(count + 1, sizeof(*places));

	TRY_ALLOC(places);
	TRY(place_locations(functions, profile, places));
	TRY_ALLOC(functions->by_location = arena_array(&functions->arena, count + 1, sizeof(u32)));
	for (size_t i = 0; i < count; i++)
		functions->by_location[i] = places[i].function;
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		if (!is_covered(functions, profile, stack))
			continue;
		count_add(&functions->event_counts[stack_labels(profile, stack)->event],
			  hit_count(functions, (struct code_hit){ .stack = stack }));
		TRY(add_call_chain(functions, places, stack));
	}
	return NULL;
}

static struct error *add_branches(struct hot_functions *functions)
{
	const struct profile *branches = functions->branches;
	AUTO_FREE struct code_position *places =
		calloc(branches->locations.count + 1, sizeof(*places));

	TRY_ALLOC(places);
	TRY(place_locations(functions, branches, places));
	for (u32 stack = 0; stack < branches->stacks.count; stack++) {
		if (is_covered(functions, branches, stack))
			TRY(add_branch(functions, places, stack));
	}
	return NULL;
}

/* Only code without a file needs this, and only there is a run address good for all processes. */
static struct error *index_run_addresses(struct hot_functions *functions)
{
	vector_for_each(function, &functions->list) {
		enum object_kind kind = function->mapping->kind;
		size_t known = functions->by_run_address.count;
		struct table_slot *slot;

		if (kind == OBJECT_FILE || kind == OBJECT_VDSO)
			continue;
		TRY_ALLOC(slot = table_insert(&functions->by_run_address,
					      function->range.run_address));
		slot->pointer = functions->by_run_address.count > known ? &function->range : NULL;
	}
	return NULL;
}

struct error *hot_functions_build(struct hot_functions *functions)
{
	TRY_ALLOC(functions->event_counts =
			  arena_array(&functions->arena, functions->profile->events.count + 1,
				      sizeof(struct count)));
	TRY(add_samples(functions));
	if (functions->branches)
		TRY(add_branches(functions));
	return index_run_addresses(functions);
}

const struct hot_function *hot_functions_find(const struct hot_functions *functions,
					      const struct object *object, u64 offset)
{
	const u64 key[] = { object->index, offset };
	u32 number = interner_find(&functions->keys, key, sizeof(key));

	return number == INTERNER_NONE ? NULL : &functions->list.items[number];
}

const struct hot_function *hot_functions_at(const struct hot_functions *functions, u32 location)
{
	u32 number = functions->by_location[location];

	return number == PROFILE_NONE ? NULL : &functions->list.items[number];
}

static const struct profile *profile_of(const struct hot_functions *functions, struct code_hit hit)
{
	return hit.kind <= HIT_CALL ? functions->profile : functions->branches;
}

int hit_column(const struct hot_functions *functions, struct code_hit hit, struct event_set events)
{
	u32 event = stack_labels(profile_of(functions, hit), hit.stack)->event;

	for (size_t i = 0; i < events.count; i++) {
		if (events.events[i] == event)
			return (int)i;
	}
	return -1;
}

struct count hit_count(const struct hot_functions *functions, struct code_hit hit)
{
	const struct profile *profile = profile_of(functions, hit);

	return (struct count){ stack_value(profile, hit.stack, PROFILE_SAMPLES),
			       stack_value(profile, hit.stack, PROFILE_PERIOD) };
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;

	return COMPARE(b->count.period, a->count.period)			      ?:
		       strcmp(a->function->mapping->name, b->function->mapping->name) ?:
		       strcmp(a->function->range.name, b->function->range.name)	      ?:
		       COMPARE(a->function, b->function);
}

struct error *hot_functions_rank(const struct hot_functions *functions, struct event_set events,
				 ranked_functions *ranked)
{
	vector_for_each(function, &functions->list) {
		struct ranked_function entry = { function };
		bool touched = false;

		vector_for_each(hit, &function->hits) {
			if (hit_column(functions, *hit, events) < 0)
				continue;
			touched = true;
			if (hit->kind == HIT_SAMPLE)
				count_add(&entry.count, hit_count(functions, *hit));
		}
		if (touched)
			TRY_ALLOC(vector_push(ranked, entry));
	}
	vector_sort(ranked, compare_ranked);
	return NULL;
}
