#include "formats/perfdata/counting.h"

#include <math.h>

#include "formats/perfdata/reader.h"

#define CPU_MAP_LIST 0
#define THREAD_NAME_SIZE 16

enum setting {
	SETTING_AGGREGATION,
	SETTING_INTERVAL,
	SETTING_SCALES,
	SETTING_CACHE_LEVEL,
};

double reading_scaled(struct reading reading)
{
	if (!reading.running || reading.running >= reading.enabled)
		return (double)reading.value;
	return floor((double)reading.value * (double)reading.enabled / (double)reading.running);
}

static size_t begin_update(struct composer *composer, u64 id, enum event_update kind)
{
	size_t begun = compose_begin(composer, RECORD_EVENT_UPDATE, 0);

	compose_u64(composer, kind);
	compose_u64(composer, id);
	return begun;
}

void compose_event_text(struct composer *composer, u64 id, enum event_update kind, const char *text)
{
	size_t begun = begin_update(composer, id, kind);

	compose_name(composer, text);
	compose_end(composer, begun);
}

void compose_event_scale(struct composer *composer, u64 id, double scale)
{
	size_t begun = begin_update(composer, id, UPDATE_SCALE);
	u64 bits;

	memcpy(&bits, &scale, sizeof(bits));
	compose_u64(composer, bits);
	compose_end(composer, begun);
}

static void end_with_cpus(struct composer *composer, size_t begun, const u32 *cpus, size_t count)
{
	compose_u16(composer, CPU_MAP_LIST);
	compose_u16(composer, count ?: 1);
	for (size_t i = 0; i < count; i++)
		compose_u16(composer, cpus[i]);
	if (!count)
		compose_u16(composer, UINT16_MAX);
	compose_end(composer, begun);
}

void compose_event_cpus(struct composer *composer, u64 id, const u32 *cpus, size_t count)
{
	end_with_cpus(composer, begin_update(composer, id, UPDATE_CPUS), cpus, count);
}

void compose_cpu_map(struct composer *composer, const u32 *cpus, size_t count)
{
	end_with_cpus(composer, compose_begin(composer, RECORD_CPU_MAP, 0), cpus, count);
}

void compose_thread_map(struct composer *composer, const struct counted_thread *threads,
			size_t count)
{
	size_t begun = compose_begin(composer, RECORD_THREAD_MAP, 0);

	compose_u64(composer, count);
	for (size_t i = 0; i < count; i++) {
		compose_u64(composer, (s64)threads[i].tid);
		buffer_append(&composer->out, threads[i].name, THREAD_NAME_SIZE);
	}
	compose_end(composer, begun);
}

/* The cache level came with the numbers from STORED_BY_CLUSTER on, and perf 6.1 warns of it. */
void compose_counting_settings(struct composer *composer, const struct counting_settings *settings)
{
	const u64 values[] = { [SETTING_AGGREGATION] = settings->aggregation,
			       [SETTING_INTERVAL] = settings->interval_ms,
			       [SETTING_SCALES] = settings->scales,
			       [SETTING_CACHE_LEVEL] = settings->cache_level };
	size_t count = ARRAY_SIZE(values) - (settings->aggregation < STORED_BY_CLUSTER);
	size_t begun = compose_begin(composer, RECORD_STAT_CONFIG, 0);

	compose_u64(composer, count);
	for (size_t setting = 0; setting < count; setting++) {
		compose_u64(composer, setting);
		compose_u64(composer, values[setting]);
	}
	compose_end(composer, begun);
}

void compose_reading(struct composer *composer, u64 id, s32 cpu, u32 thread, struct reading total)
{
	size_t begun = compose_begin(composer, RECORD_STAT, 0);

	compose_u64(composer, id);
	compose_u32(composer, cpu);
	compose_u32(composer, thread);
	compose_u64(composer, total.value);
	compose_u64(composer, total.enabled);
	compose_u64(composer, total.running);
	compose_end(composer, begun);
}

void compose_counting_round(struct composer *composer, u64 time, bool is_final)
{
	size_t begun = compose_begin(composer, RECORD_STAT_ROUND, 0);

	compose_u64(composer, is_final);
	compose_u64(composer, time);
	compose_end(composer, begun);
}

struct error *counting_reader_init(struct counting_reader *reader, struct recording *recording)
{
	*reader = (struct counting_reader){ recording, .settings = { .aggregation = STORED_AS_ONE,
								     .scales = true } };
	return reader_open(recording, (struct read_options){ READ_AS_STORED }, &reader->source);
}

void counting_reader_deinit(struct counting_reader *reader)
{
	record_source_close(&reader->source);
	vector_deinit(&reader->threads);
	vector_deinit(&reader->units);
	vector_deinit(&reader->round);
	vector_deinit(&reader->totals);
	interner_deinit(&reader->counters);
	arena_deinit(&reader->arena);
}

/* perf gives an ID of zero to each event that it has not opened. */
static const struct event *read_event(const struct counting_reader *reader, struct cursor *body)
{
	return table_get(&reader->recording->events.by_id, cursor_u64(body));
}

static struct error *read_update(struct counting_reader *reader, struct cursor *body)
{
	u64 kind = cursor_u64(body);
	const struct event *event = read_event(reader, body);

	if (!event)
		return NULL;
	TRY_ALLOC(vector_extend(&reader->units, (size_t)event->index + 1));

	struct stored_unit *unit = &reader->units.items[event->index];

	if (kind == UPDATE_UNIT)
		TRY_ALLOC(unit->name = arena_string(&reader->arena, cursor_string(body)));
	if (kind == UPDATE_SCALE) {
		u64 bits = cursor_u64(body);

		memcpy(&unit->scale, &bits, sizeof(bits));
	}
	return NULL;
}

/* Counts refer to the list, so it only grows. */
static struct error *read_threads(struct counting_reader *reader, struct cursor *body)
{
	for (u64 count = cursor_u64(body); count && !body->failed; count--) {
		struct counted_thread thread = { (s32)cursor_u64(body) };
		const u8 *name = cursor_take(body, THREAD_NAME_SIZE);

		if (name)
			memcpy(thread.name, name, THREAD_NAME_SIZE);
		TRY_ALLOC(vector_push(&reader->threads, thread));
	}
	return NULL;
}

static void read_settings(struct counting_settings *settings, struct cursor *body)
{
	/* The numbers of perf 6.1, from that of STORED_BY_CLUSTER on. */
	static const u8 older[] = { STORED_BY_CORE, STORED_BY_THREAD, STORED_AS_ONE,
				    STORED_BY_NODE };
	u64 values[SETTING_CACHE_LEVEL + 1] = {}, count = cursor_u64(body);

	for (u64 i = 0; i < count && !body->failed; i++) {
		u64 setting = cursor_u64(body), value = cursor_u64(body);

		if (setting < ARRAY_SIZE(values))
			values[setting] = value;
	}
	*settings = (struct counting_settings){ values[SETTING_AGGREGATION],
						values[SETTING_CACHE_LEVEL],
						values[SETTING_INTERVAL], values[SETTING_SCALES] };
	if (count <= SETTING_CACHE_LEVEL &&
	    settings->aggregation - STORED_BY_CLUSTER < ARRAY_SIZE(older))
		settings->aggregation = older[settings->aggregation - STORED_BY_CLUSTER];
}

static struct error *read_count(struct counting_reader *reader, struct cursor *body)
{
	struct stored_count count = { read_event(reader, body) };
	struct reading total;

	count.cpu = (s32)cursor_u32(body);
	count.thread = cursor_u32(body);
	total.value = cursor_u64(body);
	total.enabled = cursor_u64(body);
	total.running = cursor_u64(body);
	if (count.thread >= reader->threads.count)
		cursor_fail(body);
	if (!count.event || body->failed)
		return NULL;

	const u32 key[] = { count.event->index, count.cpu, count.thread };
	u32 counter = interner_add(&reader->counters, key, sizeof(key));

	TRY_ALLOC(counter != INTERNER_NONE && vector_extend(&reader->totals, (size_t)counter + 1) &&
		  vector_extend(&reader->units, (size_t)count.event->index + 1));
	count.gain = reading_since(total, reader->totals.items[counter]);
	reader->totals.items[counter] = total;
	TRY_ALLOC(vector_push(&reader->round, count));
	return NULL;
}

static struct error *take_record(struct counting_reader *reader, const struct record *record)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case RECORD_EVENT_UPDATE:
		TRY(read_update(reader, &body));
		break;
	case RECORD_THREAD_MAP:
		TRY(read_threads(reader, &body));
		break;
	case RECORD_STAT_CONFIG:
		read_settings(&reader->settings, &body);
		break;
	case RECORD_STAT:
		TRY(read_count(reader, &body));
		break;
	case RECORD_STAT_ROUND:
		cursor_skip(&body, sizeof(u64));
		reader->time = cursor_u64(&body);
		break;
	default:
		break;
	}
	return body.failed ? error_wrap(record_malformed(record), "%s", reader->recording->path) :
			     NULL;
}

static int compare_counts(const void *left, const void *right)
{
	const struct stored_count *a = left, *b = right;

	return COMPARE(a->event->index, b->event->index) ?:
		       COMPARE(a->thread, b->thread)	 ?:
							   COMPARE(a->cpu, b->cpu);
}

struct error *counting_reader_next(struct counting_reader *reader, bool *found)
{
	struct record record;

	reader->round.count = 0;
	for (*found = false; !*found; *found = record.type == RECORD_STAT_ROUND) {
		TRY(reader->source->next(reader->source, &record));
		if (!record.data)
			return NULL;
		TRY(take_record(reader, &record));
	}
	vector_sort(&reader->round, compare_counts);
	return NULL;
}
