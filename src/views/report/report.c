/* Sums the distinct stacks into rows. */
#include "views/report/report.h"

#include "views/report/cells.h"
#include "views/report/order.h"

static bool has_groups(const struct profile *profile)
{
	for (u32 event = 0; event < profile->events.count; event++) {
		if (profile->events.items[event].leader != event)
			return true;
	}
	return false;
}

static struct error *add_tables(struct report *report)
{
	const struct profile *profile = report->frames->profile;
	enum choice group = report->options->group;
	bool forced = group == CHOICE_YES && !has_groups(profile);

	vector_for_each(event, &profile->events) {
		u32 number = event - profile->events.items;
		u32 leader = forced ? 0 : group == CHOICE_NO ? number : event->leader;
		struct member_index index = { .table = report->tables.count };

		if (leader < number)
			index.table = report->members.items[leader].table;
		else
			TRY_ALLOC(vector_push(&report->tables,
					      (struct report_table){ .forced = forced }));

		struct report_table *table = &report->tables.items[index.table];

		index.member = table->members.count;
		TRY_ALLOC(vector_push(&table->members, (struct member){ .event = event }));
		TRY_ALLOC(vector_push(&report->members, index));
	}
	return NULL;
}

static struct member_index member_index_of(const struct report *report, u32 stack)
{
	return report->members.items[stack_labels(report->frames->profile, stack)->event];
}

bool report_covers(const struct report *report, u32 stack)
{
	const struct report_frames *frames = report->frames;
	const struct profile *profile = frames->profile;
	const struct focus *focus = &report->focus;

	if (focus->has_tid && stack_thread(profile, stack)->tid != focus->tid)
		return false;
	if (focus->comm && stack_thread(profile, stack)->settled_comm != focus->comm)
		return false;
	if (!report->options->hide_unresolved)
		return true;
	return sampled_frame(frames, profile->stacks.leaf[stack])->name &&
	       (!report->layout->branches ||
		sampled_frame(frames, stack_locations(profile, stack)[1])->name);
}

static bool is_excluded(const struct report *report, u32 stack)
{
	const struct profile_labels *labels = stack_labels(report->frames->profile, stack);
	const number_set *levels = &report->options->parallelism;

	return labels->excluded ||
	       (levels->count &&
		!number_set_has(levels, labels->details->numbers[DETAIL_PARALLELISM])) ||
	       (report->options->only_with_parent && !report->frames->parents.items[stack]);
}

bool report_counts(const struct report *report, const struct member *member, u32 stack)
{
	const struct profile *profile = report->frames->profile;
	const struct profile_labels *labels = stack_labels(profile, stack);

	return &profile->events.items[labels->event] == member->event &&
	       !is_excluded(report, stack) && report_covers(report, stack);
}

static bool keeps_frame(const struct report *report, const struct report_frame *frame)
{
	const struct focus *focus = &report->focus;

	if (frame->location->excluded || (focus->object && frame->object != focus->object))
		return false;
	return !focus->name_part || (frame->name && strstr(frame->name, focus->name_part));
}

bool row_matches(const struct report *report, const struct row *row, struct occurrence occurrence)
{
	const struct columns *columns = &report->layout->order;

	for (size_t i = 0; i < columns->count; i++) {
		const struct key *key = columns->items[i].key;

		if (key && columns->items[i].level <= row->level &&
		    key_value_at(key, occurrence).identity !=
			    key_value_at(key, row->occurrence).identity)
			return false;
	}
	return keeps_frame(report, occurrence.frame);
}

bool row_reaches_limit(const struct report *report, const struct report_table *table,
		       const struct row *row)
{
	u64 total = report_totals(report, table->members.items).period;

	/* In single precision, so that the same rows fall on the limit as in perf. */
	return (float)percent_of(row_weight(report, row), total) >=
	       (float)report->options->percent_limit;
}

/* Numbers, from 1, a stack's table with its values of the keys that do not depend on the frame. */
static struct error *find_context(const struct report *report, struct interner *contexts, u32 stack,
				  u32 *context)
{
	const struct columns *columns = &report->layout->order;
	struct occurrence occurrence = { .frames = report->frames, .stack = stack };
	u64 identity[COLUMN_MAX + 1];
	size_t count = 0;

	identity[count++] = member_index_of(report, stack).table;
	for (size_t i = 0; i < columns->count; i++) {
		const struct key *key = columns->items[i].key;

		if (key && (key->traits & KEY_OF_THREAD))
			identity[count++] = key_value_at(key, occurrence).identity;
	}
	*context = interner_add(contexts, identity, count * sizeof(*identity)) + 1;
	TRY_ALLOC(*context);
	return NULL;
}

/* The stacks that have one row of labels. */
struct labelled {
	u32 context; /* 0 until it is needed */
	struct totals all, kept;
};

static u64 latency_of(const struct profile_labels *labels, u64 period)
{
	u64 threads = labels->details ? labels->details->numbers[DETAIL_PARALLELISM] : 0;

	return threads ? period / threads : period;
}

static void add_to_member(struct report *report, const struct profile_labels *labels,
			  const struct labelled *stacks)
{
	struct member_index index = report->members.items[labels->event];
	struct member *member = &report->tables.items[index.table].members.items[index.member];
	bool counts_samples = !report->layout->branches || labels->branch.ends_sample;

	member->all.samples += counts_samples ? stacks->all.samples : 0;
	member->all.period += stacks->all.period;
	member->kept.samples += counts_samples ? stacks->kept.samples : 0;
	member->kept.period += stacks->kept.period;
	member->all_latency += latency_of(labels, stacks->all.period);
	member->kept_latency += latency_of(labels, stacks->kept.period);
}

/* Lists the stacks that make rows, and sums the members' totals. */
static struct error *list_paths(struct report *report)
{
	const struct profile *profile = report->frames->profile;
	const struct focus *focus = &report->focus;
	bool covers_all = !focus->has_tid && !focus->comm && !report->options->hide_unresolved;
	CLEANUP(interner_deinit) struct interner contexts = {};
	AUTO_FREE struct labelled *by_labels =
		calloc(profile->labels.count + 1, sizeof(*by_labels));
	AUTO_FREE bool *kept = malloc(profile->locations.count + 1);

	TRY_ALLOC(by_labels && kept && vector_reserve(&report->paths.list, profile->stacks.count));
	for (u32 location = 0; location < profile->locations.count; location++)
		kept[location] = keeps_frame(report, sampled_frame(report->frames, location));
	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		struct labelled *alike = &by_labels[profile->stacks.labels[stack]];

		if (!covers_all && !report_covers(report, stack))
			continue;
		add_stack_totals(profile, stack, &alike->all);
		if (is_excluded(report, stack))
			continue;
		if (kept[profile->stacks.leaf[stack]])
			add_stack_totals(profile, stack, &alike->kept);
		if (!alike->context || (report->layout->traits & KEY_NEEDS_PARENTS))
			TRY(find_context(report, &contexts, stack, &alike->context));
		report->paths.list.items[report->paths.list.count++] =
			(struct path){ .stack = stack, .context = alike->context };
	}
	for (size_t i = 0; i < profile->labels.count; i++)
		add_to_member(report, &profile->labels.items[i], &by_labels[i]);
	return NULL;
}

static struct error *prepare_paths(struct report *report)
{
	const struct report_layout *layout = report->layout;

	report->paths = (struct paths){ .profile = report->frames->profile,
					.keys = report->frames->calls.items,
					.from_root = layout->callers_first,
					.call_chains_only = true,
					.jobs = report->jobs };
	TRY(list_paths(report));
	if (layout->children || layout->call_graphs)
		TRY(paths_expand(&report->paths));
	if (!layout->call_graphs)
		return NULL;
	TRY(paths_sort(&report->paths, PATHS_ENDED_FIRST));
	return paths_sum(&report->paths);
}

static struct occurrence occurrence_of(const struct report *report, struct stack_frame frame)
{
	const struct report_frames *frames = report->frames;
	u32 location = frames->profile->frames.items[frame.frame].location;

	return (struct occurrence){ frames, frame.stack,
				    frame.is_self ? sampled_frame(frames, location) :
						    &frames->list.items[frame.frame] };
}

static size_t write_row_key(const void *context, struct stack_frame frame, unsigned int level,
			    u64 *key)
{
	const struct report *report = context;
	const struct columns *columns = &report->layout->order;
	struct occurrence occurrence = occurrence_of(report, frame);
	size_t count = 0;

	/* As in perf, an inlined function has no self value: that goes to the one that holds it. */
	if ((frame.is_self && frame.frame != location_outer_frame(occurrence.frame->location)) ||
	    !keeps_frame(report, occurrence.frame))
		return 0;
	key[count++] = member_index_of(report, frame.stack).table;
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].key && columns->items[i].level == level)
			key[count++] = key_value_at(columns->items[i].key, occurrence).identity;
	}
	return count;
}

/* Without `weights`, it sums the periods. The groups and their order are the same either way. */
static struct error *group_paths(const struct report *report, const u64 *weights,
				 struct groups *groups)
{
	const struct profile *profile = report->frames->profile;
	AUTO_FREE VECTOR(u32) members = {};
	struct grouping grouping = {
		.paths = &report->paths,
		.weight = PROFILE_PERIOD,
		.weights = weights,
		.totals = report->layout->children,
		.lists_ranges = report->layout->call_graphs && !weights,
		.key = write_row_key,
		.context = report,
		.level_count = report->layout->level_count,
		.key_needs_stack = report->layout->branches,
	};

	_Static_assert(COLUMN_MAX < GROUP_KEY_MAX, "a key has the table and each column");
	vector_for_each(labels, &profile->labels) {
		u32 member = report->members.items[labels->event].member;

		TRY_ALLOC(vector_push(&members, member));
		grouping.series_count = MAX(grouping.series_count, member + 1);
	}
	if (grouping.series_count > 1)
		grouping.series = members.items;
	return profile_group(&grouping, groups);
}

static struct figures figures_of(const struct group_sums *sums)
{
	return (struct figures){ {
		[FIGURE_SELF] = sums->self,
		[FIGURE_KERNEL] = sums->self_by_mode[CPU_MODE_KERNEL],
		[FIGURE_USER] = sums->self_by_mode[CPU_MODE_USER],
		[FIGURE_GUEST_KERNEL] = sums->self_by_mode[CPU_MODE_GUEST_KERNEL],
		[FIGURE_GUEST_USER] = sums->self_by_mode[CPU_MODE_GUEST_USER],
		[FIGURE_CHILDREN] = sums->total,
		[FIGURE_SAMPLES] = sums->self_samples,
	} };
}

/* Rows are numbered as the groups. */
static struct error *add_row(struct report *report, const struct group *group)
{
	const struct group_sums *sums = group_sums(&report->groups, report->all_rows.count);
	struct report_table *table =
		&report->tables.items[member_index_of(report, group->first.stack).table];
	struct row *row = arena_alloc(&report->arena,
				      sizeof(*row) + table->members.count * sizeof(*row->figures));

	TRY_ALLOC(row);
	row->occurrence = occurrence_of(report, group->first);
	row->parent = group->level ? report->all_rows.items[group->parent] : NULL;
	row->level = group->level;
	row->group = group;
	for (size_t i = 0; i < MIN(table->members.count, report->groups.series_count); i++)
		row->figures[i] = figures_of(&sums[i]);
	row->occurrence.samples = row->figures[0].of[FIGURE_SAMPLES];

	rows *siblings = row->parent ? &row->parent->children : &table->rows;

	TRY_ALLOC(vector_push(&report->all_rows, row) && vector_push(siblings, row));
	return NULL;
}

static u64 weigh(const struct profile *profile, u32 stack, enum detail detail)
{
	const struct profile_labels *labels = stack_labels(profile, stack);

	if (detail == DETAIL_PARALLELISM)
		return latency_of(labels, stack_value(profile, stack, PROFILE_PERIOD));
	return labels->details->numbers[detail] * stack_value(profile, stack, PROFILE_SAMPLES);
}

/* Gives the rows a figure that follows from the samples' details. */
static struct error *add_figure(struct report *report, const struct figure_column *column)
{
	const struct profile *profile = report->frames->profile;
	AUTO_FREE u64 *weights = calloc(profile->stacks.count + 1, sizeof(*weights));
	CLEANUP(groups_deinit) struct groups groups = {};

	TRY_ALLOC(weights);
	for (u32 stack = 0; stack < profile->stacks.count; stack++)
		weights[stack] = weigh(profile, stack, column->detail);
	TRY(group_paths(report, weights, &groups));
	for (size_t number = 0; number < report->all_rows.count; number++) {
		struct row *row = report->all_rows.items[number];
		const struct group_sums *sums = group_sums(&groups, number);
		u32 table = member_index_of(report, row->occurrence.stack).table;
		size_t count = MIN(report->tables.items[table].members.count, groups.series_count);

		for (size_t i = 0; i < count; i++)
			row->figures[i].of[column->figure] =
				column->figure == FIGURE_LATENCY_CHILDREN ? sums[i].total :
									    sums[i].self;
	}
	return NULL;
}

struct error *report_build(struct report *report)
{
	const struct columns *shown = &report->layout->shown;

	TRY(add_tables(report));
	TRY(prepare_paths(report));
	TRY(group_paths(report, NULL, &report->groups));
	vector_for_each(group, &report->groups.list)
		TRY(add_row(report, group));
	for (size_t i = 0; i < shown->count; i++) {
		if (shown->items[i].figure && shown->items[i].figure->detail)
			TRY(add_figure(report, shown->items[i].figure));
	}
	vector_for_each(table, &report->tables) {
		TRY(sort_rows(report, table));
		TRY(measure_columns(report, table));
	}
	return NULL;
}

void report_deinit(struct report *report)
{
	vector_for_each(row, &report->all_rows)
		vector_deinit(&(*row)->children);
	vector_for_each(table, &report->tables) {
		vector_deinit(&table->members);
		vector_deinit(&table->rows);
	}
	vector_deinit(&report->all_rows);
	vector_deinit(&report->tables);
	vector_deinit(&report->members);
	paths_deinit(&report->paths);
	groups_deinit(&report->groups);
	arena_deinit(&report->arena);
}
