#include "pipeline/batch.h"

/* Records alternate among the chunks of the CPUs, so a few recent ones are worth a look. */
#define RECENT_CHUNKS ((size_t)8)

bool batch_hold_new(struct batch *batch, struct chunk *chunk)
{
	for (size_t i = 1; i <= MIN(batch->chunks.count, RECENT_CHUNKS); i++) {
		if (batch->chunks.items[batch->chunks.count - i] == chunk)
			return true;
	}
	if (!vector_push(&batch->chunks, chunk))
		return false;
	chunk_hold(chunk);
	return true;
}

void batch_clear(struct batch *batch)
{
	vector_for_each(chunk, &batch->chunks)
		chunk_release(*chunk);
	scenes_clear(&batch->scenes);
	batch->chunks.count = batch->items.count = 0;
	batch->input_bytes = batch->output.size = 0;
}

void batch_deinit(struct batch *batch)
{
	batch_clear(batch);
	vector_deinit(&batch->items);
	vector_deinit(&batch->chunks);
	scenes_deinit(&batch->scenes);
	buffer_deinit(&batch->output);
	error_destroy(TAKE(batch->failure));
}
