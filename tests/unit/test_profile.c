/* The profile, built from made-up samples on several threads, against plain loops over them. */
#include "base/hash.h"
#include "base/parallel.h"
#include "profile/builder.h"
#include "profile/group.h"
#include "profile/merge.h"
#include "profile/prefix_tree.h"
#include "unit.h"

/* Enough for counters to spill, and for every step to take its parallel way. */
#define SAMPLES 60000
#define DISTINCT 45000
#define THREADS 3
#define FUNCTIONS 12
#define DEEPEST 12

static const char *const names[FUNCTIONS] = { "a", "b", "c", "d", "e", "f",
					      "g", "h", "i", "j", "k", "l.isra.0" };
static const char *const comms[] = { "one", "two" };

/* Location n is the function n; in every third, the function n / 2 is inlined. */
struct made_sample {
	u32 thread, depth, locations[DEEPEST];
	u64 period;
};

static struct made_sample make_sample(size_t number)
{
	u64 random = hash_u64(number % DISTINCT + 1);
	struct made_sample sample = { random % 2, 1 + random / 2 % DEEPEST, .period = number % 7 };

	/* Few choices near the root, so that stacks share their beginnings. */
	for (u32 i = 0; i < sample.depth; i++) {
		random = hash_u64(random);
		sample.locations[i] = random % (sample.depth - i < 3 ? 2 : FUNCTIONS);
	}
	return sample;
}

static struct error *add_sample(struct profile_builder *builder, struct stack_counter *counter,
				size_t number)
{
	CLEANUP(buffer_deinit) struct buffer scratch = {};
	struct made_sample made = make_sample(number);
	struct labels_description labels;
	u32 locations[DEEPEST];
	struct counted_sample sample = {
		.sequence = number,
		.depth = made.depth,
		.locations = locations,
		.time = 1000 + number,
		.values = { 1, made.period, 2 * made.period, 3 * made.period },
	};

	memset(&labels, 0, sizeof(labels));
	labels.comm = comms[made.thread];
	labels.pid = labels.tid = 100 + (s32)made.thread;
	labels.labels.event = made.thread;
	labels.labels.has_call_chain = true;
	TRY(builder_add_labels(builder, &labels, &sample.labels));
	for (u32 i = 0; i < made.depth; i++) {
		u32 n = made.locations[i];
		const struct source_frame source[] = { { names[n / 2] }, { names[n] } };
		struct location_description location = {
			.location = { .frame_count = n % 3 ? 1 : 2, .mode = CPU_MODE_USER },
			.source = &source[n % 3 != 0],
		};

		TRY(builder_add_location(builder, &location, &scratch, &locations[i]));
	}
	sample.leaf = locations[0];
	return counter_add(counter, &sample);
}

/* Each turn takes every THREADSth sample, and from the last to the first. */
static struct error *add_samples(void *builder, size_t turn, UNUSED size_t thread)
{
	struct stack_counter *counter;

	TRY(counts_add_counter(&((struct profile_builder *)builder)->counts, &counter));
	for (size_t i = turn; i < SAMPLES; i += THREADS)
		TRY(add_sample(builder, counter, SAMPLES - 1 - i));
	return NULL;
}

static int set_up(void **state)
{
	struct profile *profile = *state = calloc(1, sizeof(*profile));
	struct profile_builder *builder;

	assert_ok(builder_create(true, false, &builder));
	assert_ok(parallel_for(THREADS, THREADS, add_samples, builder));
	assert_ok(builder_snapshot(builder, THREADS, profile));
	builder_destroy(builder);
	assert_true(vector_push(&profile->inputs, (struct profile_input){ "input" }));
	assert_true(vector_push(&profile->events, (struct profile_event){ "first" }));
	assert_true(vector_push(&profile->events, (struct profile_event){ "second" }));
	assert_true(vector_push(&profile->events, (struct profile_event){ "without samples" }));
	return 0;
}

static int tear_down(void **state)
{
	profile_deinit(*state);
	free(*state);
	return 0;
}

static const char *outer_name(const struct profile *profile, u32 location)
{
	return frame_function(profile, location_outer_frame(&profile->locations.items[location]))
		->name;
}

/* The table of samples has the made ones from `first` on, with names cut to `name_length`. */
static void assert_has_samples(const struct profile *profile, size_t first, size_t name_length)
{
	for (size_t i = 0; i < SAMPLES; i++) {
		struct made_sample made = make_sample(i);
		u32 stack = profile->samples.stack[first + i];

		assert_int_equal(profile->samples.time[first + i], 1000 + i);
		assert_int_equal(profile->samples.period[first + i], made.period);
		assert_string_equal(stack_thread(profile, stack)->comm, comms[made.thread]);
		assert_int_equal(stack_depth(profile, stack), made.depth);
		for (u32 depth = 0; depth < made.depth; depth++)
			assert_true(!strncmp(
				outer_name(profile, stack_locations(profile, stack)[depth]),
				names[made.locations[depth]], name_length));
	}
}

static void stacks_are_summed_in_the_order_of_their_first_samples(void **state)
{
	const struct profile *profile = *state;
	AUTO_FREE struct totals *sums = calloc(SAMPLES, sizeof(*sums));
	CLEANUP(interner_deinit) struct interner distinct = {};

	assert_int_equal(profile->samples.count, SAMPLES);
	assert_has_samples(profile, 0, SIZE_MAX);
	for (size_t i = 0; i < SAMPLES; i++) {
		struct made_sample made = make_sample(i);
		u32 stack = interner_add(&distinct, &made, (2 + made.depth) * sizeof(u32));

		assert_int_equal(profile->samples.stack[i], stack);
		sums[stack].samples++;
		sums[stack].period += made.period;
	}
	assert_int_equal(profile->stacks.count, distinct.keys.count);
	for (u32 stack = 0, mentioned = 0; stack < profile->stacks.count; stack++) {
		assert_int_equal(stack_value(profile, stack, PROFILE_SAMPLES), sums[stack].samples);
		assert_int_equal(stack_value(profile, stack, PROFILE_PERIOD), sums[stack].period);
		assert_int_equal(stack_value(profile, stack, PROFILE_OFF_CPU),
				 3 * sums[stack].period);
		for (u32 i = 0; i < stack_depth(profile, stack); i++) {
			assert_in_range(stack_locations(profile, stack)[i], 0, mentioned);
			mentioned += stack_locations(profile, stack)[i] == mentioned;
		}
	}
}

static u64 count_samples(struct profile_builder *builder, size_t *stack_count)
{
	CLEANUP(profile_deinit) struct profile profile = {};
	u64 sum = 0;

	assert_ok(builder_snapshot(builder, 2, &profile));
	for (u32 stack = 0; stack < profile.stacks.count; stack++)
		sum += stack_value(&profile, stack, PROFILE_SAMPLES);
	*stack_count = profile.stacks.count;
	return sum;
}

static void *add_all_samples(void *builder)
{
	return parallel_for(THREADS, THREADS, add_samples, builder);
}

static void snapshots_lose_nothing_while_it_grows(UNUSED void **state)
{
	struct profile_builder *builder;
	size_t stack_count;
	pthread_t adder;
	void *failure;
	u64 seen = 0;

	assert_ok(builder_create(false, true, &builder));
	assert_int_equal(pthread_create(&adder, NULL, add_all_samples, builder), 0);
	for (int i = 0; i < 20; i++) {
		u64 now = count_samples(builder, &stack_count);

		assert_in_range(now, seen, SAMPLES);
		seen = now;
	}
	pthread_join(adder, &failure);
	assert_ok(failure);
	assert_int_equal(count_samples(builder, &stack_count), SAMPLES);
	builder_destroy(builder);
}

static void decay_scales_and_then_forgets(UNUSED void **state)
{
	struct profile_builder *builder;
	struct stack_counter *counter;
	size_t stack_count;

	assert_ok(builder_create(false, true, &builder));
	assert_ok(counts_add_counter(&builder->counts, &counter));
	/* These have a period of 0. */
	for (size_t i = 0; i < 9; i++)
		assert_ok(add_sample(builder, counter, i < 8 ? 7 : 14));
	assert_ok(builder_decay(builder, 0.5));
	assert_int_equal(count_samples(builder, &stack_count), 4);
	assert_int_equal(stack_count, 1);
	assert_ok(add_sample(builder, counter, 7));
	assert_int_equal(count_samples(builder, &stack_count), 5);
	assert_int_equal(stack_count, 1);
	assert_ok(builder_decay(builder, 0));
	assert_int_equal(count_samples(builder, &stack_count), 0);
	assert_int_equal(stack_count, 0);
	builder_destroy(builder);
}

static void merging_shares_locations_and_keeps_inputs_apart(void **state)
{
	CLEANUP(profile_merger_deinit) struct profile_merger merger = { .across_builds = true };
	const struct profile *merged = &merger.profile;
	size_t stack_count = ((struct profile *)*state)->stacks.count;

	assert_ok(profile_merge(&merger, *state, THREADS));
	tear_down(state);
	set_up(state);
	assert_ok(profile_merge(&merger, *state, 1));
	assert_int_equal(merged->events.count, 2);
	assert_int_equal(merged->threads.count, 4);
	assert_int_equal(merged->locations.count, FUNCTIONS);
	assert_int_equal(merged->functions.count, FUNCTIONS + ARRAY_SIZE(comms));
	assert_int_equal(merged->stacks.count, 2 * stack_count);
	assert_int_equal(stack_labels(merged, stack_count - 1)->input, 0);
	assert_int_equal(stack_labels(merged, stack_count)->input, 1);
	assert_has_samples(merged, 0, 1);
	assert_has_samples(merged, SAMPLES, 1);
	vector_for_each(function, &merged->functions)
		assert_null(strchr(function->name, '.'));
}

static void keeping_an_event_drops_the_other(void **state)
{
	struct profile *profile = *state;
	size_t kept = 0;

	assert_ok(profile_keep_event(profile, 1));
	assert_string_equal(profile->events.items[0].name, "second");
	for (size_t i = 0; i < SAMPLES; i++) {
		struct made_sample made = make_sample(i);

		if (made.thread != 1)
			continue;

		u32 stack = profile->samples.stack[kept];

		assert_int_equal(profile->samples.time[kept++], 1000 + i);
		assert_int_equal(stack_depth(profile, stack), made.depth);
		assert_string_equal(outer_name(profile, *stack_locations(profile, stack)),
				    names[made.locations[0]]);
	}
	assert_int_equal(profile->samples.count, kept);
}

static void the_tree_is_as_if_built_stack_by_stack(void **state)
{
	const struct profile *profile = *state;
	CLEANUP(prefix_tree_deinit) struct prefix_tree built = {};
	CLEANUP(prefix_tree_deinit) struct prefix_tree expected = {};

	assert_ok(prefix_tree_build(&built, profile, PROFILE_NONE, THREADS));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		u32 node = 0;

		assert_ok(prefix_tree_descend(&expected, stack_thread(profile, stack)->function,
					      &node));
		for (struct stack_walk walk = stack_walk(profile, stack, true);
		     stack_walk_next(&walk);)
			assert_ok(prefix_tree_descend(
				&expected, profile->frames.items[walk.frame].function, &node));
		assert_int_equal(built.leaves[stack], node);
	}
	assert_int_equal(built.nodes.count, expected.nodes.count);
	assert_memory_equal(built.nodes.items, expected.nodes.items,
			    built.nodes.count * sizeof(*built.nodes.items));
}

static u32 letter_of(const struct profile *profile, u32 frame)
{
	return frame_function(profile, frame)->name[0] - 'a';
}

/* Functions in fours, and then each by itself. What was inlined has no self value. */
static size_t write_key(const void *profile, struct stack_frame frame, unsigned int level, u64 *key)
{
	*key = level ? letter_of(profile, frame.frame) : letter_of(profile, frame.frame) / 4;
	return !frame.is_self || frame_function(profile, frame.frame)->kind != FUNCTION_INLINED;
}

/* Where the group begins in the path: 0 if it was sampled there, and PROFILE_NONE if nowhere. */
static u32 find_in_path(const struct paths *paths, const struct path *path,
			const struct group *group, bool *is_self)
{
	const struct profile *profile = paths->profile;
	u32 scale = group->level ? 1 : 4, wanted = letter_of(profile, group->first.frame) / scale;

	*is_self = (u32)(outer_name(profile, profile->stacks.leaf[path->stack])[0] - 'a') / scale ==
		   wanted;
	for (u32 depth = 0; depth < path->length; depth++) {
		if (*is_self ||
		    letter_of(profile, path_frames(paths, path)[depth]) / scale == wanted)
			return depth;
	}
	return PROFILE_NONE;
}

static void check_group(const struct paths *paths, const struct group *group,
			const struct group_sums *sums)
{
	const struct path_range *range = group->ranges.items;
	u32 first_stack = PROFILE_NONE, longest = 0;
	struct group_sums expected[2] = {};

	for (u32 i = 0; i < paths->list.count; i++) {
		const struct path *path = &paths->list.items[i];
		u64 period = stack_value(paths->profile, path->stack, PROFILE_PERIOD);
		u32 series = stack_labels(paths->profile, path->stack)->event;
		bool is_self;
		u32 depth = find_in_path(paths, path, group, &is_self);

		if (depth == PROFILE_NONE)
			continue;
		first_stack = MIN(first_stack, path->stack);
		expected[series].total += period;
		expected[series].self += is_self ? period : 0;
		if (series || !group->level)
			continue;
		longest = MAX(longest, path->length - depth);
		assert_in_range(i, range->first, range->end - 1);
		assert_int_equal(range->depth, depth);
		range += i + 1 == range->end;
	}
	assert_int_equal(range - group->ranges.items, group->ranges.count);
	assert_int_equal(group->longest_path, longest);
	assert_int_equal(group->first.stack, first_stack);
	for (size_t series = 0; series < ARRAY_SIZE(expected); series++) {
		assert_int_equal(sums[series].total, expected[series].total);
		assert_int_equal(sums[series].self, expected[series].self);
	}
}

static void check_grouping(const struct profile *profile, bool from_root, unsigned int jobs)
{
	AUTO_FREE VECTOR(u32) keys = {};
	AUTO_FREE VECTOR(u32) series = {};
	CLEANUP(groups_deinit) struct groups groups = {};
	CLEANUP(paths_deinit)
	struct paths paths = { .profile = profile, .from_root = from_root, .jobs = jobs };

	for (u32 frame = 0; frame < profile->frames.count; frame++)
		assert_true(vector_push(&keys, letter_of(profile, frame)));
	vector_for_each(labels, &profile->labels)
		assert_true(vector_push(&series, labels->event));
	for (u32 stack = 0; stack < profile->stacks.count; stack++)
		assert_true(vector_push(&paths.list, (struct path){ .stack = stack }));
	paths.keys = keys.items;
	assert_ok(paths_expand(&paths));
	assert_ok(paths_sort(&paths, PATHS_ENDED_FIRST));
	assert_ok(profile_group(&(struct grouping){ .paths = &paths,
						    .weight = PROFILE_PERIOD,
						    .totals = true,
						    .lists_ranges = true,
						    .series = series.items,
						    .series_count = 2,
						    .key = write_key,
						    .context = profile,
						    .level_count = 2 },
				&groups));
	assert_int_equal(groups.list.count, FUNCTIONS + FUNCTIONS / 4);
	for (size_t i = 0; i < groups.list.count; i++)
		check_group(&paths, &groups.list.items[i], group_sums(&groups, i));
}

static void groups_count_a_recursion_once(void **state)
{
	check_grouping(*state, true, 1);
	check_grouping(*state, true, THREADS);
	check_grouping(*state, false, THREADS);
}

#define with_profile(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_profile(stacks_are_summed_in_the_order_of_their_first_samples),
		cmocka_unit_test(snapshots_lose_nothing_while_it_grows),
		cmocka_unit_test(decay_scales_and_then_forgets),
		with_profile(merging_shares_locations_and_keeps_inputs_apart),
		with_profile(keeping_an_event_drops_the_other),
		with_profile(the_tree_is_as_if_built_stack_by_stack),
		with_profile(groups_count_a_recursion_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
