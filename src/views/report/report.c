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
	const struct profile_stack *stack;
	u32 stack_number;
	struct seat seat;
	u32 context; /* its table, and its values of the keys that do not depend on the place */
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

static struct error *find_context(struct builder *builder)
{
	const struct columns *columns = &builder->report->layout->order;
	struct site site = { .places = builder->report->places, .stack = builder->stack };
	u64 identity[COLUMN_MAX + 1];
	size_t count = 0;

	identity[count++] = builder->seat.table;
	for (size_t i = 0; i < columns->count; i++) {
		const struct key *key = columns->items[i].key;

		if (key && (key->traits & KEY_OF_THREAD))
			identity[count++] = key->value(&site).identity;
	}
	/* One too high, so that no place begins with a recent row. */
	builder->context =
		interner_add(&builder->contexts, identity, count * sizeof(*identity)) + 1;
	TRY_ALLOC(builder->context);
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

/* Counts the stack for the row, unless it already has. The call graph begins after `skipped`. */
static struct error *add_visit(const struct builder *builder, struct row *row, struct chain chain,
			       u32 skipped)
{
	const struct report_layout *layout = builder->report->layout;
	u32 stamp = builder->stack_number + 1, left = chain.length - skipped;

	if (!row || row->last_stack == stamp)
		return NULL;
	if (layout->call_graphs && left && builder->seat.member == 0) {
		u32 first = chain.start + (layout->callers_first ? left - 1 : skipped);

		TRY_ALLOC(vector_push(&row->walks,
				      (struct walk){ builder->stack_number, first, left }));
		row->longest_walk = MAX(row->longest_walk, left);
	}
	for (; row && row->last_stack != stamp; row = row->parent) {
		row->last_stack = stamp;
		row->figures[builder->seat.member].of[FIGURE_CHILDREN] += builder->stack->period;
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

static struct error *add_stack(struct builder *builder)
{
	struct report *report = builder->report;
	const struct profile_stack *stack = builder->stack;
	struct chain chain = report->places->chains.items[builder->stack_number];
	struct report_table *table = &report->tables.items[builder->seat.table];
	struct member *member = &table->members.items[builder->seat.member];
	struct row *row;

	add_to_totals(&member->all, report, stack);
	if (stack->excluded)
		return NULL;
	TRY(find_context(builder));
	TRY(find_row(builder, stack->leaf, &row));
	if (row)
		add_to_totals(&member->kept, report, stack);
	add_self(builder, row);
	TRY(add_visit(builder, row, chain, 0));
	for (u32 i = 0; report->layout->children && i < chain.length; i++) {
		u32 link = chain.start + (report->layout->callers_first ? chain.length - 1 - i : i);

		TRY(find_row(builder, report->places->links.items[link], &row));
		TRY(add_visit(builder, row, chain, i));
	}
	return NULL;
}

struct error *report_build(struct report *report, const struct events *events)
{
	CLEANUP(builder_deinit) struct builder builder = { .report = report };
	const struct profile *profile = report->places->profile;

	TRY(seat_events(report, events));
	TRY_ALLOC(builder.recent = calloc(report->places->list.count + 1, sizeof(*builder.recent)));
	vector_for_each(stack, &profile->stacks) {
		builder.stack = stack;
		builder.stack_number = stack - profile->stacks.items;
		builder.seat = report->seats.items[stack->event->index];
		if (report_covers(report, stack))
			TRY(add_stack(&builder));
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
		vector_deinit(&(*row)->walks);
	}
	vector_for_each(table, &report->tables) {
		vector_deinit(&table->members);
		vector_deinit(&table->rows);
	}
	vector_deinit(&report->all_rows);
	vector_deinit(&report->tables);
	vector_deinit(&report->seats);
	arena_deinit(&report->arena);
}
