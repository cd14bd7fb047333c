#include "views/annotate/annotation.h"

void annotation_deinit(struct annotation *annotation)
{
	listing_deinit(&annotation->listing);
}

static void add_sample(struct annotation *annotation, struct code_hit hit, u32 index, size_t column,
		       u32 *last_stacks)
{
	struct count count = hit_count(&annotation->annotator->functions, hit);
	size_t cell = index * annotation->events.count + column;

	if (hit.kind == HIT_SAMPLE) {
		count_add(&annotation->self[cell], count);
		count_add(&annotation->sums[column], count);
	}
	add_once(&annotation->total[cell], count, hit.stack, &last_stacks[index]);
	add_once(&annotation->total_sums[column], count, hit.stack,
		 &last_stacks[annotation->listing.instructions.count]);
}

/* `passes` gets the difference from the instruction before, for add_up_passes(). */
static void add_branch(struct annotation *annotation, struct code_hit hit, u32 index)
{
	const struct hot_functions *functions = &annotation->annotator->functions;
	const struct profile_branch *branch = &stack_labels(functions->branches, hit.stack)->branch;
	struct branch_counts *counts = &annotation->branches[index];
	u64 times = hit_count(functions, hit).samples;

	if (hit.kind == HIT_BRANCH_FROM) {
		counts->taken += times;
		counts->mispredicted += branch->mispredicted ? times : 0;
	} else if (hit.kind == HIT_BRANCH_TO) {
		counts->entered += times;
	} else if (hit.kind == HIT_BLOCK_START) {
		counts->passes += times;
		counts->passes_entered += times;
	} else {
		counts[1].passes -= times;
		counts->passes_taken += branch->not_taken ? 0 : times;
	}
}

static void add_up_passes(struct annotation *annotation)
{
	for (size_t i = 1; annotation->branches && i < annotation->listing.instructions.count; i++)
		annotation->branches[i].passes += annotation->branches[i - 1].passes;
}

static struct error *add_hits(struct annotation *annotation, const struct hot_function *function)
{
	const struct hot_functions *functions = &annotation->annotator->functions;
	struct listing *listing = &annotation->listing;
	size_t count = listing->instructions.count;
	AUTO_FREE u32 *last_stacks = calloc(count + 1, sizeof(*last_stacks));

	TRY_ALLOC(last_stacks);
	vector_for_each(hit, &function->hits) {
		int column = hit_column(functions, *hit, annotation->events);
		u32 index = listing_find(listing, hit->offset);

		if (column < 0 || index == NO_INSTRUCTION)
			continue;
		if (hit->kind <= HIT_CALL) {
			add_sample(annotation, *hit, index, column, last_stacks);
			continue;
		}
		if (!annotation->branches)
			TRY_ALLOC(annotation->branches = arena_array(&listing->arena, count + 1,
								     sizeof(struct branch_counts)));
		add_branch(annotation, *hit, index);
	}
	add_up_passes(annotation);
	return NULL;
}

struct error *annotation_init(struct annotation *annotation, struct annotator *annotator,
			      struct lister *lister, const struct code_range *range,
			      struct event_set events)
{
	const struct hot_function *function =
		hot_functions_find(&annotator->functions, range->object, range->offset);
	struct listing *listing = &annotation->listing;
	size_t row_size = events.count * sizeof(struct count);

	*annotation = (struct annotation){ annotator, events };
	TRY(listing_init(listing, lister, range));
	annotation->self = arena_array(&listing->arena, listing->instructions.count, row_size);
	annotation->total = arena_array(&listing->arena, listing->instructions.count, row_size);
	annotation->sums = arena_alloc(&listing->arena, row_size);
	annotation->total_sums = arena_alloc(&listing->arena, row_size);
	TRY_ALLOC(annotation->self && annotation->total && annotation->sums &&
		  annotation->total_sums);
	return function ? add_hits(annotation, function) : NULL;
}

double annotation_percent(const struct annotation *annotation, u32 index, size_t column)
{
	return annotator_percent(annotation->annotator, annotation_self(annotation, index)[column],
				 annotation->sums[column], annotation->events.events[column]);
}

double annotation_heat(const struct annotation *annotation, u32 index)
{
	double heat = 0;

	for (size_t column = 0; column < annotation->events.count; column++) {
		if (annotation_self(annotation, index)[column].samples)
			heat = MAX(heat, annotation_percent(annotation, index, column));
	}
	return heat;
}
