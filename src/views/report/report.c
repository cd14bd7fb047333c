/* Sums the distinct stacks into rows. */
#include "views/report/report.h"

#include "views/report/cells.h"
#include "views/report/order.h"

/* The row that a place last counted for. Most places are only ever met in one kind of thread. */
struct recent_row {
	struct row *row;
	u32 context;
};

struct builder {
	struct report *report;
	struct interner row_keys; /* numbered as report->all_rows */
	struct interner contexts;
	struct recent_row *recent; /* by place */

	/* The stack at hand. */
	u32 trail_number;
	const struct profile_stack *stack;
	struct seat seat;
	u32 context;
};

static void builder_deinit(struct builder *builder)
{
	interner_deinit(&builder->row_keys);
	interner_deinit(&builder->contexts);
	free(builder->recent);
}

static bool has_groups(const struct events *events)
{
	vector_for_each(event, &events->list) {
		if ((*event)->leader != *event)
			return true;
	}
	return false;
}

static struct error *seat_events(struct report *report, const struct events *events)
{
	enum choice group = report->options->group;
	bool forced = group == CHOICE_YES && !has_groups(events);

	vector_for_each(item, &events->list) {
		const struct event *event = *item;
		u32 leader = forced ? 0 : group == CHOICE_NO ? event->index : event->leader->index;
		struct seat seat = { .table = report->tables.count };

		if (leader < event->index)
			seat.table = report->seats.items[leader].table;
		else
			TRY_ALLOC(vector_push(&report->tables,
					      (struct report_table){ .forced = forced }));

		struct report_table *table = &report->tables.items[seat.table];

		seat.member = table->members.count;
		TRY_ALLOC(vector_push(&table->members, (struct member){ .event = event }));
		TRY_ALLOC(vector_push(&report->seats, seat));
	}
	return NULL;
}

bool report_covers(const struct report *report, const struct profile_stack *stack)
{
	const struct places *places = report->places;
	const struct profile *profile = places->profile;
	const struct focus *focus = &report->focus;

	if (focus->has_tid && profile->threads.items[stack->thread].tid != focus->tid)
		return false;
	if (focus->comm && places->threads.items[stack->thread].comm != focus->comm)
		return false;
	if (!report->options->hide_unresolved)
		return true;
	return profile->frames.items[stack->leaf].name &&
	       (!report->layout->branches || profile->frames.items[stack->frames[1]].name);
}

static bool keeps_place(const struct report *report, const struct place *place)
{
	const struct focus *focus = &report->focus;

	if (place->frame->excluded || (focus->object && place->object != focus->object))
		return false;
	return !focus->name_part || (place->name && strstr(place->name, focus->name_part));
}

bool row_matches(const struct report *report, const struct row *row, struct site site)
{
	const struct columns *columns = &report->layout->order;

	for (size_t i = 0; i < columns->count; i++) {
		const struct key *key = columns->items[i].key;

		if (key && columns->items[i].level <= row->level &&
		    key_value_at(key, site).identity != key_value_at(key, row->site).identity)
			return false;
	}
	return keeps_place(report, site.place);
}

bool row_reaches_limit(const struct report *report, const struct report_table *table,
		       const struct row *row)
{
	u64 total = report_totals(report, table->members.items).period;

	/* In single precision, so that the same rows fall on the limit as in perf. */
	return (float)percent_of(row_weight(report, row), total) >=
	       (float)report->options->percent_limit;
}

static struct error *add_row(struct builder *builder, struct site site, struct row *parent)
{
	struct report *report = builder->report;
	struct report_table *table = &report->tables.items[builder->seat.table];
	struct row *row = arena_alloc(&report->arena,
				      sizeof(*row) + table->members.count * sizeof(*row->figures));
	rows *siblings = parent ? &parent->children : &table->rows;

	TRY_ALLOC(row);
	row->site = site;
	row->parent = parent;
	row->level = parent ? parent->level + 1 : 0;
	TRY_ALLOC(vector_push(&report->all_rows, row) && vector_push(siblings, row));
	return NULL;
}

/* Moves *row, which is NULL above the first level, down to its child for the site. */
static struct error *descend(struct builder *builder, struct site site, unsigned int level,
			     struct row **row)
{
	struct report *report = builder->report;
	const struct columns *columns = &report->layout->order;
	u64 identity[COLUMN_MAX + 2];
	size_t count = 0;

	identity[count++] = builder->seat.table;
	identity[count++] = (uintptr_t)*row;
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].key && columns->items[i].level == level)
			identity[count++] = key_value_at(columns->items[i].key, site).identity;
	}

	u32 number = interner_add(&builder->row_keys, identity, count * sizeof(*identity));

	TRY_ALLOC(number != INTERNER_NONE);
	if (number == report->all_rows.count)
		TRY(add_row(builder, site, *row));
	*row = report->all_rows.items[number];
	return NULL;
}

/* The row on the last level; NULL for a place that is left out. */
static struct error *find_row(struct builder *builder, u32 place, struct row **row)
{
	const struct report *report = builder->report;
	struct recent_row *recent = &builder->recent[place];

	if (recent->context != builder->context || report->layout->branches) {
		struct site site = { report->places, builder->stack,
				     &report->places->list.items[place] };
		unsigned int levels =
			keeps_place(report, site.place) ? report->layout->level_count : 0;

		*recent = (struct recent_row){ .context = builder->context };
		for (unsigned int level = 0; level < levels; level++)
			TRY(descend(builder, site, level, &recent->row));
	}
	*row = recent->row;
	return NULL;
}

/* Numbers, from 1, a stack's table with its values of the keys that do not depend on the place. */
static struct error *find_context(struct builder *builder, const struct profile_stack *stack,
				  u32 *context)
{
	const struct report *report = builder->report;
	const struct columns *columns = &report->layout->order;
	struct site site = { .places = report->places, .stack = stack };
	u64 identity[COLUMN_MAX + 1];
	size_t count = 0;

	identity[count++] = report->seats.items[stack->event->index].table;
	for (size_t i = 0; i < columns->count; i++) {
		const struct key *key = columns->items[i].key;

		if (key && (key->traits & KEY_OF_THREAD))
			identity[count++] = key->value(&site).identity;
	}
	*context = interner_add(&builder->contexts, identity, count * sizeof(*identity)) + 1;
	TRY_ALLOC(*context);
	return NULL;
}

static void add_self(const struct builder *builder, struct row *row)
{
	static const enum figure by_mode[CPU_MODE_COUNT] = {
		[CPU_MODE_KERNEL] = FIGURE_KERNEL,
		[CPU_MODE_USER] = FIGURE_USER,
		[CPU_MODE_GUEST_KERNEL] = FIGURE_GUEST_KERNEL,
		[CPU_MODE_GUEST_USER] = FIGURE_GUEST_USER,
	};
	const struct profile_stack *stack = builder->stack;
	enum figure mode =
		by_mode[builder->report->places->profile->frames.items[stack->leaf].mode];

	for (; row; row = row->parent) {
		u64 *figures = row->figures[builder->seat.member].of;

		figures[FIGURE_SELF] += stack->period;
		figures[FIGURE_SAMPLES] += stack->samples;
		if (mode != FIGURE_SELF)
			figures[mode] += stack->period;
	}
}

static struct error *add_to_graph(const struct builder *builder, struct row *row, u32 depth)
{
	const struct trails *trails = &builder->report->trails;
	u32 number = builder->trail_number, length = trails->list.items[number].length;

	if (length == depth)
		return NULL;
	row->longest_trail = MAX(row->longest_trail, length - depth);
	if (row->runs.count && vector_last(&row->runs)->end == number &&
	    vector_last(&row->runs)->depth == depth && trails->shared[number] >= depth)
		vector_last(&row->runs)->end++;
	else
		TRY_ALLOC(vector_push(&row->runs, (struct run){ number, number + 1, depth }));
	return NULL;
}

/* Counts the stack for the row, unless it already has. Its call graph begins at `depth`. */
static struct error *add_visit(const struct builder *builder, struct row *row, u32 place, u32 depth)
{
	const struct report *report = builder->report;
	u32 stamp = builder->trail_number + 1;

	if (!row || row->last_trail == stamp)
		return NULL;
	if (report->layout->call_graphs && builder->seat.member == 0)
		TRY(add_to_graph(builder, row, depth));
	for (; row && row->last_trail != stamp; row = row->parent) {
		row->last_trail = stamp;
		row->figures[builder->seat.member].of[FIGURE_CHILDREN] += builder->stack->period;
		if (builder->stack < row->site.stack) {
			row->site.stack = builder->stack;
			row->site.place = &report->places->list.items[place];
		}
	}
	return NULL;
}

static void add_to_totals(struct totals *totals, const struct report *report,
			  const struct profile_stack *stack)
{
	if (!report->layout->branches || stack->branch.ends_sample)
		totals->samples += stack->samples;
	totals->period += stack->period;
}

static struct member *member_of(const struct report *report, const struct profile_stack *stack)
{
	struct seat seat = report->seats.items[stack->event->index];

	return &report->tables.items[seat.table].members.items[seat.member];
}

static struct error *list_trails(struct builder *builder)
{
	struct report *report = builder->report;
	const struct profile *profile = report->places->profile;
	struct trails *trails = &report->trails;

	trails->places = report->places;
	trails->towards_leaf = report->layout->callers_first;
	vector_for_each(stack, &profile->stacks) {
		u32 number = stack - profile->stacks.items;
		struct chain chain = report->places->chains.items[number];
		struct trail trail = { number, chain.start, chain.length, 0 };

		if (!report_covers(report, stack))
			continue;
		add_to_totals(&member_of(report, stack)->all, report, stack);
		if (stack->excluded)
			continue;
		if (trails->towards_leaf)
			trail.first_link += chain.length - 1;
		TRY(find_context(builder, stack, &trail.group));
		TRY_ALLOC(vector_push(&trails->list, trail));
	}
	return report->layout->call_graphs ? trails_arrange(trails) : NULL;
}

static struct error *add_trail(struct builder *builder, const struct trail *trail)
{
	struct report *report = builder->report;
	const struct profile_stack *stack = &report->places->profile->stacks.items[trail->stack];
	struct row *row;

	builder->trail_number = trail - report->trails.list.items;
	builder->stack = stack;
	builder->seat = report->seats.items[stack->event->index];
	builder->context = trail->group;
	TRY(find_row(builder, stack->leaf, &row));
	if (row)
		add_to_totals(&member_of(report, stack)->kept, report, stack);
	add_self(builder, row);
	TRY(add_visit(builder, row, stack->leaf, 0));
	for (u32 depth = 0; report->layout->children && depth < trail->length; depth++) {
		u32 place = trail_place(&report->trails, trail, depth);

		TRY(find_row(builder, place, &row));
		TRY(add_visit(builder, row, place, depth));
	}
	return NULL;
}

struct error *report_build(struct report *report, const struct events *events)
{
	CLEANUP(builder_deinit) struct builder builder = { .report = report };

	TRY(seat_events(report, events));
	TRY_ALLOC(builder.recent = calloc(report->places->list.count + 1, sizeof(*builder.recent)));
	TRY(list_trails(&builder));
	for (size_t i = 0; i < report->trails.list.count; i++) {
		trails_prefetch_ahead(&report->trails, i);
		TRY(add_trail(&builder, &report->trails.list.items[i]));
	}
	vector_for_each(table, &report->tables) {
		TRY(sort_rows(report, table));
		TRY(measure_columns(report, table));
	}
	return NULL;
}

void report_deinit(struct report *report)
{
	vector_for_each(row, &report->all_rows) {
		vector_deinit(&(*row)->children);
		vector_deinit(&(*row)->runs);
	}
	vector_for_each(table, &report->tables) {
		vector_deinit(&table->members);
		vector_deinit(&table->rows);
	}
	vector_deinit(&report->all_rows);
	vector_deinit(&report->tables);
	vector_deinit(&report->seats);
	trails_deinit(&report->trails);
	arena_deinit(&report->arena);
}
