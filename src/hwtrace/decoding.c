#include "hwtrace/decoding.h"

#include "hwtrace/queue_decoder.h"

/* The steps of one run from each queue add up to about this many. */
#define STEP_BUDGET (64 * KIB)
#define SHORTEST_RUN 256
#define LONGEST_RUN 4096

enum lane_state {
	LANE_WAITING, /* in the line for a thread */
	LANE_RUNNING,
	LANE_READY,
	LANE_DONE,
};

/* Whoever set a lane running owns the rest of it until it is ready. */
struct lane {
	enum lane_state state;
	struct lane *earlier, *later; /* in the line */
	struct queue_decoder decoder;
	steps run;
	struct error *error;
};

struct decoding {
	const struct trace *trace;
	size_t step_limit;
	struct lane *lanes;
	VECTOR(pthread_t) threads;

	pthread_mutex_t lock; /* for the lanes' states and all below */
	pthread_cond_t work_waits, run_ready;
	struct lane line; /* the head of a ring */
	bool stopping;
};

static void join_line(struct decoding *decoding, struct lane *lane)
{
	lane->state = LANE_WAITING;
	lane->later = &decoding->line;
	lane->earlier = decoding->line.earlier;
	lane->earlier->later = lane->later->earlier = lane;
	pthread_cond_signal(&decoding->work_waits);
}

static struct error *decode_run(const struct decoding *decoding, struct lane *lane)
{
	const struct trace *trace = decoding->trace;

	if (!lane->decoder.flow.trace)
		TRY(queue_decoder_init(&lane->decoder, trace,
				       &trace->queues.items[lane - decoding->lanes],
				       decoding->step_limit));
	return queue_decoder_run(&lane->decoder, &lane->run);
}

/* Called with the lock held, which it lets go of while it works. */
static void run_lane(struct decoding *decoding, struct lane *lane)
{
	lane->earlier->later = lane->later;
	lane->later->earlier = lane->earlier;
	lane->state = LANE_RUNNING;
	pthread_mutex_unlock(&decoding->lock);
	lane->error = decode_run(decoding, lane);
	if (lane->decoder.ended)
		queue_decoder_deinit(&lane->decoder);
	pthread_mutex_lock(&decoding->lock);
	lane->state = LANE_READY;
	pthread_cond_signal(&decoding->run_ready);
}

static void *work(void *argument)
{
	struct decoding *decoding = argument;

	pthread_mutex_lock(&decoding->lock);
	while (!decoding->stopping) {
		if (decoding->line.later == &decoding->line)
			pthread_cond_wait(&decoding->work_waits, &decoding->lock);
		else
			run_lane(decoding, decoding->line.later);
	}
	pthread_mutex_unlock(&decoding->lock);
	return NULL;
}

struct error *decoding_start(const struct trace *trace, unsigned int jobs,
			     struct decoding **started)
{
	size_t count = trace->queues.count, threads = jobs > 1 ? MIN(jobs, count) : 0;
	struct decoding *decoding;
	pthread_t thread;

	TRY_ALLOC(*started = decoding = calloc(1, sizeof(*decoding)));
	decoding->trace = trace;
	decoding->step_limit = MIN(MAX(STEP_BUDGET / (count + 1), SHORTEST_RUN), LONGEST_RUN);
	decoding->line.earlier = decoding->line.later = &decoding->line;
	pthread_mutex_init(&decoding->lock, NULL);
	pthread_cond_init(&decoding->work_waits, NULL);
	pthread_cond_init(&decoding->run_ready, NULL);
	TRY_ALLOC(decoding->lanes = calloc(count + 1, sizeof(*decoding->lanes)));
	for (size_t i = 0; i < count; i++)
		join_line(decoding, &decoding->lanes[i]);
	TRY_ALLOC(vector_reserve(&decoding->threads, threads));
	/* Work for which there is no thread falls to the reader. */
	while (decoding->threads.count < threads && !pthread_create(&thread, NULL, work, decoding))
		decoding->threads.items[decoding->threads.count++] = thread;
	return NULL;
}

void decoding_stop(struct decoding *decoding)
{
	if (!decoding)
		return;
	pthread_mutex_lock(&decoding->lock);
	decoding->stopping = true;
	pthread_cond_broadcast(&decoding->work_waits);
	pthread_mutex_unlock(&decoding->lock);
	vector_for_each(thread, &decoding->threads)
		pthread_join(*thread, NULL);
	for (size_t i = 0; decoding->lanes && i < decoding->trace->queues.count; i++) {
		queue_decoder_deinit(&decoding->lanes[i].decoder);
		vector_deinit(&decoding->lanes[i].run);
		error_destroy(decoding->lanes[i].error);
	}
	pthread_cond_destroy(&decoding->run_ready);
	pthread_cond_destroy(&decoding->work_waits);
	pthread_mutex_destroy(&decoding->lock);
	vector_deinit(&decoding->threads);
	free(decoding->lanes);
	free(decoding);
}

struct error *decoding_next(struct decoding *decoding, size_t queue, steps *run)
{
	struct lane *lane = &decoding->lanes[queue];
	struct error *error;
	steps spent = *run;

	pthread_mutex_lock(&decoding->lock);
	if (lane->state == LANE_WAITING)
		run_lane(decoding, lane);
	while (lane->state == LANE_RUNNING)
		pthread_cond_wait(&decoding->run_ready, &decoding->lock);
	*run = lane->run;
	lane->run = spent;
	error = TAKE(lane->error);
	if (error || lane->decoder.ended) {
		lane->state = LANE_DONE;
		vector_deinit(&lane->run);
	} else {
		join_line(decoding, lane);
	}
	pthread_mutex_unlock(&decoding->lock);
	return error;
}
