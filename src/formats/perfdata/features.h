/* Takes from the feature sections what steers our work. A damaged one yields what it still can. */
#pragma once

#include "formats/perfdata/recording.h"

MUST_CHECK struct error *features_digest(struct recording *recording);

/* For the (config, name) entries that perf wrote before there were event descriptions. */
#define EVENT_TYPE_ENTRY_SIZE 72
MUST_CHECK struct error *features_name_by_config(struct recording *recording, struct cursor entry);

struct cpu_position {
	s32 socket, die, core;
};

/* False if the recording does not say. Older ones have no dies, which are then 0. */
bool features_locate_cpu(const struct recording *recording, u32 cpu, struct cpu_position *position);
