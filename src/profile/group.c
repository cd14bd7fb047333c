/* Each thread groups one slice of the paths by itself, and the slices are then joined in order. */
#include "profile/group.h"

#include "base/parallel.h"
#include "profile/tables.h"

#define PREFETCH_DISTANCE 8

/* The group that a frame last counted for. Most frames are only ever met in one context. */
struct recent_group {
	u32 context; /* one too high */
	u32 group;
};

/* What each visit to a group looks at, apart from the rest so that it stays in the CPU's cache. */
struct visits {
	u32 last_path; /* one too high; keeps a recursion from counting twice */
	u32 first_stack;
	u32 parent;
	u32 longest_path;
	struct path_range range; /* the latest, which is not listed yet */
	u64 total;		 /* of series 0 */
};

struct grouper {
	_Alignas(CACHE_LINE) const struct grouping *grouping;
	struct groups groups;
	VECTOR(struct visits) visits;
	struct interner keys;	     /* the parent, and then the key; numbered as the groups */
	struct recent_group *recent; /* by frame, and again for sampled locations */
	u32 *joined;		     /* its groups, by the numbers of the first slice's */
};

/* The path in hand. */
struct counted_path {
	u32 number, stack, context, length, series;
	u64 weight;
};

static void grouper_deinit(struct grouper *grouper)
{
	groups_deinit(&grouper->groups);
	vector_deinit(&grouper->visits);
	interner_deinit(&grouper->keys);
	free(grouper->recent);
	free(grouper->joined);
}

static struct error *find_or_add(struct grouper *grouper, const u64 *key, size_t size,
				 struct group group, u32 *number)
{
	struct groups *groups = &grouper->groups;

	*number = interner_add(&grouper->keys, key, size);
	TRY_ALLOC(*number != INTERNER_NONE);
	if (*number < groups->list.count)
		return NULL;
	TRY_ALLOC(vector_push(&groups->list, group) &&
		  vector_extend(&groups->sums, groups->list.count * groups->series_count) &&
		  vector_push(&grouper->visits, (struct visits){ .first_stack = group.first.stack,
								 .parent = group.parent }));
	return NULL;
}

/* The group on the last level; PROFILE_NONE for a frame that is left out. */
static struct error *ask_for_group(struct grouper *grouper, struct stack_frame frame, u32 *number)
{
	const struct grouping *grouping = grouper->grouping;

	*number = PROFILE_NONE;
	for (unsigned int level = 0; level < MAX(grouping->level_count, 1); level++) {
		u64 key[1 + GROUP_KEY_MAX];
		size_t count = grouping->key(grouping->context, frame, level, &key[1]);

		if (!count)
			return NULL;
		key[0] = *number;
		TRY(find_or_add(grouper, key, (1 + count) * sizeof(*key),
				(struct group){ *number, level, frame }, number));
	}
	return NULL;
}

static inline struct error *find_group(struct grouper *grouper, struct recent_group *recent,
				       u32 context, struct stack_frame frame)
{
	if (likely(recent->context == context + 1))
		return NULL;
	recent->context = grouper->grouping->key_needs_stack ? 0 : context + 1;
	return ask_for_group(grouper, frame, &recent->group);
}

static inline struct error *add_range(struct grouper *grouper, u32 group, struct counted_path path,
				      u32 depth)
{
	struct visits *visits = &grouper->visits.items[group];
	struct path_range *range = &visits->range;

	visits->longest_path = MAX(visits->longest_path, path.length - depth);
	if (range->end == path.number && range->depth == depth && range->end &&
	    grouper->grouping->paths->shared[path.number] >= depth) {
		range->end++;
		return NULL;
	}
	if (range->end)
		TRY_ALLOC(vector_push(&grouper->groups.list.items[group].ranges, *range));
	*range = (struct path_range){ path.number, path.number + 1, depth };
	return NULL;
}

/* Counts the path for the group and those above it, unless it already has. */
static inline struct error *visit(struct grouper *grouper, u32 group, struct counted_path path,
				  struct stack_frame frame, u32 depth)
{
	struct visits *all = grouper->visits.items;
	u32 stamp = path.number + 1;

	if (group == PROFILE_NONE || all[group].last_path == stamp)
		return NULL;
	if (grouper->grouping->lists_ranges && !path.series && depth < path.length)
		TRY(add_range(grouper, group, path, depth));
	do {
		struct visits *visits = &all[group];

		visits->last_path = stamp;
		if (likely(!path.series))
			visits->total += path.weight;
		else
			group_sums(&grouper->groups, group)[path.series].total += path.weight;
		if (unlikely(path.stack < visits->first_stack)) {
			visits->first_stack = path.stack;
			grouper->groups.list.items[group].first = frame;
		}
		group = visits->parent;
	} while (group != PROFILE_NONE && all[group].last_path != stamp);
	return NULL;
}

static struct error *count_self(struct grouper *grouper, struct counted_path path)
{
	const struct profile *profile = grouper->grouping->paths->profile;
	u32 leaf = grouper->grouping->self_from_chain ? *stack_locations(profile, path.stack) :
							profile->stacks.leaf[path.stack];
	const struct profile_location *location = &profile->locations.items[leaf];

	for (u32 i = 0; i < location->frame_count; i++) {
		struct stack_frame frame = { path.stack, location->first_frame + i, true };
		struct recent_group *recent = &grouper->recent[profile->frames.count + frame.frame];

		TRY(find_group(grouper, recent, path.context, frame));
		for (u32 group = recent->group;
		     group != PROFILE_NONE && grouper->visits.items[group].last_path <= path.number;
		     group = grouper->visits.items[group].parent) {
			struct group_sums *sums = &group_sums(&grouper->groups, group)[path.series];

			sums->self += path.weight;
			sums->self_samples += stack_value(profile, path.stack, PROFILE_SAMPLES);
			sums->self_by_mode[location->mode] += path.weight;
		}
		TRY(visit(grouper, recent->group, path, frame, 0));
	}
	return NULL;
}

static struct error *count_call_chain(struct grouper *grouper, struct counted_path path)
{
	const struct paths *paths = grouper->grouping->paths;
	const u32 *frames = path_frames(paths, &paths->list.items[path.number]);
	u32 depth = 0;

	if (grouper->grouping->callers_only)
		depth = paths->profile->locations
				.items[*stack_locations(paths->profile, path.stack)]
				.frame_count;
	for (; depth < path.length; depth++) {
		struct stack_frame frame = { path.stack, frames[depth], false };
		struct recent_group *recent = &grouper->recent[frame.frame];

		TRY(find_group(grouper, recent, path.context, frame));
		TRY(visit(grouper, recent->group, path, frame, depth));
	}
	return NULL;
}

/* Sorted paths are not in the order of the stacks in memory. */
static void prefetch_path(const struct grouping *grouping, const struct path *path)
{
	const struct profile_stacks *stacks = &grouping->paths->profile->stacks;

	prefetch_line(&stacks->leaf[path->stack]);
	prefetch_line(&stacks->values[grouping->weight][path->stack]);
	prefetch_line(&stacks->values[PROFILE_SAMPLES][path->stack]);
	if (grouping->series)
		prefetch_line(&stacks->labels[path->stack]);
	if (grouping->totals)
		prefetch_bytes(path_frames(grouping->paths, path),
			       MIN(path->length * sizeof(u32), 8 * CACHE_LINE) + CACHE_LINE);
}

static struct error *finish_visits(struct grouper *grouper)
{
	for (size_t i = 0; i < grouper->visits.count; i++) {
		const struct visits *visits = &grouper->visits.items[i];
		struct group *group = &grouper->groups.list.items[i];

		group_sums(&grouper->groups, i)->total = visits->total;
		group->longest_path = visits->longest_path;
		if (visits->range.end)
			TRY_ALLOC(vector_push(&group->ranges, visits->range));
	}
	return NULL;
}

static struct error *group_slice(void *groupers, struct slice slice)
{
	struct grouper *grouper = (struct grouper *)groupers + slice.index;
	const struct grouping *grouping = grouper->grouping;
	const struct profile *profile = grouping->paths->profile;

	TRY_ALLOC(grouper->recent = calloc(2 * profile->frames.count, sizeof(*grouper->recent)));
	for (size_t i = slice.first; i < slice.end; i++) {
		const struct path *path = &grouping->paths->list.items[i];
		u32 stack = path->stack;
		struct counted_path counted = {
			.number = i,
			.stack = stack,
			.context = path->context,
			.length = path->length,
			.series = grouping->series ?
					  grouping->series[profile->stacks.labels[stack]] :
					  0,
			.weight = stack_value(profile, stack, grouping->weight),
		};

		if (i + PREFETCH_DISTANCE < slice.end)
			prefetch_path(grouping, path + PREFETCH_DISTANCE);
		TRY(count_self(grouper, counted));
		if (grouping->totals)
			TRY(count_call_chain(grouper, counted));
	}
	return finish_visits(grouper);
}

static void add_sums(struct group_sums *sums, const struct group_sums *more)
{
	sums->self += more->self;
	sums->total += more->total;
	sums->self_samples += more->self_samples;
	for (size_t mode = 0; mode < CPU_MODE_COUNT; mode++)
		sums->self_by_mode[mode] += more->self_by_mode[mode];
}

/* All but the ranges. */
static struct error *join(struct grouper *first, struct grouper *later)
{
	TRY_ALLOC(later->joined = calloc(later->groups.list.count + 1, sizeof(*later->joined)));
	for (size_t i = 0; i < later->groups.list.count; i++) {
		const struct group *own = &later->groups.list.items[i];
		struct bytes own_key = later->keys.keys.items[i];
		u32 parent =
			own->parent == PROFILE_NONE ? PROFILE_NONE : later->joined[own->parent];
		u64 key[1 + GROUP_KEY_MAX];

		memcpy(key, own_key.data, own_key.size);
		key[0] = parent;
		TRY(find_or_add(first, key, own_key.size,
				(struct group){ parent, own->level, own->first },
				&later->joined[i]));

		struct group *group = &first->groups.list.items[later->joined[i]];

		if (own->first.stack < group->first.stack)
			group->first = own->first;
		group->longest_path = MAX(group->longest_path, own->longest_path);
		for (u32 series = 0; series < first->groups.series_count; series++)
			add_sums(&group_sums(&first->groups, later->joined[i])[series],
				 &group_sums(&later->groups, i)[series]);
	}
	return NULL;
}

struct joining {
	struct grouper *groupers;
	size_t count;
};

/* Each turn takes every `count`th of the joined groups. */
static struct error *join_ranges(void *context, size_t turn, UNUSED size_t thread)
{
	const struct joining *joining = context;
	struct group *groups = joining->groupers->groups.list.items;

	for (size_t slice = 1; slice < joining->count; slice++) {
		const struct grouper *later = &joining->groupers[slice];

		for (size_t i = 0; i < later->groups.list.count; i++) {
			path_ranges *own = &later->groups.list.items[i].ranges;
			path_ranges *ranges = &groups[later->joined[i]].ranges;

			if (later->joined[i] % joining->count != turn || !own->count)
				continue;
			TRY_ALLOC(vector_reserve(ranges, ranges->count + own->count));
			memcpy(&ranges->items[ranges->count], own->items,
			       own->count * sizeof(*own->items));
			ranges->count += own->count;
		}
	}
	return NULL;
}

static struct error *group_and_join(struct grouper *groupers, size_t count, size_t slice_size)
{
	const struct grouping *grouping = groupers->grouping;

	TRY(parallel_slices(grouping->paths->list.count, slice_size, count, group_slice, groupers));
	for (size_t i = 1; i < count; i++)
		TRY(join(groupers, &groupers[i]));
	if (!grouping->lists_ranges)
		return NULL;
	return parallel_for(count, count, join_ranges, &(struct joining){ groupers, count });
}

struct error *profile_group(const struct grouping *grouping, struct groups *groups)
{
	size_t path_count = grouping->paths->list.count;
	size_t count = MIN(MAX(grouping->paths->jobs, 1), 1 + path_count / STACKS_PER_SLICE);
	AUTO_FREE struct grouper *groupers = aligned_alloc(CACHE_LINE, count * sizeof(*groupers));

	TRY_ALLOC(groupers);
	for (size_t i = 0; i < count; i++)
		groupers[i] =
			(struct grouper){ .grouping = grouping,
					  .groups.series_count = grouping->series_count ?: 1 };

	struct error *error = group_and_join(groupers, count, path_count / count + 1);

	*groups = groupers->groups;
	groupers->groups = (struct groups){};
	for (size_t i = 0; i < count; i++)
		grouper_deinit(&groupers[i]);
	return error;
}

void groups_deinit(struct groups *groups)
{
	vector_for_each(group, &groups->list)
		vector_deinit(&group->ranges);
	vector_deinit(&groups->list);
	vector_deinit(&groups->sums);
}
