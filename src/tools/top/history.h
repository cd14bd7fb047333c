/* The profiles of sessions that have ended, while they fade. One thread at a time. */
#pragma once

#include "profile/profile.h"

/* All zeros is empty. */
struct top_history {
	VECTOR(struct fading_profile {
		struct profile profile;
		double weight;
	}) profiles;
};

/* Takes over the profile, whose session may then be closed. */
MUST_CHECK struct error *top_history_add(struct top_history *history, struct profile *profile);

/* Adds what is left of the history to a profile. */
MUST_CHECK struct error *top_history_merge_into(const struct top_history *history,
						struct profile *profile);

void top_history_decay(struct top_history *history, double factor);
void top_history_deinit(struct top_history *history);
