#include "hwtrace/queue_decoder.h"

#define WINDOW_SIZE (32 * KIB)

struct error *queue_decoder_init(struct queue_decoder *decoder, const struct trace *trace,
				 const struct trace_queue *queue, size_t step_limit)
{
	const struct hwtrace_format *format = trace->format;

	TRY(flow_init(&decoder->flow, trace, queue, step_limit));
	TRY_ALLOC(decoder->window = malloc(WINDOW_SIZE));
	TRY_ALLOC(decoder->decoder = calloc(1, format->decoder_size));
	return format->init ? format->init(decoder->decoder, &decoder->flow) : NULL;
}

void queue_decoder_deinit(struct queue_decoder *decoder)
{
	if (decoder->decoder && decoder->flow.trace->format->deinit)
		decoder->flow.trace->format->deinit(decoder->decoder);
	free(TAKE(decoder->decoder));
	free(TAKE(decoder->window));
	flow_deinit(&decoder->flow);
}

static void next_fragment(struct queue_decoder *decoder)
{
	struct flow *flow = &decoder->flow;
	const struct hwtrace_format *format = flow->trace->format;
	const struct fragment *last = flow->fragment;
	const fragments *all = &flow->queue->fragments;
	const struct fragment *next =
		decoder->next_fragment < all->count ? &all->items[decoder->next_fragment++] : NULL;
	bool broken = last && (!next || !next->follows || last->data_lost ||
			       (next->restarts && format->restarts_apart));

	if (broken) {
		if (format->finish)
			format->finish(decoder->decoder, flow, !next);
		decoder->used = decoder->filled;
		if (last->data_lost)
			flow_gap(flow, GAP_DATA_LOST, 0);
	}
	if (!next) {
		flow_step(flow, STEP_END, CPU_MODE_UNKNOWN);
		decoder->ended = true;
		return;
	}
	decoder->fragment_read = 0;
	flow_begin(flow, next, broken || !last);
}

/* Moves the start of a packet that was cut off to the front, and reads more after it. */
static struct error *refill(struct queue_decoder *decoder)
{
	const struct fragment *fragment = decoder->flow.fragment;
	size_t kept = decoder->filled - decoder->used;
	size_t size = MIN(WINDOW_SIZE - kept, fragment->size - decoder->fragment_read);

	memmove(decoder->window, decoder->window + decoder->used, kept);
	decoder->used = 0;
	decoder->filled = kept;
	TRY(fragment_read(decoder->flow.trace->recording, fragment, decoder->fragment_read,
			  decoder->window + kept, size));
	decoder->filled += size;
	decoder->fragment_read += size;
	return NULL;
}

struct error *queue_decoder_run(struct queue_decoder *decoder, steps *run)
{
	struct flow *flow = &decoder->flow;

	while (!decoder->ended && !flow_full(flow)) {
		struct bytes data = { decoder->window + decoder->used,
				      decoder->filled - decoder->used };
		size_t used = 0;

		if (data.size) {
			flow->position =
				flow->fragment->position + decoder->fragment_read - data.size;
			used = flow->trace->format->decode(decoder->decoder, flow, data);
		}
		decoder->used += used;
		if (used)
			continue;
		if (flow->fragment && decoder->fragment_read < flow->fragment->size)
			TRY(refill(decoder));
		else
			next_fragment(decoder);
	}
	TRY_ALLOC(!flow->failed);
	flow_take_steps(flow, run);
	return NULL;
}
