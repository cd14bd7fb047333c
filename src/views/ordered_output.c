#include "views/ordered_output.h"

#include <pthread.h>

#include "base/parallel.h"

#define MOST_WAITING (16 * MIB)

struct ordered_piece {
	struct ordering *ordering;
	struct buffer waiting; /* its text from before it was due */
	bool done;
};

struct ordering {
	struct output_stream *stream; /* only the turn that is due touches it */
	output_turn *write_turn;
	void *context;
	struct ordered_piece *turns;
	size_t count;
	struct buffer *texts; /* by thread */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t due, waiting_size;
	bool failed;
};

/* For the turn that is due, with the lock held, which it drops meanwhile. */
static void pass_on(struct ordered_piece *turn, struct bytes more)
{
	struct ordering *ordering = turn->ordering;

	ordering->waiting_size -= turn->waiting.size;
	pthread_mutex_unlock(&ordering->lock);
	output_stream_append(ordering->stream, buffer_bytes(&turn->waiting));
	output_stream_append(ordering->stream, more);
	buffer_deinit(&turn->waiting);
	pthread_mutex_lock(&ordering->lock);
	ordering->failed |= ordering->stream->failure != NULL;
}

static struct error *take_text(void *context, struct bytes text)
{
	struct ordered_piece *turn = context;
	struct ordering *ordering = turn->ordering;

	pthread_mutex_lock(&ordering->lock);
	while (turn != &ordering->turns[ordering->due] && ordering->waiting_size > MOST_WAITING &&
	       !ordering->failed)
		pthread_cond_wait(&ordering->changed, &ordering->lock);

	bool is_due = turn == &ordering->turns[ordering->due];

	if (is_due && !ordering->failed)
		pass_on(turn, text);
	else
		ordering->waiting_size += text.size;

	bool failed = ordering->failed;

	pthread_mutex_unlock(&ordering->lock);
	if (failed)
		return error_stop();
	if (!is_due)
		buffer_append(&turn->waiting, text.data, text.size);
	return buffer_check(&turn->waiting);
}

static void end_turn(struct ordered_piece *turn, bool failed)
{
	struct ordering *ordering = turn->ordering;

	pthread_mutex_lock(&ordering->lock);
	ordering->failed |= failed;
	turn->done = true;
	for (; ordering->due < ordering->count && turn == &ordering->turns[ordering->due] &&
	       turn->done && !ordering->failed;
	     turn++) {
		pass_on(turn, (struct bytes){});
		ordering->due++;
	}
	pthread_cond_broadcast(&ordering->changed);
	pthread_mutex_unlock(&ordering->lock);
}

static struct error *take_turn(void *context, size_t index, size_t thread)
{
	struct ordering *ordering = context;
	struct ordered_piece *turn = &ordering->turns[index];
	struct output_stream out = { .text = ordering->texts[thread],
				     .sink = { .write = take_text, .context = turn } };

	turn->ordering = ordering;

	struct error *error = ordering->write_turn(ordering->context, index, thread, &out);

	output_stream_flush(&out);
	ordering->texts[thread] = out.text;
	error = error_first(error, out.failure);
	end_turn(turn, error);
	/* The cause is another turn's, or the stream's, to report. */
	return error && error->code == ERROR_STOP ? NULL : error;
}

static struct error *take_turn_unless_failed(void *context, size_t index, size_t thread)
{
	struct ordering *ordering = context;

	pthread_mutex_lock(&ordering->lock);

	bool failed = ordering->failed;

	pthread_mutex_unlock(&ordering->lock);
	return failed ? NULL : take_turn(ordering, index, thread);
}

struct error *write_in_order(struct output_stream *stream, size_t count, size_t threads,
			     output_turn *turn, void *context)
{
	AUTO_FREE struct ordered_piece *turns = calloc(count + 1, sizeof(*turns));
	AUTO_FREE struct buffer *texts = calloc(threads + 1, sizeof(*texts));
	struct ordering ordering = { stream,
				     turn,
				     context,
				     turns,
				     count,
				     texts,
				     PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
				     PTHREAD_COND_INITIALIZER };

	TRY_ALLOC(turns && texts);

	struct error *error = parallel_for(count, threads, take_turn_unless_failed, &ordering);

	for (size_t i = 0; i < count; i++)
		buffer_deinit(&turns[i].waiting);
	for (size_t i = 0; i <= threads; i++)
		buffer_deinit(&texts[i]);
	return error;
}
