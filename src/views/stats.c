#include "views/stats.h"

#include "formats/perfdata/reader.h"
#include "formats/perfdata/sample.h"

#define COUNTED_TYPES 128

struct record_counts {
	u64 samples, lost, dropped;
};

struct stats {
	const struct recording *recording;
	u64 total, by_type[COUNTED_TYPES], unknown;
	VECTOR(struct record_counts) by_event;
	struct table counter_values; /* the last of each ID */
};

static void stats_deinit(struct stats *stats)
{
	vector_deinit(&stats->by_event);
	table_deinit(&stats->counter_values);
}

/* NULL when memory runs out. */
static struct record_counts *counts_of(struct stats *stats, const struct event *event)
{
	return vector_extend(&stats->by_event, (size_t)event->index + 1) ?
		       &stats->by_event.items[event->index] :
		       NULL;
}

/* A record with counter values is a sample of each event whose counter has moved. */
static struct error *count_counters(struct stats *stats, const struct record *record)
{
	struct record_counts *counts;
	struct sample sample;

	if (!sample_parse(record, &sample))
		return error_wrap(record_malformed(record), "%s", stats->recording->path);
	for (size_t i = 0; i < sample.read.count; i++) {
		struct counter counter = sample_counter(&sample, i);
		const struct event *event = events_find(&stats->recording->events, counter.id);
		bool per_thread = record->event->attr.flags & ATTR_INHERIT;
		u64 key = per_thread ? hash_u64(counter.id) + (u32)sample.id.tid : counter.id;
		struct table_slot *last = table_insert(&stats->counter_values, key);

		TRY_ALLOC(last);
		if (event && last->number != counter.value) {
			TRY_ALLOC(counts = counts_of(stats, event));
			counts->samples++;
		}
		last->number = counter.value;
	}
	return NULL;
}

static struct error *count_record(struct stats *stats, const struct record *record)
{
	struct record_counts *counts;

	stats->total++;
	if (record->type < COUNTED_TYPES && record_type_name(record->type))
		stats->by_type[record->type]++;
	else
		stats->unknown++;
	if (!record->event ||
	    (record->type != RECORD_SAMPLE && record->type != RECORD_LOST_SAMPLES))
		return NULL;
	TRY_ALLOC(counts = counts_of(stats, record->event));
	if (record->type == RECORD_LOST_SAMPLES) {
		struct cursor body = record_body(record);

		*(record->misc & MISC_LOST_SAMPLES_BPF ? &counts->dropped : &counts->lost) +=
			cursor_u64(&body);
	} else if (event_has(record->event, SAMPLE_READ) &&
		   (record->event->attr.read_format & READ_ID)) {
		return count_counters(stats, record);
	} else {
		counts->samples++;
	}
	return NULL;
}

static struct error *count_records(struct stats *stats, struct recording *recording)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct read_options options = { .order = READ_AS_STORED, .show_compressed = true };
	struct record record;

	TRY(reader_open(recording, options, &source));
	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		TRY(count_record(stats, &record));
	}
}

/* With its share of `total`, unless that is 0. */
static void print_count(struct buffer *out, const char *name, u64 count, u64 total)
{
	buffer_printf(out, "%20s events: %10" PRIu64, name, count);
	if (total)
		buffer_printf(out, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
	buffer_char(out, '\n');
}

static void print_counts(const struct stats *stats, bool skip_empty, struct buffer *out)
{
	const struct recording *recording = stats->recording;

	buffer_string(out, "\nAggregated stats:");
	if (recording_has_feature(recording, FEATURE_AUXTRACE))
		buffer_string(
			out,
			" (excludes AUX area (e.g. instruction trace) decoded / synthesized events)");
	buffer_char(out, '\n');
	if (stats->total || !skip_empty)
		print_count(out, "TOTAL", stats->total, 0);
	for (u32 type = 0; type < COUNTED_TYPES; type++) {
		if (stats->by_type[type] || (!skip_empty && record_type_name(type)))
			print_count(out, record_type_name(type), stats->by_type[type],
				    stats->total);
	}
	if (stats->unknown)
		print_count(out, "UNKNOWN", stats->unknown, stats->total);
	for (size_t i = 0; i < recording->events.list.count; i++) {
		struct record_counts counts = i < stats->by_event.count ? stats->by_event.items[i] :
									  (struct record_counts){};

		if (skip_empty && !counts.samples && !counts.lost && !counts.dropped)
			continue;
		buffer_printable(out, recording->events.list.items[i]->name);
		buffer_string(out, " stats:\n");
		if (counts.samples)
			print_count(out, "SAMPLE", counts.samples, 0);
		if (counts.lost)
			print_count(out, "LOST_SAMPLES", counts.lost, 0);
		if (counts.dropped)
			print_count(out, "LOST_SAMPLES (BPF)", counts.dropped, 0);
	}
}

struct error *stats_print(struct recording *recording, bool skip_empty, struct buffer *out)
{
	CLEANUP(stats_deinit) struct stats stats = { .recording = recording };
	struct error *error = count_records(&stats, recording);

	if (!error || error->code == ERROR_CORRUPT)
		print_counts(&stats, skip_empty, out);
	return error;
}
