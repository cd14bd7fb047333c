/*
 * What a command plugs into the pipeline. Items are cut into batches; each worker takes a whole
 * batch and renders it into a buffer or adds it to totals of its own, and the buffers are emitted
 * in order. Any callback may return error_stop() to end the run without a failure.
 */
#pragma once

#include "pipeline/resolver.h"

struct view {
	/* The record types below 128 that it wants besides samples; see view_want(). */
	u64 wanted[2];
	bool wants_all_records; /* unknown types too */
	bool no_samples;
	bool whole_samples;  /* one item per record, even with group reads or deferred chains */
	bool quiet;	     /* no warnings about the input, for one pass of several */
	bool serial;	     /* one worker sees every item, in order */
	bool any_order;	     /* a worker may get its samples out of sequence; nothing is emitted */
	bool can_try_again;  /* its caller runs it anew after ERROR_TRY_AGAIN; see part_reader.h */
	bool needs_no_names; /* nothing is loaded or downloaded ahead */
	bool adds_up;	     /* so a recording that was made for a clock is weighed by it */
	bool renders;	     /* it keeps renderings in the locations' memos */
	bool shares_locations; /* a memo is good for all workers; see resolver_share() */

	/* `worker_size` zeroed bytes for each worker. All callbacks are optional. */
	size_t worker_size;
	struct error *(*worker_init)(struct view *view, void *worker, struct resolver *resolver);
	/* For samples that pass the filter. */
	struct error *(*sample)(void *worker, const struct item *item, const struct sample *sample,
				struct buffer *out);
	struct error *(*record)(void *worker, const struct item *item, struct buffer *out);
	/*
	 * If what those two write is a draft: takes from its front, until it is empty or the text
	 * has `enough` bytes. On any thread, several at once.
	 */
	void (*expand)(struct bytes *draft, struct buffer *text, size_t enough);
	/* On any thread, but one call at a time and in order. */
	struct error *(*emit)(struct view *view, struct bytes output);
	/* On the caller's thread after the last batch, also if the input turned out damaged. */
	struct error *(*worker_merge)(struct view *view, void *worker);
	void (*worker_deinit)(void *worker);
};

static inline void view_want(struct view *view, enum record_type type)
{
	view->wanted[type / 64] |= BIT(type % 64);
}

/* RECORD_COMPRESSED comes, before its contents, only to a view that names it. */
static inline bool view_names(const struct view *view, u32 type)
{
	return type < 128 && (view->wanted[type / 64] & BIT(type % 64));
}

static inline bool view_wants(const struct view *view, u32 type)
{
	if (type == RECORD_SAMPLE)
		return !view->no_samples;
	return view->wants_all_records || view_names(view, type);
}
