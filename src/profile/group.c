/*
 * Each thread groups one slice of the paths by itself, and the slices are then joined in order.
 *
 * A thread keeps the groups of the last path open, and closes one only when a path no longer begins
 * with the frames that lead to it. Its total is then what has been added to a running sum since it
 * was opened. So among sorted paths, only the few frames in which neighbours differ cost anything.
 */
#include "profile/group.h"

#include "base/parallel.h"
#include "profile/tables.h"

#define PREFETCH_DISTANCE 8
#define CLOSED UINT32_MAX

/* The group that a frame last counted for. Most frames are only ever met in one context. */
struct recent_group {
	u32 context; /* one too high */
	u32 group;
};

/* What the paths touch of a group, apart from the rest so that it stays in the CPU's cache. */
struct group_state {
	u32 parent;
	u32 open_depth; /* of the step that opened it, or CLOSED */
	u32 last_self;	/* the last path that was sampled in it, one too high */
	u32 first_stack, longest_path;
	struct path_range range; /* the latest, which is not listed yet */
};

/* One frame of the last path, and of those before it that began in the same way. */
struct step {
	u32 frame;
	u32 group; /* PROFILE_NONE unless this step opened it */
	u32 range_first;
	u32 first_stack,
		longest_path; /* among those paths, but for the ones that deeper steps hold */
	u64 sum_before;
};

struct grouper {
	_Alignas(CACHE_LINE) const struct grouping *grouping;
	size_t first, end; /* its slice */
	struct groups groups;
	VECTOR(struct group_state) states;
	struct interner keys;	     /* the parent, and then the key; numbered as the groups */
	struct recent_group *recent; /* by frame, and again for sampled locations */
	u32 *joined;		     /* its groups, by the numbers of the first slice's */

	VECTOR(struct step) steps;
	u32 number;	     /* of the path in hand */
	u32 context, series; /* of the steps */
	u64 sum;	     /* of the paths before */
};

static void grouper_deinit(struct grouper *grouper)
{
	groups_deinit(&grouper->groups);
	vector_deinit(&grouper->states);
	interner_deinit(&grouper->keys);
	free(grouper->recent);
	free(grouper->joined);
	vector_deinit(&grouper->steps);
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
		  vector_push(&grouper->states,
			      (struct group_state){ .parent = group.parent,
						    .open_depth = CLOSED,
						    .first_stack = group.first.stack }));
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

static inline struct error *find_group(struct grouper *grouper, struct stack_frame frame,
				       u32 *group)
{
	size_t frame_count = grouper->grouping->paths->profile->frames.count;
	struct recent_group *recent = &grouper->recent[frame.is_self * frame_count + frame.frame];

	if (unlikely(recent->context != grouper->context + 1)) {
		recent->context = grouper->context + 1;
		TRY(ask_for_group(grouper, frame, &recent->group));
	}
	*group = recent->group;
	return NULL;
}

static struct error *add_range(struct grouper *grouper, u32 group, struct path_range range,
			       u32 longest_path)
{
	struct group_state *state = &grouper->states.items[group];

	if (!grouper->grouping->lists_ranges || grouper->series || longest_path <= range.depth)
		return NULL;
	state->longest_path = MAX(state->longest_path, longest_path - range.depth);
	if (range.first == range.end)
		return NULL;
	if (state->range.end && state->range.end == range.first &&
	    state->range.depth == range.depth &&
	    grouper->grouping->paths->shared[range.first] >= range.depth) {
		state->range.end = range.end;
		return NULL;
	}
	if (state->range.end)
		TRY_ALLOC(vector_push(&grouper->groups.list.items[group].ranges, state->range));
	state->range = range;
	return NULL;
}

static inline void note_stack(struct grouper *grouper, u32 group, struct stack_frame frame)
{
	if (unlikely(frame.stack < grouper->states.items[group].first_stack)) {
		grouper->states.items[group].first_stack = frame.stack;
		grouper->groups.list.items[group].first = frame;
	}
}

/* Ends the steps from `kept` on with the path before the one in hand. */
static struct error *close_steps(struct grouper *grouper, size_t kept)
{
	struct group_state *states = grouper->states.items;

	while (grouper->steps.count > kept) {
		u32 depth = --grouper->steps.count;
		struct step *step = &grouper->steps.items[depth];

		if (depth) {
			step[-1].first_stack = MIN(step[-1].first_stack, step->first_stack);
			step[-1].longest_path = MAX(step[-1].longest_path, step->longest_path);
		}
		if (step->group == PROFILE_NONE)
			continue;
		TRY(add_range(grouper, step->group,
			      (struct path_range){ step->range_first, grouper->number, depth },
			      step->longest_path));
		for (u32 group = step->group;
		     group != PROFILE_NONE && states[group].open_depth == depth;
		     group = states[group].parent) {
			states[group].open_depth = CLOSED;
			group_sums(&grouper->groups, group)[grouper->series].total +=
				grouper->sum - step->sum_before;
			note_stack(grouper, group,
				   (struct stack_frame){ step->first_stack, step->frame, false });
		}
	}
	return NULL;
}

/* Adds steps for the rest of the path. */
static struct error *open_steps(struct grouper *grouper, const struct path *path)
{
	const u32 *frames = path_frames(grouper->grouping->paths, path);

	TRY_ALLOC(vector_reserve(&grouper->steps, path->length));
	for (u32 depth = grouper->steps.count; depth < path->length; depth++) {
		u32 group;

		TRY(find_group(grouper, (struct stack_frame){ path->stack, frames[depth], false },
			       &group));

		struct group_state *states = grouper->states.items;

		if (group != PROFILE_NONE && states[group].open_depth != CLOSED)
			group = PROFILE_NONE;
		grouper->steps.items[grouper->steps.count++] =
			(struct step){ frames[depth], group, grouper->number,
				       UINT32_MAX,    0,     grouper->sum };
		for (; group != PROFILE_NONE && states[group].open_depth == CLOSED;
		     group = states[group].parent)
			states[group].open_depth = depth;
	}
	if (path->length) {
		struct step *last = vector_last(&grouper->steps);

		last->first_stack = MIN(last->first_stack, path->stack);
		last->longest_path = MAX(last->longest_path, path->length);
	}
	return NULL;
}

/* The group that a path was sampled in has the whole of it, wherever else it appears there. */
static struct error *add_whole_path(struct grouper *grouper, u32 group, const struct path *path)
{
	u32 depth = grouper->states.items[group].open_depth, number = grouper->number;

	if (depth != CLOSED) {
		struct step *step = &grouper->steps.items[depth];

		TRY(add_range(grouper, group,
			      (struct path_range){ step->range_first, number, depth }, depth + 1));
		step->range_first = number + 1;
	}
	return add_range(grouper, group, (struct path_range){ number, number + 1, 0 },
			 path->length);
}

static const u64 *weights_of(const struct grouping *grouping)
{
	return grouping->weights ?: grouping->paths->profile->stacks.values[grouping->weight];
}

/* After the path's steps were opened. */
static struct error *count_self(struct grouper *grouper, const struct path *path,
				struct stack_frame frame, enum cpu_mode mode)
{
	const struct profile *profile = grouper->grouping->paths->profile;
	u64 weight = weights_of(grouper->grouping)[path->stack];
	u32 group, stamp = grouper->number + 1;

	TRY(find_group(grouper, frame, &group));

	struct group_state *states = grouper->states.items;

	if (group != PROFILE_NONE && states[group].last_self != stamp &&
	    grouper->grouping->lists_ranges)
		TRY(add_whole_path(grouper, group, path));
	for (; group != PROFILE_NONE && states[group].last_self != stamp;
	     group = states[group].parent) {
		struct group_sums *sums = &group_sums(&grouper->groups, group)[grouper->series];

		states[group].last_self = stamp;
		sums->self += weight;
		sums->self_samples += stack_value(profile, path->stack, PROFILE_SAMPLES);
		sums->self_by_mode[mode] += weight;
		if (states[group].open_depth == CLOSED)
			sums->total += weight;
		note_stack(grouper, group, frame);
	}
	return NULL;
}

static size_t steps_in_common(const struct grouper *grouper, const struct path *path, u32 series)
{
	size_t most = MIN(grouper->steps.count, path->length), depth = 0;

	if (!most || path->context != grouper->context || series != grouper->series)
		return 0;

	const u32 *frames = path_frames(grouper->grouping->paths, path);

	while (depth < most && frames[depth] == grouper->steps.items[depth].frame)
		depth++;
	return depth;
}

static struct error *count_path(struct grouper *grouper, const struct path *path)
{
	const struct grouping *grouping = grouper->grouping;
	const struct profile *profile = grouping->paths->profile;
	u32 stack = path->stack, group;
	u32 series = grouping->series ? grouping->series[profile->stacks.labels[stack]] : 0;
	const struct profile_location *sampled =
		&profile->locations.items[profile->stacks.leaf[stack]];
	struct stack_frame self = { stack, 0, true };

	TRY(close_steps(grouper, steps_in_common(grouper, path, series)));
	grouper->context = path->context;
	grouper->series = series;
	/* The sampled location's groups are numbered before those of the call chain. */
	for (self.frame = sampled->first_frame; self.frame <= location_outer_frame(sampled);
	     self.frame++) {
		if (grouping->key_needs_stack)
			grouper->recent[profile->frames.count + self.frame].context = 0;
		TRY(find_group(grouper, self, &group));
	}
	if (grouping->totals)
		TRY(open_steps(grouper, path));
	for (self.frame = sampled->first_frame; self.frame <= location_outer_frame(sampled);
	     self.frame++)
		TRY(count_self(grouper, path, self, sampled->mode));
	grouper->sum += weights_of(grouping)[stack];
	return NULL;
}

/* Sorted paths are not in the order of the stacks in memory. */
static void prefetch_path(const struct grouping *grouping, const struct path *path)
{
	const struct profile_stacks *stacks = &grouping->paths->profile->stacks;

	prefetch_line(&stacks->leaf[path->stack]);
	prefetch_line(&weights_of(grouping)[path->stack]);
	prefetch_line(&stacks->values[PROFILE_SAMPLES][path->stack]);
	if (grouping->series)
		prefetch_line(&stacks->labels[path->stack]);
	if (grouping->totals)
		prefetch_bytes(path_frames(grouping->paths, path),
			       MIN(path->length * sizeof(u32), 8 * CACHE_LINE) + CACHE_LINE);
}

static struct error *group_slice(void *groupers, size_t index, UNUSED size_t thread)
{
	struct grouper *grouper = (struct grouper *)groupers + index;
	const struct paths *paths = grouper->grouping->paths;

	TRY_ALLOC(grouper->recent =
			  calloc(2 * paths->profile->frames.count + 1, sizeof(*grouper->recent)));
	for (grouper->number = grouper->first; grouper->number < grouper->end; grouper->number++) {
		const struct path *path = &paths->list.items[grouper->number];

		if (grouper->end - grouper->number > PREFETCH_DISTANCE)
			prefetch_path(grouper->grouping, path + PREFETCH_DISTANCE);
		TRY(count_path(grouper, path));
	}
	TRY(close_steps(grouper, 0));
	for (size_t i = 0; i < grouper->states.count; i++) {
		const struct group_state *state = &grouper->states.items[i];
		struct group *group = &grouper->groups.list.items[i];

		group->longest_path = state->longest_path;
		TRY_ALLOC(!state->range.end || vector_push(&group->ranges, state->range));
	}
	return NULL;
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

static struct error *group_and_join(struct grouper *groupers, size_t count)
{
	const struct grouping *grouping = groupers->grouping;

	TRY(parallel_for(count, count, group_slice, groupers));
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
					  .first = path_count * i / count,
					  .end = path_count * (i + 1) / count,
					  .groups.series_count = grouping->series_count ?: 1 };

	struct error *error = group_and_join(groupers, count);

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
