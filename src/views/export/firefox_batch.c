#include "views/export/firefox_batch.h"

#include "base/parallel.h"

#define BATCH_SIZE ((size_t)16)
/* Fewer samples than this are written sooner than a thread starts. */
#define MOMENTS_PER_THREAD 1024

struct batch {
	const struct merged_profile *merged;
	const struct firefox_track *tracks;
	struct json *json;		 /* the first track goes straight here */
	struct buffer texts[BATCH_SIZE]; /* and the others wait here */
	u32 *leaf_by_stack;
	u32 *first_frames[BATCH_SIZE];
};

static void batch_deinit(struct batch *batch)
{
	for (size_t i = 0; i < BATCH_SIZE; i++) {
		buffer_deinit(&batch->texts[i]);
		free(batch->first_frames[i]);
	}
	free(batch->leaf_by_stack);
}

static struct error *write_track(void *context, size_t index, size_t thread)
{
	struct batch *batch = context;
	u32 **first_frames = &batch->first_frames[thread];
	struct output_stream stream = { .fd = -1 };
	struct json own = { .stream = &stream };

	if (!*first_frames)
		TRY_ALLOC(*first_frames = calloc(batch->merged->locations.count + 1, sizeof(u32)));

	struct firefox_scratch scratch = { batch->leaf_by_stack, *first_frames };
	struct error *error = firefox_track_write(&batch->tracks[index], batch->merged, scratch,
						  index ? &own : batch->json);

	batch->texts[index] = stream.text;
	return error ?: buffer_check(&stream.text);
}

static struct error *write_batch(struct batch *batch, size_t count, size_t jobs)
{
	size_t moments = 0;

	for (size_t i = 0; i < count; i++)
		moments += batch->tracks[i].moments.count;
	TRY(parallel_for(count, MIN(1 + moments / MOMENTS_PER_THREAD, jobs), write_track, batch));
	for (size_t i = 1; i < count; i++) {
		json_long_literal(batch->json, NULL, buffer_bytes(&batch->texts[i]));
		buffer_deinit(&batch->texts[i]);
	}
	return NULL;
}

struct error *firefox_batch_write(const struct drawing *drawing, const struct firefox_track *tracks,
				  size_t count, struct json *json)
{
	CLEANUP(batch_deinit) struct batch batch = { .merged = drawing->merged, .json = json };

	TRY_ALLOC(batch.leaf_by_stack = calloc(drawing->merged->stacks.count + 1, sizeof(u32)));
	for (size_t done = 0; done < count; done += BATCH_SIZE) {
		batch.tracks = &tracks[done];
		TRY(write_batch(&batch, MIN(count - done, BATCH_SIZE), drawing->jobs));
	}
	return NULL;
}
