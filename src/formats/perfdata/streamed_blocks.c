#include "formats/perfdata/streamed_blocks.h"

#include <sys/eventfd.h>

#include "base/file.h"
#include "formats/perfdata/definitions.h"

/* A thread is worth starting once this many blocks have come. */
#define BLOCKS_WITHOUT_THREAD 2

void streamed_blocks_init(struct streamed_blocks *blocks, struct recording *recording, size_t part,
			  struct stream_options options, bool ordered, bool read_ahead)
{
	*blocks = (struct streamed_blocks){
		.ordered = ordered,
		/* A feed is in memory already. */
		.wants_thread = read_ahead && !recording->options.feed,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	stream_init(&blocks->stream, recording, part, options);
}

static struct streamed_block finish(struct streamed_block read)
{
	if (!read.error && read.block && !block_finish(read.block))
		read.error = error_no_memory();
	if (read.error)
		block_release(&read.block);
	return read;
}

/* A block ends with the bytes at hand, since a live pipe may then be silent for long. */
static struct streamed_block read_block(struct streamed_blocks *blocks)
{
	struct stream *stream = &blocks->stream;
	struct record *next = &blocks->next;
	struct streamed_block read = {};

	while (!read.defines && (!read.block || stream_has_record(stream))) {
		if (!next->data)
			read.error = stream_next(stream, next);
		if (!next->data) {
			/* The damage is for the end, which the next call finds again. */
			if (read.block)
				stream->damage = TAKE(read.error);
			break;
		}

		bool defines = !stream->expanding && definitions_are_late(stream->recording, next);

		if (read.block && (defines || !block_can_add(read.block, next, stream->expanding)))
			break;
		if (!read.block)
			read.block = block_create(next, stream->expanding, blocks->ordered);
		if (!read.block || !block_add(read.block, next)) {
			read.error = error_no_memory();
			break;
		}
		read.defines = defines;
		next->data = NULL;
	}
	return finish(read);
}

/* It pauses at a definition, so the taker can change the events while nobody else reads them. */
static void *read_ahead(void *argument)
{
	struct streamed_blocks *blocks = argument;

	for (bool more = true; more;) {
		struct streamed_block read = read_block(blocks);

		pthread_mutex_lock(&blocks->lock);
		blocks->queue[blocks->queued++ % STREAMED_BLOCKS_AHEAD] = read;
		blocks->paused =
			read.defines || blocks->queued - blocks->taken == STREAMED_BLOCKS_AHEAD;
		pthread_cond_signal(&blocks->changed);
		while (read.block && blocks->paused && !blocks->closing)
			pthread_cond_wait(&blocks->changed, &blocks->lock);
		more = read.block && !blocks->closing;
		pthread_mutex_unlock(&blocks->lock);
	}
	return NULL;
}

/* Without the means for a thread, the taker goes on reading by itself. */
static void start_thread(struct streamed_blocks *blocks)
{
	struct stream *stream = &blocks->stream;

	blocks->wants_thread = false;
	if (!stream->recording->seekable && (stream->interruption = eventfd(0, EFD_CLOEXEC)) < 0)
		return;
	blocks->has_thread = pthread_create(&blocks->thread, NULL, read_ahead, blocks) == 0;
}

static struct streamed_block *queued_at(struct streamed_blocks *blocks, u64 number)
{
	return &blocks->queue[number % STREAMED_BLOCKS_AHEAD];
}

static struct streamed_block await_block(struct streamed_blocks *blocks)
{
	pthread_mutex_lock(&blocks->lock);

	u64 waiting = blocks->queued - blocks->taken;

	if (blocks->paused && (!waiting || (waiting <= STREAMED_BLOCKS_AHEAD / 2 &&
					    !queued_at(blocks, blocks->queued - 1)->defines))) {
		blocks->paused = false;
		pthread_cond_signal(&blocks->changed);
	}
	while (blocks->taken == blocks->queued)
		pthread_cond_wait(&blocks->changed, &blocks->lock);

	struct streamed_block read = *queued_at(blocks, blocks->taken++);

	pthread_mutex_unlock(&blocks->lock);
	return read;
}

static struct error *define(struct streamed_blocks *blocks, struct block *block)
{
	struct record record;

	block_get_record(block, block->entries.items, &record);
	return error_wrap(definitions_apply_late(blocks->stream.recording, &record), "%s",
			  blocks->stream.part->path);
}

struct error *streamed_blocks_take(struct streamed_blocks *blocks, struct block **block)
{
	struct streamed_block read;

	if (blocks->wants_thread && blocks->taken == BLOCKS_WITHOUT_THREAD)
		start_thread(blocks);
	if (blocks->has_thread) {
		read = await_block(blocks);
	} else {
		read = read_block(blocks);
		blocks->queued = ++blocks->taken;
	}
	if (read.block && read.defines && (read.error = define(blocks, read.block)))
		block_release(&read.block);
	*block = read.block;
	return read.error;
}

void streamed_blocks_deinit(struct streamed_blocks *blocks)
{
	if (blocks->has_thread) {
		pthread_mutex_lock(&blocks->lock);
		blocks->closing = true;
		pthread_cond_signal(&blocks->changed);
		pthread_mutex_unlock(&blocks->lock);
		if (blocks->stream.interruption >= 0)
			eventfd_write(blocks->stream.interruption, 1);
		pthread_join(blocks->thread, NULL);
	}
	for (u64 i = blocks->taken; i < blocks->queued; i++) {
		block_release(&queued_at(blocks, i)->block);
		error_destroy(queued_at(blocks, i)->error);
	}
	file_close(&blocks->stream.interruption);
	stream_deinit(&blocks->stream);
}
