/* Mapping records that are repeated with what the kernel left out. Any thread may call. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "tools/record/capture/activity.h"

/* All zeros but for `carry_ids` is ready for use. */
struct amendments {
	bool carry_ids;		 /* else mappings name their files by inode */
	atomic_uint outstanding; /* jobs that may still yield one */

	pthread_mutex_t lock;
	struct composer ready;
	u32 part;
};

/* `tag` is a fingerprint's, or 0. It is dropped if the change was for an earlier part. */
void amendments_add(struct amendments *amendments, const struct change *change,
		    const struct build_id *id, u32 tag);

/* Appends those that are ready. True if none is outstanding. */
bool amendments_take(struct amendments *amendments, struct composer *records);

void amendments_begin_part(struct amendments *amendments, u32 part);
void amendments_deinit(struct amendments *amendments);
