/* Counts the frames that a view shows, and those among them that have no name or a doubtful one. */
#include "pipeline/chain_walk.h"
#include "pipeline/resolver_state.h"

static void account_unnamed(struct resolver *resolver, const struct location *location)
{
	struct tally *tally = &resolver->tally;
	struct unnamed *unnamed = resolver->last_unnamed;

	if (!unnamed || unnamed->object != location->object ||
	    unnamed->reason != location->symbol.reason)
		unnamed = tally_unnamed(tally, location->object, location->symbol.reason);
	resolver->last_unnamed = unnamed;
	if (!unnamed) {
		resolver->locator.out_of_memory = true;
		return;
	}
	unnamed->frames++;
	unnamed->samples += unnamed->last_sample != tally->samples;
	unnamed->last_sample = tally->samples;
}

/* A sample counts once, for the object of its innermost such frame. */
static NEVER_INLINE void account_ambiguous(struct resolver *resolver, const struct frame *frames,
					   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!frames[i].location->symbol.is_ambiguous)
			continue;
		if (!tally_add_ambiguous(&resolver->tally, frames[i].location->object, 1))
			resolver->locator.out_of_memory = true;
		return;
	}
}

static NEVER_INLINE void account_unusual(struct resolver *resolver, const struct frame *frames,
					 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!frames[i].is_ordinary && frames[i].location->symbol.reason)
			account_unnamed(resolver, frames[i].location);
	}
	if (unlikely(resolver->locator.met_doubt))
		account_ambiguous(resolver, frames, count);
	resolver->locator.met_doubt = false;
}

/* Of `count` frames, all but these few are known to be ordinary. */
static inline void account(struct resolver *resolver, size_t count, const struct frame *few,
			   size_t few_count)
{
	/* Where a hardware trace begins, there is no address to name. */
	if (unlikely(count == 1 && few_count && !few->address))
		return;
	resolver->tally.samples++;
	resolver->tally.frames += count;
	if (few_count || unlikely(resolver->locator.met_doubt))
		account_unusual(resolver, few, few_count);
}

void resolver_account(struct resolver *resolver, const struct frame *frames, size_t count)
{
	size_t ordinary = 0;

	if (likely(!resolver->locator.met_doubt)) {
		while (ordinary < count && frames[ordinary].is_ordinary)
			ordinary++;
	}
	account(resolver, count, ordinary ? frames + ordinary : frames, count - ordinary);
}

struct leaf resolver_account_leaf(struct resolver *resolver, const struct item *item,
				  const struct sample *sample)
{
	struct leaf leaf = locator_find_leaf(&resolver->locator, item, sample->ip,
					     locator_tag(item->scene, sample->mode, false));

	if (leaf.range) {
		struct frame frame = name_range_frame(leaf.range, sample->ip, sample->mode);

		resolver_account(resolver, &frame, 1);
	}
	return leaf;
}

bool resolver_end_walk(struct resolver *resolver, const struct item *item, size_t count)
{
	struct chain_marks marks = chain_marks_of(&item->record);

	if (unlikely(resolver->locator.met_doubt))
		return false;
	resolver_count_stack(resolver, marks.end, marks.is_joined);
	account(resolver, count, resolver->frames.items, resolver->frames.count);
	return true;
}
