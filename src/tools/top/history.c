#include "tools/top/history.h"

#include "profile/merge.h"

#define LEAST_WEIGHT 0.01

struct error *top_history_add(struct top_history *history, struct profile *profile)
{
	vector_for_each(mapping, &profile->mappings)
		mapping->object = NULL;
	TRY_ALLOC(vector_push(&history->profiles, (struct fading_profile){ *profile, 1 }));
	*profile = (struct profile){};
	return NULL;
}

struct error *top_history_merge_into(const struct top_history *history, struct profile *profile)
{
	CLEANUP(profile_merger_deinit) struct profile_merger merger = { .keeps_objects = true };

	if (!history->profiles.count)
		return NULL;
	TRY(profile_merge(&merger, profile, 1));
	vector_for_each(fading, &history->profiles)
		TRY(profile_merge_copy(&merger, &fading->profile, fading->weight, 1));
	/*
	 * A merge drops events without samples, so with none at all the profile is better as it is.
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
