#include "tools/stat/gauges.h"

#include "events/host/topology.h"
#include "events/open.h"

static struct error *add_event(struct gauges *gauges, const struct selected_event *event)
{
	struct stat_cell *cells = stat_table_find(gauges->table, event)->cells;
	AUTO_FREE number_set sockets = {};

	vector_for_each(instance, &event->instances) {
		size_t place = places_find(&gauges->table->places, instance->cpu, instance->tid);
		struct table_slot *slot;

		if (event->unit.per_package && instance->cpu >= 0) {
			u32 socket = topology_socket_of(gauges->selection->host, instance->cpu);

			if (number_set_has(&sockets, socket))
				continue;
			TRY_ALLOC(number_set_add(&sockets, socket));
		}
		TRY_ALLOC(slot = table_insert(&gauges->by_id, instance->id));
		slot->number = gauges->list.count;
		TRY_ALLOC(
			vector_push(&gauges->list, (struct gauge){ event, instance->cpu,
								   instance->tid, &cells[place] }));
	}
	return NULL;
}

struct error *gauges_init(struct gauges *gauges, const struct selection *selection,
			  struct stat_table *table, bool scales, const u64 timers[TIMER_COUNT])
{
	*gauges = (struct gauges){ selection, table, scales };
	memcpy(gauges->timers, timers, sizeof(gauges->timers));
	vector_for_each(event, &selection->events)
		TRY(add_event(gauges, *event));
	return NULL;
}

void gauges_deinit(struct gauges *gauges)
{
	vector_deinit(&gauges->list);
	table_deinit(&gauges->by_id);
}

static void note_reading(const struct gauges *gauges, struct gauge *gauge, struct reading now)
{
	struct reading gain = reading_since(now, gauge->last);
	bool is_level = gauge->event->unit.is_level;

	if (is_level) {
		gain.value = now.value;
		gauge->cell->run.value -= (double)gauge->last.value;
	}
	stat_cell_add(gauge->cell, gain, gauges->scales && !is_level);
	gauge->sum += gain.value;
	gauge->last = now;
}

static struct error *read_event(struct gauges *gauges, const struct selected_event *event)
{
	struct event_counts counts;

	vector_for_each(instance, &event->instances) {
		TRY(event_read_counts(event, instance, &counts));
		for (size_t i = 0; i < counts.sample.read.count; i++) {
			struct counter counter = sample_counter(&counts.sample, i);
			const struct table_slot *slot = table_find(&gauges->by_id, counter.id);

			if (slot)
				note_reading(gauges, &gauges->list.items[slot->number],
					     (struct reading){ counter.value,
							       counts.sample.read.time_enabled,
							       counts.sample.read.time_running });
		}
	}
	return NULL;
}

static void read_timer(struct gauges *gauges, const struct selected_event *event, const u64 *timers)
{
	struct stat_cell *cell = stat_table_find(gauges->table, event)->cells;
	u64 elapsed = timers[TIMER_DURATION] - gauges->timers[TIMER_DURATION];
	u64 before = gauges->timers[event->timer], now = MAX(timers[event->timer], before);

	stat_cell_add(cell, (struct reading){ now - before, elapsed, elapsed }, false);
}

struct error *gauges_read(struct gauges *gauges, const u64 timers[TIMER_COUNT])
{
	struct stat_table *table = gauges->table;

	vector_for_each(series, &table->series) {
		for (size_t place = 0; place < table->places.list.count; place++)
			(*series)->cells[place].shown = (struct stat_count){};
	}
	vector_for_each(slot, &gauges->selection->events) {
		const struct selected_event *event = *slot;

		if (event->timer)
			read_timer(gauges, event, timers);
		else if (event->leader == event || !(event->leader->attr.read_format & READ_GROUP))
			TRY(read_event(gauges, event));
	}
	table->elapsed = (double)(timers[TIMER_DURATION] - gauges->timers[TIMER_DURATION]);
	/* A sum from /proc can fall, as when a CPU goes offline. */
	for (size_t timer = 0; timer < TIMER_COUNT; timer++)
		gauges->timers[timer] = MAX(gauges->timers[timer], timers[timer]);
	return NULL;
}
