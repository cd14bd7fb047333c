#include "tools/top/history.h"

#include "profile/merge.h"
#include "profile/tables.h"

#define LEAST_WEIGHT 0.01

struct error *top_history_add(struct top_history *history, struct profile *profile)
{
	vector_for_each(mapping, &profile->mappings)
		mapping->object = NULL;
	TRY_ALLOC(vector_push(&history->profiles, (struct fading_profile){ *profile, 1 }));
	*profile = (struct profile){};
	return NULL;
}

/* Leaves out the stacks of which less than half a sample remains. */
static struct error *copy_weighted(const struct profile *from, double weight,
				   struct profile_stacks *copy)
{
	const struct profile_stacks *stacks = &from->stacks;
	size_t kept = 0;
	u64 location_count = 0;

	TRY(profile_stacks_resize(copy, stacks->count, stacks->starts[stacks->count]));
	for (u32 stack = 0; stack < stacks->count; stack++) {
		for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
			copy->values[value][kept] =
				(u64)((double)stacks->values[value][stack] * weight + 0.5);
		if (!copy->values[PROFILE_SAMPLES][kept])
			continue;
		copy->labels[kept] = stacks->labels[stack];
		copy->leaf[kept] = stacks->leaf[stack];
		copy->starts[kept++] = location_count;
		memcpy(copy->locations + location_count, stack_locations(from, stack),
		       stack_depth(from, stack) * sizeof(*copy->locations));
		location_count += stack_depth(from, stack);
	}
	return profile_stacks_resize(copy, kept, location_count);
}

/* A merge uses up only the stacks, so the other tables need no copy. */
static struct error *merge_fading(struct profile_merger *merger,
				  const struct fading_profile *fading)
{
	CLEANUP(profile_deinit) struct profile owner = {};
	struct profile weighted = fading->profile;

	if (!weighted.stacks.count)
		return NULL;
	TRY(copy_weighted(&fading->profile, fading->weight, &owner.stacks));
	weighted.stacks = owner.stacks;

	struct error *error = profile_merge(merger, &weighted, 1);

	owner.stacks = weighted.stacks;
	return error;
}

struct error *top_history_merge_into(const struct top_history *history, struct profile *profile)
{
	CLEANUP(profile_merger_deinit) struct profile_merger merger = { .keeps_objects = true };

	if (!history->profiles.count)
		return NULL;
	TRY(profile_merge(&merger, profile, 1));
	vector_for_each(fading, &history->profiles)
		TRY(merge_fading(&merger, fading));
	/* A merge drops events without samples, so with none at all the profile is better as it is.
	 */
	if (merger.profile.stacks.count) {
		profile_deinit(profile);
		*profile = merger.profile;
		merger.profile = (struct profile){};
	}
	return NULL;
}

void top_history_decay(struct top_history *history, double factor)
{
	size_t kept = 0;

	vector_for_each(fading, &history->profiles) {
		fading->weight *= factor;
		if (fading->weight >= LEAST_WEIGHT)
			history->profiles.items[kept++] = *fading;
		else
			profile_deinit(&fading->profile);
	}
	history->profiles.count = kept;
}

void top_history_deinit(struct top_history *history)
{
	top_history_decay(history, 0);
	vector_deinit(&history->profiles);
}
