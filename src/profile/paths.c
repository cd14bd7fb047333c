#include "profile/paths.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "profile/tables.h"

/* The frames that a location shows, in the direction of reading. */
struct span {
	u32 start, count;
};

/* Most spans are no longer than this, and are copied in one step. */
#define SHORT_SPAN 8

struct expander {
	struct paths *paths;
	VECTOR(struct span) spans; /* by location */
	VECTOR(u32) shown;
	u64 *slice_starts; /* first their sizes; and one more for the end */
};

static void expander_deinit(struct expander *expander)
{
	vector_deinit(&expander->spans);
	vector_deinit(&expander->shown);
	free(expander->slice_starts);
}

static struct error *list_spans(struct expander *expander)
{
	const struct paths *paths = expander->paths;

	vector_for_each(location, &paths->profile->locations) {
		u32 start = expander->shown.count;

		for (u32 i = 0; i < location->frame_count; i++) {
			u32 frame = paths->from_root ? location_outer_frame(location) - i :
						       location->first_frame + i;

			if (!paths->keys || paths->keys[frame] != PROFILE_NONE)
				TRY_ALLOC(vector_push(&expander->shown, frame));
		}
		TRY_ALLOC(vector_push(&expander->spans,
				      (struct span){ start, expander->shown.count - start }));
	}

	size_t padded = expander->shown.count + SHORT_SPAN;

	TRY_ALLOC(vector_extend(&expander->shown, padded));
	return NULL;
}

static u32 depth_of(const struct paths *paths, u32 stack)
{
	if (paths->call_chains_only && !stack_labels(paths->profile, stack)->has_call_chain)
		return 0;
	return stack_depth(paths->profile, stack);
}

/* A length includes the skipped frames for now. */
static struct error *measure_slice(void *context, struct slice slice)
{
	const struct expander *expander = context;
	const struct paths *paths = expander->paths;
	u64 size = SHORT_SPAN;

	for (size_t i = slice.first; i < slice.end; i++) {
		struct path *path = &paths->list.items[i];
		const u32 *locations = stack_locations(paths->profile, path->stack);
		u64 length = 0;

		for (u32 depth = depth_of(paths, path->stack); depth--;)
			length += expander->spans.items[locations[depth]].count;
		path->length = length;
		size += length;
	}
	expander->slice_starts[slice.index] = size;
	return NULL;
}

static struct error *expand_slice(void *context, struct slice slice)
{
	const struct expander *expander = context;
	const struct paths *paths = expander->paths;
	const struct span *spans = expander->spans.items;
	const u32 *shown = expander->shown.items;
	u32 *next = &paths->frames[expander->slice_starts[slice.index]];
	ptrdiff_t step = paths->from_root ? -1 : 1;

	for (size_t i = slice.first; i < slice.end; i++) {
		struct path *path = &paths->list.items[i];
		const u32 *locations = stack_locations(paths->profile, path->stack);
		u32 depth = depth_of(paths, path->stack),
		    skipped = MIN(path->skipped, path->length);

		path->start = next - paths->frames + skipped;
		path->length -= skipped;
		for (ptrdiff_t at = step > 0 ? 0 : (ptrdiff_t)depth - 1; depth--; at += step) {
			struct span span = spans[locations[at]];

			memcpy(next, &shown[span.start], SHORT_SPAN * sizeof(*next));
			if (unlikely(span.count > SHORT_SPAN))
				memcpy(next, &shown[span.start], span.count * sizeof(*next));
			next += span.count;
		}
	}
	return NULL;
}

struct error *paths_expand(struct paths *paths)
{
	CLEANUP(expander_deinit) struct expander expander = { .paths = paths };
	size_t count = paths->list.count, slices = slice_count(count, STACKS_PER_SLICE);
	u64 total = 0;

	TRY(list_spans(&expander));
	TRY_ALLOC(expander.slice_starts = calloc(slices + 1, sizeof(u64)));
	TRY(parallel_slices(count, STACKS_PER_SLICE, paths->jobs, measure_slice, &expander));
	for (size_t i = 0; i < slices; i++) {
		total += expander.slice_starts[i];
		expander.slice_starts[i] = total - expander.slice_starts[i];
	}
	if (total > UINT32_MAX)
		return error_create(ERROR_LIMIT, "the distinct stacks have too many frames");
	TRY_ALLOC(paths->frames = memory_for_array(total + 1, sizeof(*paths->frames)));
	return parallel_slices(count, STACKS_PER_SLICE, paths->jobs, expand_slice, &expander);
}

_Static_assert(STACKS_PER_SLICE % PATHS_PER_BLOCK == 0, "a block is in one slice");

static struct error *gather_values(void *context, struct slice slice)
{
	const struct paths *paths = context;

	for (size_t i = slice.first; i < slice.end; i++) {
		u32 stack = paths->list.items[i].stack,
		    *least = &paths->least_shared[i / PATHS_PER_BLOCK];

		*least = i % PATHS_PER_BLOCK ? MIN(*least, paths->shared[i]) : paths->shared[i];
		paths->sums[i + 1] =
			(struct totals){ stack_value(paths->profile, stack, PROFILE_SAMPLES),
					 stack_value(paths->profile, stack, PROFILE_PERIOD) };
	}
	return NULL;
}

struct error *paths_sum(struct paths *paths)
{
	size_t count = paths->list.count;
	struct totals sum = {};

	TRY_ALLOC(paths->sums = memory_for_array(count + 1, sizeof(*paths->sums)));
	TRY_ALLOC(paths->least_shared = calloc(count / PATHS_PER_BLOCK + 1, sizeof(u32)));
	paths->sums[0] = sum;
	TRY(parallel_slices(count, STACKS_PER_SLICE, paths->jobs, gather_values, paths));
	for (size_t i = 1; i <= count; i++) {
		sum.samples += paths->sums[i].samples;
		sum.period += paths->sums[i].period;
		paths->sums[i] = sum;
	}
	return NULL;
}

void paths_deinit(struct paths *paths)
{
	vector_deinit(&paths->list);
	free(TAKE(paths->frames));
	free(TAKE(paths->shared));
	free(TAKE(paths->least_shared));
	free(TAKE(paths->sums));
}
