#include "tools/stat/replay.h"

/* Each event has a cell in every place, so a small file could ask for very many. */
#define MOST_CELLS (2 * MIB)

struct replay {
	const struct replay_options *options;
	struct counting_reader reader;
	struct stat_table table;
	struct arena arena;
};

static void replay_deinit(struct replay *replay)
{
	counting_reader_deinit(&replay->reader);
	stat_table_deinit(&replay->table);
	arena_deinit(&replay->arena);
}

static const struct counted_thread *thread_of(const struct replay *replay,
					      const struct stored_count *count)
{
	return &replay->reader.threads.items[count->thread];
}

static struct error *add_threads(struct replay *replay)
{
	vector_for_each(thread, &replay->reader.threads) {
		struct stat_place place = { arena_string(&replay->arena, thread->name),
					    thread->tid };

		TRY_ALLOC(place.name);
		if (thread->tid < 0)
			return error_create(ERROR_UNSUPPORTED, "it counts CPUs, and not threads");
		TRY(places_add(&replay->table.places, place));
	}
	return NULL;
}

static struct error *add_cpus(struct replay *replay, enum aggregation_kind kind)
{
	CLEANUP(cpu_groups_deinit) cpu_groups groups = {};
	AUTO_FREE number_set cpus = {};

	vector_for_each(count, &replay->reader.round) {
		if (count->cpu < 0)
			return error_create(ERROR_UNSUPPORTED, "it counts threads, and not CPUs");
		TRY_ALLOC(number_set_add(&cpus, count->cpu));
	}
	if (kind != AGGREGATE_CPU) {
		TRY(topology_divide_recorded(replay->reader.recording, &cpus,
					     aggregation_unit(kind), &replay->arena, &groups));
		return places_add_groups(&replay->table.places, &groups);
	}
	vector_for_each(cpu, &cpus)
		TRY(places_add(&replay->table.places, (struct stat_place){ .number = *cpu }));
	return NULL;
}

static struct error *add_places(struct replay *replay, enum aggregation_kind kind)
{
	places_deinit(&replay->table.places);
	replay->table.places = (struct places){ .kind = kind };
	if (kind == AGGREGATE_ALL)
		return places_add(&replay->table.places, (struct stat_place){});
	return kind == AGGREGATE_THREAD ? add_threads(replay) : add_cpus(replay, kind);
}

/* A recording need not hold the topology by which its counts were once shown. */
static struct error *choose_places(struct replay *replay)
{
	const struct recording *recording = replay->reader.recording;

	if (replay->options->aggregation)
		return error_wrap(add_places(replay, replay->options->aggregation->kind), "%s",
				  recording->path);

	struct error *error =
		add_places(replay, aggregation_from_stored(replay->reader.settings.aggregation));

	if (!error || error->code != ERROR_UNSUPPORTED)
		return error;
	log_note(recording->options.log, "%s: %s, so these are the totals", recording->path,
		 error->message);
	error_destroy(error);
	return add_places(replay, AGGREGATE_ALL);
}

/* An event that several PMUs count, such as those of the memory controllers, is one series. */
static bool continues(const struct stat_series *series, const struct event *event)
{
	return strcmp(series->name, event->name) == 0 &&
	       (series->event->attr.type != event->attr.type ||
		series->event->attr.config != event->attr.config);
}

static struct error *add_series(struct replay *replay, const struct event *stored)
{
	const struct stored_unit *unit = &replay->reader.units.items[stored->index];
	const struct selected_event event = { .attr = stored->attr,
					      .unit = { unit->name, unit->scale } };
	struct stat_table *table = &replay->table;
	struct stat_series *series = arena_alloc(&replay->arena, sizeof(*series));

	if ((table->series.count + 1) * table->places.list.count > MOST_CELLS)
		return error_create(ERROR_LIMIT, "%s has too many counters to show them so",
				    replay->reader.recording->path);
	TRY_ALLOC(series && vector_push(&table->series, series));
	*series = (struct stat_series){
		.name = stored->name,
		.event = arena_copy(&replay->arena, &event, sizeof(event)),
		.is_supported = true,
		.cells = arena_array(&replay->arena, table->places.list.count,
				     sizeof(*series->cells)),
	};
	TRY_ALLOC(series->event && series->cells &&
		  vector_push(&table->rows, (struct stat_row){ series }));
	return NULL;
}

/* The first round tells what there is. An event that is not in it was never opened. */
static struct error *lay_out(struct replay *replay)
{
	struct stat_table *table = &replay->table;

	TRY(choose_places(replay));
	vector_for_each(count, &replay->reader.round)
		TRY_ALLOC(table_insert(&table->by_event, (uintptr_t)count->event));
	vector_for_each(event, &replay->reader.recording->events.list) {
		struct table_slot *slot = table_find(&table->by_event, (uintptr_t)*event);

		if (!slot)
			continue;
		if (!table->series.count || !continues(*vector_last(&table->series), *event))
			TRY(add_series(replay, *event));
		slot->pointer = *vector_last(&table->series);
	}
	return NULL;
}

static struct error *show_round(struct replay *replay)
{
	const struct counting_reader *reader = &replay->reader;
	struct stat_table *table = &replay->table;

	stat_table_clear(table);
	vector_for_each(series, &table->series) {
		for (size_t place = 0; place < table->places.list.count; place++)
			(*series)->cells[place].counters = 0;
	}
	vector_for_each(count, &reader->round) {
		struct stat_series *series = table_get(&table->by_event, (uintptr_t)count->event);
		size_t place =
			places_find(&table->places, count->cpu, thread_of(replay, count)->tid);

		if (!series)
			continue;
		series->cells[place].counters++;
		stat_cell_add(&series->cells[place], count->gain,
			      reader->settings.scales && !replay->options->no_scaling);
	}
	table->is_interval = true;
	table->time = reader->time;
	if (!reader->settings.interval_ms)
		TRY(stat_table_end_run(table, reader->time));
	return replay->options->show(replay->options->context, table);
}

struct error *stat_replay(struct recording *recording, const struct replay_options *options)
{
	CLEANUP(replay_deinit) struct replay replay = { options };
	bool found;

	TRY(counting_reader_init(&replay.reader, recording));
	TRY(counting_reader_next(&replay.reader, &found));
	if (!found || !replay.reader.round.count)
		return error_create(ERROR_NOT_FOUND, "%s holds no counts", recording->path);
	TRY(lay_out(&replay));
	while (found) {
		TRY(show_round(&replay));
		TRY(counting_reader_next(&replay.reader, &found));
	}
	return NULL;
}
