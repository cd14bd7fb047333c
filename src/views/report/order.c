#include "views/report/order.h"

#include "views/report/merge_sort.h"

struct ranking {
	const struct report *report;
	size_t member_count;
	size_t first_member; /* the one whose figures weigh most */
};

static s32 thread_of(const struct row *row)
{
	return stack_thread(row->occurrence.frames->profile, row->occurrence.stack)->tid;
}

/* Of two functions that are on the same stacks, the one that a call graph begins with is first. */
static int compare_depth(const struct report_layout *layout, const struct row *a,
			 const struct row *b)
{
	if (!layout->call_graphs || thread_of(a) != thread_of(b))
		return 0;
	return layout->callers_first ? COMPARE(b->group->longest_path, a->group->longest_path) :
				       COMPARE(a->group->longest_path, b->group->longest_path);
}

static double mean_of(const struct row *row, enum figure figure)
{
	const u64 *figures = row->figures[0].of;

	return (double)figures[figure] / (double)(figures[FIGURE_SAMPLES] ?: 1);
}

static int compare_figures(const struct ranking *ranking, enum figure figure, const struct row *a,
			   const struct row *b)
{
	const struct report_layout *layout = ranking->report->layout;

	if (figure == FIGURE_CHILDREN && !layout->children)
		return 0;
	if (figure == FIGURE_CHILDREN)
		return COMPARE(b->figures[0].of[figure], a->figures[0].of[figure]) ?:
			       compare_depth(layout, a, b);

	size_t first = ranking->first_member;
	int order = COMPARE(b->figures[first].of[figure], a->figures[first].of[figure]);

	for (size_t i = 1; !order && i < ranking->member_count; i++)
		order = COMPARE(b->figures[i].of[figure], a->figures[i].of[figure]);
	return order;
}

static int compare_text(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : a ? -1 : 1;
}

static int compare_keys(const struct key *key, const struct row *a, const struct row *b,
			bool last_resort)
{
	struct key_value left = key_value_at(key, a->occurrence),
			 right = key_value_at(key, b->occurrence);
	int order = compare_text(left.text, right.text);

	if (!order && (last_resort || !(key->traits & KEY_NUMBER_COMES_LAST)))
		order = COMPARE(left.number, right.number);
	return key->traits & KEY_DESCENDS ? -order : order;
}

static int compare_rows(const void *left, const void *right, const void *context)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	const struct ranking *ranking = context;
	const struct columns *columns = &ranking->report->layout->order;
	int order = 0;

	for (size_t i = 0; !order && i < columns->count; i++) {
		const struct column *column = &columns->items[i];

		if (column->figure && column->figure->form == SHOWN_AS_MEAN)
			order = COMPARE(mean_of(b, column->figure->figure),
					mean_of(a, column->figure->figure));
		else if (column->figure)
			order = compare_figures(ranking, column->figure->figure, a, b);
		else if (column->level == a->level)
			order = compare_keys(column->key, a, b, false);
	}
	for (size_t i = 0; !order && i < columns->count; i++) {
		if (columns->items[i].key && columns->items[i].level == a->level)
			order = compare_keys(columns->items[i].key, a, b, true);
	}
	return order;
}

static struct error *sort_level(const struct ranking *ranking, rows *level)
{
	TRY_ALLOC(merge_sort(level->items, level->count, sizeof(*level->items), compare_rows,
			     ranking));
	vector_for_each(row, level)
		TRY(sort_level(ranking, &(*row)->children));
	return NULL;
}

struct error *sort_rows(const struct report *report, struct report_table *table)
{
	size_t count = table->members.count, chosen = report->options->group_sort_index;
	struct ranking ranking = { report, count, chosen < count ? chosen : 0 };

	return sort_level(&ranking, &table->rows);
}
