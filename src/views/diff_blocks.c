#include "views/diff_blocks.h"

static u32 function_of(const struct profile *profile, const struct profile_location *location)
{
	return profile->frames.items[location_outer_frame(location)].function;
}

/* Its place is its offsets in its function, which hold wherever a new build has put that. */
static struct error *add_run(struct blocks *blocks, struct interner *known, u32 stack)
{
	const struct profile *profile = blocks->profile;
	const struct profile_labels *labels = stack_labels(profile, stack);
	const struct profile_location *locations = profile->locations.items;
	const struct profile_location *end = &locations[stack_locations(profile, stack)[1]];
	const struct profile_location *start = &locations[stack_locations(profile, stack)[2]];
	u32 function = function_of(profile, end);
	const u64 key[] = { function, start->symbol_offset, end->symbol_offset };
	size_t inputs = profile->inputs.count;

	if (end->reason || function != function_of(profile, start) ||
	    start->symbol_offset > end->symbol_offset)
		return NULL;

	size_t number = interner_add(known, key, sizeof(key));

	TRY_ALLOC(number != INTERNER_NONE && vector_extend(&blocks->sums, (number + 1) * inputs));

	struct block_sum *sum = &blocks->sums.items[number * inputs + labels->input];
	u64 runs = stack_value(profile, stack, PROFILE_SAMPLES);

	if (!labels->input && !sum->runs)
		TRY_ALLOC(vector_push(&blocks->list,
				      (struct block){ profile->functions.items[function].name,
						      start, end, number * inputs }));
	sum->cycles += runs * labels->branch.cycles;
	sum->runs += runs;
	return NULL;
}

static int compare_blocks(const void *left, const void *right, void *blocks)
{
	const struct block *a = left, *b = right;
	s64 first = 0, second = 0;

	block_change(blocks, a, 1, &first);
	block_change(blocks, b, 1, &second);
	return strcmp(a->function, b->function)					 ?:
		       COMPARE(llabs(second), llabs(first))			 ?:
		       COMPARE(a->start->symbol_offset, b->start->symbol_offset) ?:
		       COMPARE(a->end->symbol_offset, b->end->symbol_offset);
}

struct error *blocks_init(struct blocks *blocks, const struct profile *profile, const char *event)
{
	CLEANUP(interner_deinit) struct interner known = {};

	*blocks = (struct blocks){ profile };
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);

		if (stack_depth(profile, stack) > 2 && labels->branch.cycles &&
		    strcmp(profile->events.items[labels->event].name, event) == 0)
			TRY(add_run(blocks, &known, stack));
	}
	if (blocks->list.count)
		qsort_r(blocks->list.items, blocks->list.count, sizeof(struct block),
			compare_blocks, blocks);
	return NULL;
}

void blocks_deinit(struct blocks *blocks)
{
	vector_deinit(&blocks->list);
	vector_deinit(&blocks->sums);
}

size_t blocks_find(const struct blocks *blocks, const char *function)
{
	size_t low = 0, high = blocks->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(blocks->list.items[middle].function, function) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool block_change(const struct blocks *blocks, const struct block *block, size_t input, s64 *cycles)
{
	const struct block_sum *old = &blocks->sums.items[block->first_sum], *new = old + input;

	if (new->runs)
		*cycles = (s64)(new->cycles / new->runs) - (s64)(old->cycles / old->runs);
	return new->runs;
}

void block_write_range(const struct blocks *blocks, const struct block *block, struct buffer *out)
{
	const struct profile *profile = blocks->profile;
	const struct profile_frame *start = &profile->frames.items[block->start->first_frame];
	const struct profile_frame *end = &profile->frames.items[block->end->first_frame];
	const char *start_file = profile->functions.items[start->function].file;
	const char *end_file = profile->functions.items[end->function].file;

	if (start_file && end_file && start->line && end->line)
		buffer_printf(out, "[%s:%" PRIu32 " -> %s:%" PRIu32 "]", base_name(start_file),
			      start->line, base_name(end_file), end->line);
	else
		buffer_printf(out, "[%7" PRIx64 " -> %7" PRIx64 "]", block->start->symbol_offset,
			      block->end->symbol_offset);
}
