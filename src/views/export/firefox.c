/* The Firefox Profiler's processed format. It upgrades older versions as it loads them. */
#include "views/export/export.h"
#include "views/export/firefox_batch.h"

#define GECKO_VERSION 24
#define PROCESSED_VERSION 49
#define DEFAULT_INTERVAL_NS 1000000
#define GUID_SIZE 16

struct tracks {
	VECTOR(struct firefox_track) list;
	struct table by_thread_and_event, count_by_tid;
};

static void tracks_deinit(struct tracks *tracks)
{
	vector_for_each(track, &tracks->list)
		vector_deinit(&track->moments);
	vector_deinit(&tracks->list);
	table_deinit(&tracks->by_thread_and_event);
	table_deinit(&tracks->count_by_tid);
}

static int compare_times(const void *a, const void *b)
{
	const struct profile_moment *first = *(const struct profile_moment *const *)a;
	const struct profile_moment *second = *(const struct profile_moment *const *)b;

	return COMPARE(first->time, second->time) ?: COMPARE(first->sequence, second->sequence);
}

static struct error *add_moment(struct tracks *tracks, const struct merged_profile *merged,
				const struct profile_moment *moment)
{
	const struct merged_stack *stack = &merged->stacks.items[moment->stack];
	struct table_slot *slot =
		table_insert(&tracks->by_thread_and_event, (u64)stack->thread << 32 | stack->event);

	TRY_ALLOC(slot);
	if (!slot->number) {
		struct table_slot *uses = table_insert(
			&tracks->count_by_tid, (u32)merged->threads.items[stack->thread].tid);

		TRY_ALLOC(uses && vector_push(&tracks->list,
					      (struct firefox_track){ .thread = stack->thread,
								      .event = stack->event,
								      .repeat = uses->number++ }));
		slot->number = tracks->list.count;
	}
	TRY_ALLOC(vector_push(&tracks->list.items[slot->number - 1].moments, moment));
	return NULL;
}

static void sort_by_time(struct firefox_track *track)
{
	for (size_t i = 1; i < track->moments.count; i++) {
		if (track->moments.items[i]->time < track->moments.items[i - 1]->time) {
			vector_sort(&track->moments, compare_times);
			return;
		}
	}
}

/* What one sample stands for: a clock's mean period, or else the time between close samples. */
static u64 interval_ns(const struct tracks *tracks, const struct merged_profile *merged)
{
	const struct firefox_track *busiest = NULL;
	u64 total = 0;

	vector_for_each(track, &tracks->list) {
		if (!busiest || track->moments.count > busiest->moments.count)
			busiest = track;
	}
	if (!busiest)
		return DEFAULT_INTERVAL_NS;
	if (merged->events.items[busiest->event].counts_nanoseconds) {
		vector_for_each(moment, &busiest->moments)
			total += (*moment)->period;
	} else {
		total = (*vector_last(&busiest->moments))->time - busiest->moments.items[0]->time;
	}
	return total / busiest->moments.count ?: DEFAULT_INTERVAL_NS;
}

static void write_meta(const struct drawing *drawing, const struct tracks *tracks,
		       struct json *json)
{
	static const char *const colors[FUNCTION_THREAD] = { "yellow", "orange", "green",
							     "lightblue", "grey" };

	json_open(json, "meta", '{');
	json_unsigned(json, "version", GECKO_VERSION);
	json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", drawing->title);
	json_string(json, "importedFrom", "perfsym");
	json_fixed(json, "interval", interval_ns(tracks, drawing->merged), 6);
	json_fixed(json, "startTime", drawing->merged->inputs.items[0].wall_clock_ns, 6);
	json_unsigned(json, "processType", 0);
	json_unsigned(json, "stackwalk", 1);
	json_bool(json, "symbolicated", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_literal(json, "markerSchema", "[]");
	json_open(json, "categories", '[');
	for (size_t kind = 0; kind < ARRAY_SIZE(colors); kind++) {
		json_open(json, NULL, '{');
		json_string(json, "name", function_kind_name(kind));
		json_string(json, "color", colors[kind]);
		json_literal(json, "subcategories", "[\"Other\"]");
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

/* The first 16 bytes as a little-endian GUID, and an age of 0. */
static void write_breakpad_id(const struct build_id *id, struct json *json)
{
	static const u8 order[GUID_SIZE] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char text[2 * GUID_SIZE + sizeof("0")], *at = text;

	for (size_t i = 0; i < GUID_SIZE; i++) {
		*at++ = "0123456789ABCDEF"[id->bytes[order[i]] >> 4];
		*at++ = "0123456789ABCDEF"[id->bytes[order[i]] & 0xf];
	}
	memcpy(at, "0", sizeof("0"));
	json_string(json, "breakpadId", text);
}

static void write_libraries(const struct merged_profile *merged, struct json *json)
{
	char id[BUILD_ID_TEXT_SIZE];

	json_open(json, "libs", '[');
	vector_for_each(mapping, &merged->mappings) {
		json_open(json, NULL, '{');
		json_string(json, "name", mapping->name);
		json_string(json, "path", mapping->path);
		json_string(json, "debugName", mapping->name);
		json_string(json, "debugPath", mapping->path);
		json_string(json, "arch", NULL);
		json_string(json, "codeId",
			    mapping->build_id.size ? build_id_format(&mapping->build_id, id) :
						     NULL);
		write_breakpad_id(&mapping->build_id, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

struct error *export_firefox(const struct drawing *drawing, struct output_stream *stream)
{
	const struct merged_profile *merged = drawing->merged;
	CLEANUP(tracks_deinit) struct tracks tracks = {};
	struct json json = { .stream = stream };

	vector_for_each(moment, &merged->timeline)
		TRY(add_moment(&tracks, merged, moment));
	vector_for_each(track, &tracks.list)
		sort_by_time(track);

	json_open(&json, NULL, '{');
	write_meta(drawing, &tracks, &json);
	write_libraries(merged, &json);
	json_open(&json, "threads", '[');
	TRY(firefox_batch_write(drawing, tracks.list.items, tracks.list.count, &json));
	json_close(&json, ']');
	json_close(&json, '}');
	json_end_line(&json);
	return NULL;
}
