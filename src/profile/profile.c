#include "profile/profile.h"

#include "base/buffer.h"
#include "base/parallel.h"
#include "profile/branch_history.h"
#include "profile/details.h"
#include "profile/tables.h"

const char *function_kind_name(enum function_kind kind)
{
	static const char *const names[FUNCTION_KIND_COUNT] = { "user",	   "kernel",  "jit",
								"inlined", "unknown", "thread" };

	return names[kind];
}

/* With one row to spare, for the end of the last stack. */
#define resize_column(column, count) \
	vector_grow(&(column), &(size_t){ 0 }, (count) + 1, sizeof(*(column)))

struct error *profile_stacks_resize(struct profile_stacks *stacks, size_t count,
				    size_t location_count)
{
	if (count >= PROFILE_NONE)
		return error_create(ERROR_LIMIT, "there are too many distinct stacks");
	TRY_ALLOC(resize_column(stacks->labels, count) && resize_column(stacks->leaf, count) &&
		  resize_column(stacks->starts, count) &&
		  resize_column(stacks->locations, location_count));
	for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
		TRY_ALLOC(resize_column(stacks->values[value], count));
	stacks->count = count;
	stacks->starts[count] = location_count;
	return NULL;
}

struct error *profile_samples_resize(struct profile_samples *samples, size_t count)
{
	TRY_ALLOC(resize_column(samples->time, count) && resize_column(samples->period, count) &&
		  resize_column(samples->stack, count));
	samples->count = count;
	return NULL;
}

struct renumbering {
	struct profile_stacks *stacks;
	const u32 *labels, *locations;
};

static struct error *renumber_slice(void *context, struct slice slice)
{
	const struct renumbering *numbers = context;
	struct profile_stacks *stacks = numbers->stacks;

	for (size_t i = slice.first; i < slice.end; i++) {
		stacks->labels[i] = numbers->labels[stacks->labels[i]];
		stacks->leaf[i] = numbers->locations[stacks->leaf[i]];
	}
	for (u64 i = stacks->starts[slice.first]; i < stacks->starts[slice.end]; i++)
		stacks->locations[i] = numbers->locations[stacks->locations[i]];
	return NULL;
}

struct error *profile_stacks_renumber(struct profile_stacks *stacks, const u32 *labels,
				      const u32 *locations, unsigned int jobs)
{
	return parallel_slices(stacks->count, STACKS_PER_SLICE, jobs, renumber_slice,
			       &(struct renumbering){ stacks, labels, locations });
}

/* Recorders add modifiers unasked, such as `:u` for a user who may not see the kernel. */
static bool find_modified_event(const struct profile *profile, const char *name, u32 *event)
{
	size_t found = 0;

	for (u32 i = 0; i < profile->events.count; i++) {
		const char *own = profile->events.items[i].name;

		if (!starts_with(own, name) || own[strlen(name)] != ':')
			continue;

		const char *modifiers = own + strlen(name) + 1;

		if (!modifiers[strspn(modifiers, "ukhGHpP")]) {
			*event = i;
			found++;
		}
	}
	return found == 1;
}

struct error *profile_find_event(const struct profile *profile, const char *name, u32 *event)
{
	CLEANUP(buffer_deinit) struct buffer known = {};

	for (*event = 0; name && *event < profile->events.count; ++*event) {
		if (strcmp(profile->events.items[*event].name, name) == 0)
			return NULL;
		buffer_printf(&known, " %s", profile->events.items[*event].name);
	}
	if (!name || find_modified_event(profile, name, event))
		return NULL;
	return error_create(ERROR_USAGE, "no samples of the event '%s'; %s%s", name,
			    known.size ? "those with samples are:" : "no event has any",
			    buffer_terminate(&known));
}

void profile_stacks_move(struct profile_stacks *stacks, u32 from, u32 to, u64 *location_count)
{
	u64 start = stacks->starts[from], depth = stacks->starts[from + 1] - start;

	stacks->labels[to] = stacks->labels[from];
	stacks->leaf[to] = stacks->leaf[from];
	for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
		stacks->values[value][to] = stacks->values[value][from];
	stacks->starts[to] = *location_count;
	memmove(&stacks->locations[*location_count], &stacks->locations[start],
		depth * sizeof(*stacks->locations));
	*location_count += depth;
}

static void renumber_samples(struct profile_samples *samples, const u32 *stacks)
{
	size_t kept = 0;

	for (size_t i = 0; i < samples->count; i++) {
		if (stacks[samples->stack[i]] == PROFILE_NONE)
			continue;
		samples->time[kept] = samples->time[i];
		samples->period[kept] = samples->period[i];
		samples->stack[kept++] = stacks[samples->stack[i]];
	}
	samples->count = kept;
}

struct error *profile_keep_event(struct profile *profile, u32 event)
{
	AUTO_FREE u32 *numbers = calloc(profile->stacks.count + 1, sizeof(*numbers));
	u64 location_count = 0;
	u32 kept = 0;

	TRY_ALLOC(numbers);
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		numbers[stack] =
			stack_labels(profile, stack)->event == event ? kept++ : PROFILE_NONE;
		if (numbers[stack] != PROFILE_NONE)
			profile_stacks_move(&profile->stacks, stack, numbers[stack],
					    &location_count);
	}
	renumber_samples(&profile->samples, numbers);
	vector_for_each(labels, &profile->labels)
		labels->event = 0;
	profile->events.items[0] = profile->events.items[event];
	profile->events.items[0].leader = 0;
	profile->events.count = 1;
	return profile_stacks_resize(&profile->stacks, kept, location_count);
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->inputs);
	vector_deinit(&profile->events);
	vector_deinit(&profile->threads);
	vector_deinit(&profile->labels);
	vector_deinit(&profile->mappings);
	vector_deinit(&profile->functions);
	vector_deinit(&profile->frames);
	vector_deinit(&profile->locations);
	free(profile->stacks.labels);
	free(profile->stacks.leaf);
	for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
		free(profile->stacks.values[value]);
	free(profile->stacks.starts);
	free(profile->stacks.locations);
	free(profile->samples.time);
	free(profile->samples.period);
	free(profile->samples.stack);
	interner_deinit(&profile->strings);
	*profile = (struct profile){};
}

struct error *profile_keep_labels(struct profile *profile, struct profile_labels *labels)
{
	struct interner *strings = &profile->strings;

	if (labels->trace)
		TRY_ALLOC(labels->trace = interner_string(strings, labels->trace));
	if (!labels->details)
		return NULL;

	struct profile_details details = *labels->details;

	for (size_t i = 0; i < DETAIL_COUNT; i++) {
		if (details.texts[i])
			TRY_ALLOC(details.texts[i] = interner_string(strings, details.texts[i]));
	}
	if (details.history)
		TRY_ALLOC(details.history = interner_keep(strings, details.history,
							  branch_history_size(details.history)));
	TRY_ALLOC(labels->details = interner_keep(strings, &details, sizeof(details)));
	return NULL;
}
