#include "tools/stat/rows.h"

struct builder {
	struct stat_table *table;
	const struct stat_choice *choice;
	const struct stat_options *options;
	struct host *host;
};

/* The same name on another PMU, such as another memory controller or kind of core. */
static bool are_siblings(const struct selected_event *a, const struct selected_event *b)
{
	return a->typed == b->typed && a->cgroup == b->cgroup && a->pmu && b->pmu &&
	       a->pmu != b->pmu && a->pmu->is_core == b->pmu->is_core;
}

static struct stat_series *find_sibling(const struct stat_table *table,
					const struct selected_event *event)
{
	vector_for_each(series, &table->series) {
		if (are_siblings((*series)->event, event))
			return *series;
	}
	return NULL;
}

/* A core's events have their PMU in their names already. */
static struct error *tell_apart(struct stat_series *series, struct arena *arena)
{
	const struct selected_event *event = series->event;
	const char *terms = strchr(event->name, '/');

	if (!event_core(event))
		TRY_ALLOC(series->name =
				  terms ? arena_format(arena, "%s%s", event->pmu->name, terms) :
					  arena_format(arena, "%s/%s/", event->pmu->name,
						       event->name));
	return NULL;
}

static struct error *merge(struct stat_series *series, struct arena *arena)
{
	const struct selected_event *event = series->event;
	bool fell_back = (event->attr.flags & ATTR_EXCLUDE_KERNEL) && !event->levels_chosen;

	series->is_merged = true;
	if (event_core(event))
		TRY_ALLOC(series->name =
				  arena_format(arena, "%s%s", event->text, fell_back ? ":u" : ""));
	return NULL;
}

static struct error *series_for(struct builder *builder, const struct selected_event *event,
				struct stat_series **result)
{
	struct stat_table *table = builder->table;
	struct arena *arena = &builder->host->arena;
	struct stat_series *sibling = find_sibling(table, event), *series;

	if (sibling && (event_core(event) ? builder->options->merges_cores :
					    table->places.kind != AGGREGATE_CPU))
		return merge(*result = sibling, arena);
	TRY_ALLOC(*result = series = arena_alloc(arena, sizeof(*series)));
	*series = (struct stat_series){ .name = event->name, .event = event };
	TRY_ALLOC(series->cells =
			  arena_array(arena, table->places.list.count, sizeof(*series->cells)));
	TRY_ALLOC(vector_push(&table->series, series));
	return sibling ? tell_apart(sibling, arena) ?: tell_apart(series, arena) : NULL;
}

/* Whether or not they could be opened. */
static void count_counters(const struct stat_table *table, const struct selected_event *event,
			   struct stat_cell *cells)
{
	if (event->timer) {
		cells[0].counters++;
	} else if (target_is_cpus(table->target)) {
		vector_for_each(cpu, &table->target->cpus)
			cells[places_find(&table->places, (s32)*cpu, -1)].counters +=
				pmu_covers(event->pmu, *cpu);
	} else {
		for (size_t place = 0; place < table->places.list.count; place++)
			cells[place].counters++;
	}
}

static struct error *add_event(struct builder *builder, const struct selected_event *event)
{
	struct table_slot *slot = table_insert(&builder->table->by_event, (uintptr_t)event);
	struct stat_series *series;

	TRY_ALLOC(slot);
	TRY(series_for(builder, event, &series));
	slot->pointer = series;
	series->is_supported |= !event->refusal;
	count_counters(builder->table, event, series->cells);
	return NULL;
}

/* The rows of the metrics come in sections, each of one cgroup and one kind of core. */
struct metric_section {
	const char *cgroup;
	const struct pmu *core; /* NULL for the metrics of software events */
	bool is_hardware;
};

static const struct pmu *section_core(const struct stat_series *series)
{
	return series->is_merged ? NULL : event_core(series->event);
}

static const struct stat_series *find_operand(const struct builder *builder,
					      const struct metric_section *section,
					      const char *operand)
{
	const char *name = operand ? stat_choice_operand(builder->choice, operand) : "";

	vector_for_each(series, &builder->table->series) {
		const struct selected_event *event = (*series)->event;

		if (event->typed >= builder->choice->users_names &&
		    strcmp(event->text, name) == 0 && event->cgroup == section->cgroup &&
		    (!section_core(*series) || section_core(*series) == section->core))
			return *series;
	}
	return NULL;
}

static bool is_supported(const struct stat_series *series)
{
	return series && series->is_supported;
}

static struct error *add_plain_row(struct stat_table *table, const struct stat_series *series)
{
	TRY_ALLOC(vector_push(&table->rows, (struct stat_row){ series }));
	return NULL;
}

static struct error *add_metric(struct builder *builder, const struct metric_section *section,
				const struct chosen_metric *chosen)
{
	const struct metric *metric = chosen->metric;
	struct stat_row row = {
		.metric = metric,
		.numerators = { find_operand(builder, section, metric->numerators[0]),
				find_operand(builder, section, metric->numerators[1]) },
		.denominator = find_operand(builder, section, metric->denominator),
	};
	bool takes_second = !is_supported(row.numerators[0]) && is_supported(row.numerators[1]);
	const struct stat_series *numerator = row.numerators[takes_second];
	const struct stat_series *other = metric->beside_denominator ? numerator : row.denominator;

	row.series = metric->beside_denominator ? row.denominator : numerator;
	if (!row.series || (row.series->event->attr.type != EVENT_SOFTWARE) != section->is_hardware)
		return NULL;
	/* Of the default set, cycles alone say so if they are missing. */
	if (!chosen->was_named && !row.series->is_supported &&
	    strcmp(row.series->event->text, "cpu-cycles") != 0)
		return is_supported(other) && metric->detail ?
			       add_plain_row(builder->table, other) :
			       NULL;
	TRY_ALLOC(vector_push(&builder->table->rows, row));
	return chosen->was_named && other ? add_plain_row(builder->table, other) : NULL;
}

static int compare_rows(const void *a, const void *b)
{
	return strcmp(((const struct stat_row *)a)->series->name,
		      ((const struct stat_row *)b)->series->name);
}

static struct error *add_section(struct builder *builder, struct metric_section section)
{
	typeof(builder->table->rows) *rows = &builder->table->rows;
	size_t first = rows->count;

	vector_for_each(chosen, &builder->choice->metrics)
		TRY(add_metric(builder, &section, chosen));
	/* That moves the clock, whose name depends on the target, to where perf has it. */
	if (!section.is_hardware && !builder->options->metrics && rows->count > first)
		qsort(rows->items + first, rows->count - first, sizeof(*rows->items), compare_rows);
	return NULL;
}

/* The big cores come first, and happen to be the last by name. */
static struct error *add_sections(struct builder *builder, const char *cgroup)
{
	const struct host *host = builder->host;

	TRY(add_section(builder, (struct metric_section){ cgroup }));
	TRY(add_section(builder, (struct metric_section){ cgroup, NULL, true }));
	for (size_t i = host->pmus.count; i--;) {
		bool has_own_series = false;

		vector_for_each(series, &builder->table->series)
			has_own_series |= section_core(*series) == &host->pmus.items[i];
		if (has_own_series)
			TRY(add_section(builder, (struct metric_section){
							 cgroup, &host->pmus.items[i], true }));
	}
	return NULL;
}

struct error *stat_table_init(struct stat_table *table, const struct stat_choice *choice,
			      const struct target *target, const struct stat_options *options)
{
	struct builder builder = { table, choice, options, choice->selection.host };
	const struct selected_event *previous = NULL;

	table->target = target;
	TRY(places_init(&table->places, options->aggregation, target, builder.host));
	vector_for_each(event, &choice->selection.events)
		TRY(add_event(&builder, *event));
	vector_for_each(series, &table->series) {
		const struct selected_event *event = (*series)->event;

		if (event->typed < choice->users_names) {
			TRY(add_plain_row(table, *series));
			continue;
		}
		if (!previous || previous->cgroup != event->cgroup)
			TRY(add_sections(&builder, event->cgroup));
		previous = event;
	}
	return NULL;
}
