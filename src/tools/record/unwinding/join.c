#include "tools/record/unwinding/join.h"

/* A reading that stands alone must confirm so many frames. */
#define LONE_OVERLAP 6

/* One reading, put to the test. */
struct trial {
	const struct stack_reading *reading;
	u64 seam;	/* from here on, the reading takes the place of the copy */
	size_t overlap; /* the return addresses that both hold */
	bool fits, is_fresh;
	struct unwound_stack stack;
};

void joiner_deinit(struct joiner *joiner)
{
	vector_deinit(&joiner->cut);
	for (size_t i = 0; i < ARRAY_SIZE(joiner->joined); i++)
		vector_deinit(&joiner->joined[i]);
}

/* Moves a stack's frames out of the unwinder, which is about to be used again. */
static struct error *keep_frames(unwound_frames *kept, struct unwound_stack *stack)
{
	TRY_ALLOC(vector_reserve(kept, stack->count));
	stack->frames = memcpy(kept->items, stack->frames, stack->count * sizeof(*stack->frames));
	return NULL;
}

static bool have_same_frames(const struct unwound_stack *a, const struct unwound_stack *b,
			     size_t count)
{
	if (a->count < count || b->count < count)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (a->frames[i].address != b->frames[i].address ||
		    a->frames[i].stack_pointer != b->frames[i].stack_pointer)
			return false;
	}
	return true;
}

static bool read_from_reading(void *reading, u64 address, void *data, size_t size)
{
	const u8 *bytes = stack_reading_at(reading, address, size);

	if (bytes)
		memcpy(data, bytes, size);
	return bytes;
}

static void choose_seam(const struct unwound_stack *cut, u64 copy_end, size_t overlap,
			struct trial *trial)
{
	u64 lowest = MAX(trial->reading->start, cut->frames[0].stack_pointer);

	trial->seam = copy_end;
	trial->overlap = 0;
	for (size_t i = cut->count; i-- && cut->count - i <= overlap + 1;) {
		u64 sp = cut->frames[i].stack_pointer;

		if (sp < lowest)
			break;
		trial->seam = MIN(sp, copy_end);
		trial->overlap = cut->count - 1 - i;
	}
}

static struct error *try_overlap(struct unwinder *unwinder, struct thread_snapshot thread,
				 const struct unwound_stack *cut, size_t max_frames, size_t overlap,
				 struct trial *trial)
{
	u64 sp = cut->frames[0].stack_pointer;

	choose_seam(cut, sp + thread.stack.copy.size, overlap, trial);
	thread.stack.copy.size = trial->seam - sp;
	thread.stack.read = read_from_reading;
	thread.stack.context = (void *)trial->reading;
	TRY(unwind(unwinder, &thread, max_frames, &trial->stack));
	trial->fits = (trial->stack.end == STACK_COMPLETE || trial->stack.end == STACK_TOO_DEEP) &&
		      have_same_frames(cut, &trial->stack, cut->count) &&
		      (trial->overlap || !trial->reading->is_sample);
	return NULL;
}

/* Whether the reading has the copy's very bytes from `seam` on, local variables and all. */
static bool repeats_copy(const struct trial *trial, const struct unwound_stack *cut,
			 struct bytes copy, u64 seam)
{
	u64 sp = cut->frames[0].stack_pointer, hole = trial->reading->hole.start;
	u64 end = hole > seam ? MIN(hole, sp + copy.size) : sp + copy.size;
	size_t skipped = seam - sp, size = end - seam;
	const u8 *bytes = stack_reading_at(trial->reading, seam, size);

	return bytes && (!size || memcmp(bytes, copy.data + skipped, size) == 0);
}

static bool is_confirmed(const struct trial *trial)
{
	return trial->fits && trial->overlap >= LONE_OVERLAP;
}

static bool can_stand_alone(const struct trial *trial)
{
	return is_confirmed(trial) && trial->is_fresh && !trial->reading->is_sample;
}

static bool agree(const struct trial *a, const struct trial *b)
{
	return a->fits && b->fits && a->stack.count == b->stack.count &&
	       have_same_frames(&a->stack, &b->stack, a->stack.count);
}

/* The trial to believe, or NULL. */
static const struct trial *weigh(const struct trial *before, const struct trial *after,
				 const struct unwound_stack *cut, struct bytes copy)
{
	const struct trial *likelier = is_confirmed(after) ? after : before;

	if (agree(before, after))
		return after;
	if (is_confirmed(before) && is_confirmed(after)) {
		u64 seam = MAX(before->seam, after->seam);
		bool is_like_before = repeats_copy(before, cut, copy, seam);

		if (is_like_before == repeats_copy(after, cut, copy, seam))
			return NULL;
		likelier = is_like_before ? before : after;
	}
	return can_stand_alone(likelier) ? likelier : NULL;
}

/* A thread that has not run is read as it was sampled, however much later. */
static struct error *join_at_rest(struct unwinder *unwinder, const struct thread_snapshot *thread,
				  const struct stack_reading *reading, size_t max_frames,
				  struct unwound_stack *stack)
{
	struct trial trial = { reading };

	if (!repeats_copy(&trial, stack, thread->stack.copy, stack->frames[0].stack_pointer))
		return NULL;
	TRY(try_overlap(unwinder, *thread, stack, max_frames, 1, &trial));
	if (trial.fits)
		*stack = trial.stack;
	return NULL;
}

struct error *join_stack(struct joiner *joiner, struct unwinder *unwinder,
			 const struct thread_snapshot *thread, const struct bracket *bracket,
			 size_t max_frames, struct unwound_stack *stack,
			 struct join_findings *findings)
{
	const struct witness witnesses[] = { bracket->before, bracket->after };
	struct trial trials[] = { { bracket->before.reading }, { bracket->after.reading } };
	size_t tried = 0;

	*findings = (struct join_findings){};
	TRY(keep_frames(&joiner->cut, stack));
	if (bracket->stood_still && bracket->after.reading) {
		TRY(join_at_rest(unwinder, thread, bracket->after.reading, max_frames, stack));
		if (!stack->missed)
			return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		struct trial *trial = &trials[i];

		if (!bracket_reaches(bracket, witnesses[i]))
			continue;
		trial->is_fresh = witnesses[i].age <= bracket->lone_reach;
		TRY(try_overlap(unwinder, *thread, stack, max_frames, LONE_OVERLAP, trial));
		/* Inner frames come and go. It is the last one's call that must be the same. */
		if (!trial->fits && trial->overlap > 1)
			TRY(try_overlap(unwinder, *thread, stack, max_frames, 1, trial));
		findings->needed_hole |= trial->stack.missed > trial->reading->hole.start &&
					 trial->stack.missed <= trial->reading->hole.end;
		tried++;
		if (trial->fits)
			TRY(keep_frames(&joiner->joined[i], &trial->stack));
	}

	const struct trial *chosen = weigh(&trials[0], &trials[1], stack, thread->stack.copy);

	if (agree(&trials[0], &trials[1]))
		findings->steadiness = STEADINESS_SHOWN;
	else if (tried < 2 && tried == (size_t)trials[0].fits + trials[1].fits)
		findings->steadiness = STEADINESS_UNTESTED;
	else
		findings->steadiness = STEADINESS_BROKEN;
	findings->has_conflict = !chosen && trials[0].fits && trials[1].fits;
	if (findings->has_conflict || (chosen && bracket->is_restless))
		stack->end = STACK_CALLERS_CHANGED;
	else if (chosen)
		*stack = chosen->stack;
	return NULL;
}
