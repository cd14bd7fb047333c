#include "tools/stat/keeper.h"

#include <stdio.h>

#include "events/host/process.h"
#include "tools/record/host_features.h"
#include "tools/record/set_aside.h"

/* perf's type for its timers, whose configs are those of enum event_timer. */
#define EVENT_OF_TOOL (UINT32_MAX - 1)

static u64 number_in(const struct table *table, u64 key)
{
	const struct table_slot *slot = table_find(table, key);

	return slot ? slot->number : 0;
}

static struct error *set_number(struct table *table, u64 key, u64 number)
{
	struct table_slot *slot = table_insert(table, key);

	TRY_ALLOC(slot);
	slot->number = number;
	return NULL;
}

/* The format has no place for a cgroup but the name. */
static const char *stored_name(const struct gauges *gauges, const struct selected_event *event)
{
	const struct stat_series *series = stat_table_find(gauges->table, event);

	return event->cgroup ? arena_format(&gauges->selection->host->arena, "%s %s", series->name,
					    event->cgroup) :
			       series->name;
}

/* One ID serves all its counters, since each reading names its CPU and thread. */
static struct error *add_event(struct events *events, const struct selected_event *selected,
			       const char *name, u64 id)
{
	struct attr attr = selected->attr, encoded;
	struct event *event;

	if (selected->timer)
		attr = (struct attr){ .type = EVENT_OF_TOOL, .config = selected->timer };
	attr.sample_type = SAMPLE_IDENTIFIER;
	attr.read_format = READ_TIME_ENABLED | READ_TIME_RUNNING;
	attr.size = attr_smallest_size(&attr);
	attr_encode(&attr, false, &encoded, sizeof(encoded));
	TRY(events_add(events, (struct bytes){ (const u8 *)&encoded, attr.size }, false, &event));
	TRY(events_rename(events, event, name));
	return events_add_id(events, event, id);
}

static struct error *compose_updates(struct composer *out, const struct selected_event *event,
				     const char *name, u64 id)
{
	AUTO_FREE number_set cpus = {};

	vector_for_each(instance, &event->instances)
		TRY_ALLOC(instance->cpu < 0 || number_set_add(&cpus, instance->cpu));
	compose_event_text(out, id, UPDATE_NAME, name);
	if (event->unit.name)
		compose_event_text(out, id, UPDATE_UNIT, event->unit.name);
	if (event->unit.scale)
		compose_event_scale(out, id, event->unit.scale);
	if (cpus.count)
		compose_event_cpus(out, id, cpus.items, cpus.count);
	return NULL;
}

/* Leaves the records that complete the events in `updates`. */
static struct error *describe_events(struct count_keeper *keeper, const struct gauges *gauges,
				     struct composer *updates)
{
	CLEANUP(composer_deinit) struct composer out = {};
	CLEANUP(events_deinit) struct events events = {};

	vector_for_each(event, &gauges->selection->events) {
		const char *name = stored_name(gauges, *event);
		u64 id = events.list.count + 1;

		if ((*event)->refusal)
			continue;
		TRY_ALLOC(name);
		TRY(set_number(&keeper->ids, (uintptr_t)*event, id));
		TRY(add_event(&events, *event, name, id));
		TRY(writer_add_event(keeper->writer, *vector_last(&events.list)));
		TRY(compose_updates(updates, *event, name, id));
	}
	compose_event_desc(&out, &events);
	TRY(writer_take_feature(keeper->writer, FEATURE_EVENT_DESC, &out));
	return writer_take_feature(keeper->writer, FEATURE_STAT, &out);
}

static struct error *compose_target(struct count_keeper *keeper, const struct target *target,
				    struct composer *out)
{
	AUTO_FREE VECTOR(struct counted_thread) threads = {};

	for (size_t i = 0; !target_is_cpus(target) && i < target->threads.count; i++) {
		struct counted_thread thread = { (s32)target->threads.items[i] };
		struct task_status status;

		if (task_read_status(thread.tid, &status))
			snprintf(thread.name, sizeof(thread.name), "%.15s", status.name);
		TRY(set_number(&keeper->threads, (u32)thread.tid, i));
		TRY_ALLOC(vector_push(&threads, thread));
	}
	TRY_ALLOC(threads.count || vector_push(&threads, (struct counted_thread){ -1 }));
	compose_thread_map(out, threads.items, threads.count);
	if (out->oversized)
		return error_create(ERROR_LIMIT, "a recording cannot list %zu threads",
				    threads.count);
	compose_cpu_map(out, target->cpus.items, target->cpus.count);
	return NULL;
}

struct error *count_keeper_init(struct count_keeper *keeper, const struct gauges *gauges,
				const struct stat_options *options)
{
	CLEANUP(composer_deinit) struct composer out = {};
	const struct counting_settings settings = {
		.aggregation = aggregation_stored_as(options->aggregation.kind),
		.cache_level = options->aggregation.cache_level,
		.interval_ms = options->interval / NSEC_PER_MSEC,
		.scales = !options->no_scaling,
	};

	TRY(recording_set_aside(options->recording));
	TRY(writer_open(options->recording, (struct writer_options){ .grows = true },
			&keeper->writer));
	TRY(describe_events(keeper, gauges, &out));
	TRY(compose_target(keeper, gauges->table->target, &out));
	compose_counting_settings(&out, &settings);
	TRY(host_write_features(gauges->selection->host, keeper->writer));
	TRY(host_write_tracepoints(gauges->selection, keeper->writer));
	TRY(host_write_command_line(options->command_line, keeper->writer));
	TRY(writer_begin(keeper->writer));
	return writer_take_records(keeper->writer, &out);
}

void count_keeper_deinit(struct count_keeper *keeper)
{
	writer_close(keeper->writer);
	table_deinit(&keeper->ids);
	table_deinit(&keeper->threads);
}

static void compose_timers(const struct count_keeper *keeper, const struct gauges *gauges,
			   struct composer *out)
{
	const number_set *cpus = &gauges->table->target->cpus;

	vector_for_each(event, &gauges->selection->events) {
		struct stat_count run = stat_table_find(gauges->table, *event)->cells[0].run;

		if ((*event)->timer)
			compose_reading(
				out, number_in(&keeper->ids, (uintptr_t)*event),
				cpus->count ? (s32)cpus->items[0] : -1, 0,
				(struct reading){ (u64)run.value, run.enabled, run.running });
	}
}

struct error *count_keeper_add(struct count_keeper *keeper, const struct gauges *gauges, u64 time,
			       bool is_final)
{
	CLEANUP(composer_deinit) struct composer out = {};

	vector_for_each(gauge, &gauges->list) {
		struct reading total = gauge->last;

		total.value = gauge->sum;
		compose_reading(&out, number_in(&keeper->ids, (uintptr_t)gauge->event), gauge->cpu,
				number_in(&keeper->threads, (u32)gauge->tid), total);
	}
	compose_timers(keeper, gauges, &out);
	compose_counting_round(&out, time, is_final);
	TRY(writer_take_records(keeper->writer, &out));
	return writer_flush(keeper->writer);
}
