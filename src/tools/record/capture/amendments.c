#include "tools/record/capture/amendments.h"

/* Readers apply a record without a time on arrival, which for an amendment may be too late. */
#define EARLIEST_TIME 1

void amendments_add(struct amendments *amendments, const struct change *change,
		    const struct build_id *id, u32 tag)
{
	struct mmap_record mapping = change->mapping;
	struct record_origin origin = change->origin;

	mapping.build_id = amendments->carry_ids ? *id : (struct build_id){};
	mapping.tag = tag;
	origin.id.time = MAX(origin.id.time, EARLIEST_TIME);
	pthread_mutex_lock(&amendments->lock);
	if (change->part == amendments->part)
		compose_mmap(&amendments->ready, RECORD_MMAP2, change->mode, &mapping, &origin);
	pthread_mutex_unlock(&amendments->lock);
}

bool amendments_take(struct amendments *amendments, struct composer *records)
{
	bool settled = !amendments->outstanding;
	struct buffer *ready = &amendments->ready.out;

	pthread_mutex_lock(&amendments->lock);
	buffer_append(&records->out, ready->data, ready->size);
	records->out.failed |= ready->failed;
	ready->size = 0;
	pthread_mutex_unlock(&amendments->lock);
	return settled;
}

void amendments_begin_part(struct amendments *amendments, u32 part)
{
	pthread_mutex_lock(&amendments->lock);
	amendments->part = part;
	amendments->ready.out.size = 0;
	pthread_mutex_unlock(&amendments->lock);
}

void amendments_deinit(struct amendments *amendments)
{
	composer_deinit(&amendments->ready);
}
