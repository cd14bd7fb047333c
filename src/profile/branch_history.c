#include "profile/branch_history.h"

#define SMALL_PAGE (4 * KIB)
#define HUGE_PAGE (2 * MIB)
/* In branches. Few CPUs keep enough of them for two turns of a longer one. */
#define LONGEST_LOOP 64
#define LONGEST_CALL_INSTRUCTION 8

struct profile_branch profile_branch_of(struct branch branch)
{
	bool has_type = branch.type && branch.from;
	u64 differing_bits = branch.from ^ branch.to;

	return (struct profile_branch){
		.cycles = branch.cycles,
		.type = has_type ? branch.type : 0,
		.new_type = branch.new_type,
		.mispredicted = branch.mispredicted,
		.predicted = branch.predicted,
		.in_transaction = branch.in_transaction,
		.aborted = branch.aborted,
		.not_taken = branch.not_taken,
		.forward = has_type && branch.to > branch.from,
		.crosses_4k = has_type && differing_bits >= SMALL_PAGE,
		.crosses_2m = has_type && differing_bits >= HUGE_PAGE,
	};
}

/* How often the `length` branches from `first` on stand in a row. */
static size_t count_turns(const struct sample *sample, size_t first, size_t length)
{
	size_t end = first + length;

	for (; end < sample->branches.count; end++) {
		struct branch older = sample_branch(sample, end);
		struct branch newer = sample_branch(sample, end - length);

		if (older.from != newer.from || older.to != newer.to)
			break;
	}
	return (end - first) / length;
}

/* The shortest loop that begins at `first`, or else one turn of that branch alone. */
static size_t find_loop(const struct sample *sample, size_t first, size_t *turns)
{
	size_t longest = MIN((sample->branches.count - first) / 2, LONGEST_LOOP);

	for (size_t length = 1; length <= longest; length++) {
		if ((*turns = count_turns(sample, first, length)) > 1)
			return length;
	}
	return *turns = 1;
}

static void write_step(const struct sample *sample, size_t index, size_t turns, size_t length,
		       struct buffer *out)
{
	struct branch_step step;

	memset(&step, 0, sizeof(step));
	step.branch = profile_branch_of(sample_branch(sample, index));
	step.index = index;
	step.turns = turns > 1 ? turns : 0;
	for (size_t i = 0; i < step.turns * length; i++)
		step.loop_cycles += sample_branch(sample, index + i).cycles;
	buffer_append(out, &step, sizeof(step));
}

void branch_history_write(const struct sample *sample, struct buffer *out)
{
	struct branch_history history = {};
	size_t turns, length;

	out->size = 0;
	buffer_append(out, &history, sizeof(history));
	for (size_t first = 0; first < sample->branches.count; first += turns * length) {
		length = find_loop(sample, first, &turns);
		/* Some CPUs fill a stack that is not yet full with zeros. */
		if (!sample_branch(sample, first).from && !sample_branch(sample, first).to)
			continue;
		for (size_t i = 0; i < length; i++)
			write_step(sample, first + i, i ? 1 : turns, length, out);
		history.count += length;
	}
	if (!out->failed)
		memcpy(out->data, &history, sizeof(history));
}

struct error *branch_history_trace(const struct branch_history *history, struct resolver *resolver,
				   const struct item *item, const struct sample *sample,
				   struct frame leaf, history_frames *room, struct stack *stack)
{
	size_t caller = 1;

	room->count = 0;
	TRY_ALLOC(vector_reserve(room, 1 + 2 * (size_t)history->count + stack->count));
	room->items[room->count++] = leaf;
	for (u32 i = 0; i < history->count; i++) {
		struct branch branch = sample_branch(sample, history->steps[i].index);

		room->items[room->count++] =
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.to);
		room->items[room->count++] =
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.from);
	}
	for (size_t i = 0; i < sample->branches.count && caller < stack->count; i++)
		caller += stack->frames[caller].address - sample_branch(sample, i).from <=
			  LONGEST_CALL_INSTRUCTION;
	for (; caller < stack->count; caller++)
		room->items[room->count++] = stack->frames[caller];
	stack->frames = room->items;
	stack->count = room->count;
	return NULL;
}
