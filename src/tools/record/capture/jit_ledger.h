/*
 * Which processes have a perf map or jitdump that the recording needs and the cache lacks, for
 * whoever would remove those files. Any thread may call.
 */
#pragma once

#include <pthread.h>

#include "events/host/number_set.h"

/* All zeros vouches for no process. */
struct jit_ledger {
	pthread_mutex_t lock;
	bool is_kept; /* by a capture that copies such files, and every failure is in it */
	number_set unsaved;
};

/* `ledger` may be NULL for these two. */
void jit_ledger_note_unsaved(struct jit_ledger *ledger, s32 pid);
bool jit_ledger_is_secured(struct jit_ledger *ledger, s32 pid);

void jit_ledger_deinit(struct jit_ledger *ledger);
