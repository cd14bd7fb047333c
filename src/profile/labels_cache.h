/* One worker's way from a sample's labels to the builder's number for them, seldom with a lock. */
#pragma once

#include "pipeline/item.h"
#include "profile/builder.h"

#define RECENT_LABELS 256
#define RECENT_SCENES 64

/* The caller sets the builder, and zeros the rest. */
struct labels_cache {
	struct profile_builder *builder;

	/* By thread, event and CPU. A free one has no comm. */
	struct recent_labels {
		struct labels_description description;
		u32 number;
	} recent[RECENT_LABELS];

	/* Where labels say no more than the thread and the event, a scene stands for them. */
	struct scene_labels {
		u64 scene;
		const struct event *event;
		u32 number;
		bool has_call_chain;
	} by_scene[RECENT_SCENES];

	struct interner known;
	VECTOR(u32) numbers; /* of the known ones */
};

MUST_CHECK struct error *labels_cache_find(struct labels_cache *cache,
					   const struct labels_description *description,
					   u32 *number);
void labels_cache_deinit(struct labels_cache *cache);

static inline void labels_cache_keep_plain(struct labels_cache *cache, const struct item *item,
					   bool has_call_chain, u32 number)
{
	cache->by_scene[item->scene->number % RECENT_SCENES] =
		(struct scene_labels){ item->scene->number, item->event, number, has_call_chain };
}

static inline bool labels_cache_recall_plain(const struct labels_cache *cache,
					     const struct item *item, bool has_call_chain,
					     u32 *number)
{
	const struct scene_labels *kept = &cache->by_scene[item->scene->number % RECENT_SCENES];

	*number = kept->number;
	return kept->scene == item->scene->number && kept->event == item->event &&
	       kept->has_call_chain == has_call_chain;
}

/* Neighbouring fields stand apart: a wide read of what was written piecemeal stalls the CPU. */
static inline bool same_but_for_branch(const struct labels_description *a,
				       const struct labels_description *b)
{
	const struct profile_labels *x = &a->labels, *y = &b->labels;

	return a->tid == b->tid && x->state == y->state && a->comm == b->comm && a->pid == b->pid &&
	       x->has_call_chain == y->has_call_chain && x->event == y->event &&
	       a->comm_recorded == b->comm_recorded && x->cpu == y->cpu && x->trace == y->trace &&
	       x->excluded == y->excluded && x->details == y->details;
}

/* Faster, for labels without a branch. */
MUST_CHECK static inline struct error *
labels_cache_find_recent(struct labels_cache *cache, const struct labels_description *description,
			 u32 *number)
{
	const struct profile_labels *labels = &description->labels;
	u32 hash =
		(u32)description->tid + labels->state * 65 + labels->event * 33 + labels->cpu * 9;
	struct recent_labels *recent = &cache->recent[hash % RECENT_LABELS];

	if (unlikely(!same_but_for_branch(&recent->description, description))) {
		TRY(labels_cache_find(cache, description, &recent->number));
		recent->description = *description;
	}
	*number = recent->number;
	return NULL;
}
