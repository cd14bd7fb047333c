/*
 * The way along a call chain's addresses. The resolver builds its stacks with it, and a view that
 * only copies text for each frame may do without a stack, which is faster still:
 *
 *	struct chain_walk walk = resolver_walk(resolver, item, sample, request);
 *
 *	if (walk.locator) {
 *		for (const struct frame *frame; (frame = chain_walk_next(&walk)); count++)
 *			...
 *		if (resolver_end_walk(resolver, item, count))
 *			return;
 *	}
 *	... take it all back, and use resolver_stack()
 */
#pragma once

#include "pipeline/locator.h"
#include "pipeline/unwinding/marks.h"

/* The first address after a marker is where the thread was; the others are return addresses. */
struct chain_walk {
	struct locator *locator;
	const struct scene *scene;
	const u8 *at, *end;
	u64 tag, caller_tag;
	bool is_unwound; /* by the recorder, which has taken one off each return address in user
			    code */
};

static inline enum cpu_mode mode_after_marker(u64 marker)
{
	switch (marker) {
	case CONTEXT_KERNEL:
		return CPU_MODE_KERNEL;
	case CONTEXT_USER:
	case CONTEXT_USER_DEFERRED:
		return CPU_MODE_USER;
	case CONTEXT_HYPERVISOR:
		return CPU_MODE_HYPERVISOR;
	case CONTEXT_GUEST_KERNEL:
		return CPU_MODE_GUEST_KERNEL;
	case CONTEXT_GUEST_USER:
		return CPU_MODE_GUEST_USER;
	default:
		return CPU_MODE_UNKNOWN;
	}
}

static inline void chain_walk_enter(struct chain_walk *walk, enum cpu_mode mode)
{
	walk->tag = locator_tag(walk->scene, mode, false);
	walk->caller_tag =
		locator_tag(walk->scene, mode, mode != CPU_MODE_USER || !walk->is_unwound);
}

static inline struct chain_walk chain_walk_begin(struct locator *locator, const struct scene *scene,
						 struct words chain, bool is_unwound)
{
	struct chain_walk walk = { locator, scene, chain.data, chain.data,
				   .is_unwound = is_unwound };

	if (chain.count)
		walk.end += chain.count * sizeof(u64);
	chain_walk_enter(&walk, CPU_MODE_USER);
	return walk;
}

/* The next address and its tag. False at the end. */
static ALWAYS_INLINE bool chain_walk_step(struct chain_walk *walk, bool swap, u64 *address,
					  u64 *tag)
{
	while (likely(walk->at != walk->end)) {
		*address = load_u64(walk->at, swap);
		walk->at += sizeof(u64);
		if (likely(*address < CONTEXT_FIRST)) {
			*tag = walk->tag;
			walk->tag = walk->caller_tag;
			return true;
		}
		/* All that can follow is a cookie whose chain never came. */
		if (*address == CONTEXT_USER_DEFERRED && walk->end - walk->at == sizeof(u64))
			break;
		chain_walk_enter(walk, mode_after_marker(*address));
	}
	return false;
}

/* Whether the sample's stack is just the addresses of its call chain, in the host's byte order. */
static inline bool stack_is_call_chain(const struct item *item, const struct sample *sample)
{
	return !sample->callchain.swap && !sample->user_registers.mask &&
	       !sample->deferred_callchain.count && !event_has_lbr_stacks(item->record.event);
}

/* NULL unless that is so, and nothing else calls for a stack. */
struct locator *resolver_allow_walk(struct resolver *resolver, const struct item *item,
				    const struct sample *sample, struct stack_request request);

static inline struct chain_walk resolver_walk(struct resolver *resolver, const struct item *item,
					      const struct sample *sample,
					      struct stack_request request)
{
	return chain_walk_begin(resolver_allow_walk(resolver, item, sample, request), item->scene,
				sample->callchain, chain_marks_of(&item->record).end);
}

/* Does as resolver_account(). False if a frame's name depends on its neighbours after all. */
MUST_CHECK bool resolver_end_walk(struct resolver *resolver, const struct item *item, size_t count);

/* The rare cases of the two below. */
const struct frame *resolver_find_in_walk(struct locator *locator, const struct scene *scene,
					  u64 address, u64 tag);
void resolver_note_in_walk(struct locator *locator, const struct name_range *range, u64 address,
			   u64 tag);

/* Before all else: takes the first address if it has a name range. */
static ALWAYS_INLINE struct leaf chain_walk_take_leaf(struct chain_walk *walk,
						      const struct item *item, u64 *address)
{
	struct chain_walk rest = *walk;
	struct leaf leaf = {};
	u64 tag;

	if (likely(chain_walk_step(&rest, false, address, &tag)))
		leaf = locator_find_leaf(walk->locator, item, *address, tag);
	if (!leaf.range)
		return leaf;
	if (unlikely(!leaf.range->is_ordinary))
		resolver_note_in_walk(walk->locator, leaf.range, *address, tag);
	*walk = rest;
	return leaf;
}

/* Valid until the next call; NULL at the end. */
static ALWAYS_INLINE const struct frame *chain_walk_next(struct chain_walk *walk)
{
	u64 address, tag;

	if (!chain_walk_step(walk, false, &address, &tag))
		return NULL;

	const struct frame *recent = locator_set_of(walk->locator, address, tag);

	if (likely(frame_is_at(recent, address, tag)) && likely(recent->is_ordinary))
		return recent;
	return resolver_find_in_walk(walk->locator, walk->scene, address, tag);
}
