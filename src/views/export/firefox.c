/* The Firefox Profiler's processed format. It upgrades older versions as it loads them. */
#include "base/sort.h"
#include "base/table.h"
#include "views/export/export.h"
#include "views/export/firefox_track.h"
#include "views/ordered_output.h"

#define GECKO_VERSION 24
#define PROCESSED_VERSION 49
#define DEFAULT_INTERVAL_NS 1000000
#define GUID_SIZE 16

struct tracks {
	VECTOR(struct firefox_track) list;
	struct table by_thread_and_event, count_by_tid;
	u64 time; /* of the last sample added */
};

static void tracks_deinit(struct tracks *tracks)
{
	vector_for_each(track, &tracks->list)
		vector_deinit(&track->samples);
	vector_deinit(&tracks->list);
	table_deinit(&tracks->by_thread_and_event);
	table_deinit(&tracks->count_by_tid);
}

static struct error *add_sample(struct tracks *tracks, const struct profile *profile, size_t sample)
{
	u32 stack = profile->samples.stack[sample];
	const struct profile_labels *labels = stack_labels(profile, stack);
	struct table_slot *slot = table_insert(&tracks->by_thread_and_event,
					       (u64)labels->thread << 32 | labels->event);

	TRY_ALLOC(slot);
	if (!slot->number) {
		struct table_slot *uses = table_insert(
			&tracks->count_by_tid, (u32)profile->threads.items[labels->thread].tid);

		TRY_ALLOC(uses && vector_push(&tracks->list,
					      (struct firefox_track){ .thread = labels->thread,
								      .event = labels->event,
								      .repeat = uses->number++ }));
		slot->number = tracks->list.count;
	}

	struct firefox_track *track = &tracks->list.items[slot->number - 1];
	u64 duration = labels->state ? profile->samples.period[sample] : 0;

	tracks->time = drawn_time(profile, sample, tracks->time);
	track->period += profile->samples.period[sample];
	TRY_ALLOC(vector_push(&track->samples,
			      (struct track_sample){ tracks->time, stack, duration }));
	return NULL;
}

/* What one sample stands for: a clock's mean period, or else the time between close samples. */
static u64 interval_ns(const struct tracks *tracks, const struct profile *profile)
{
	const struct firefox_track *busiest = NULL;

	vector_for_each(track, &tracks->list) {
		if (!busiest || track->samples.count > busiest->samples.count)
			busiest = track;
	}
	if (!busiest)
		return DEFAULT_INTERVAL_NS;

	u64 total = profile->events.items[busiest->event].counts_nanoseconds ?
			    busiest->period :
			    vector_last(&busiest->samples)->time - busiest->samples.items[0].time;

	return total / busiest->samples.count ?: DEFAULT_INTERVAL_NS;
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
	json_fixed(json, "interval", interval_ns(tracks, drawing->profile), 6);
	json_fixed(json, "startTime", drawing->profile->inputs.items[0].wall_clock_ns, 6);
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

static void write_libraries(const struct profile *profile, struct json *json)
{
	char id[BUILD_ID_TEXT_SIZE];

	json_open(json, "libs", '[');
	vector_for_each(mapping, &profile->mappings) {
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

struct track_writer {
	const struct profile *profile;
	const struct tracks *tracks;
	u32 *leaf_by_stack;
	VECTOR(u32 *) first_frames; /* by thread */
};

static void track_writer_deinit(struct track_writer *writer)
{
	vector_for_each(first_frames, &writer->first_frames)
		free(*first_frames);
	vector_deinit(&writer->first_frames);
	free(writer->leaf_by_stack);
}

static struct error *write_track(void *context, size_t index, size_t thread,
				 struct output_stream *out)
{
	const struct track_writer *writer = context;
	u32 **first_frames = &writer->first_frames.items[thread];
	struct json json = { .stream = out, .after_value = index };

	if (!*first_frames)
		TRY_ALLOC(*first_frames =
				  calloc(writer->profile->locations.count + 1, sizeof(u32)));
	return firefox_track_write(&writer->tracks->list.items[index], writer->profile,
				   (struct firefox_scratch){ writer->leaf_by_stack, *first_frames },
				   &json);
}

static struct error *write_tracks(const struct drawing *drawing, const struct tracks *tracks,
				  struct output_stream *stream)
{
	CLEANUP(track_writer_deinit)
	struct track_writer writer = { .profile = drawing->profile, .tracks = tracks };

	TRY_ALLOC(writer.leaf_by_stack = calloc(drawing->profile->stacks.count + 1, sizeof(u32)));
	TRY_ALLOC(vector_extend(&writer.first_frames, drawing->jobs));
	return write_in_order(stream, tracks->list.count, drawing->jobs, write_track, &writer);
}

struct error *export_firefox(const struct drawing *drawing, struct output_stream *stream)
{
	const struct profile *profile = drawing->profile;
	CLEANUP(tracks_deinit) struct tracks tracks = {};
	struct json json = { .stream = stream };

	for (size_t sample = 0; sample < profile->samples.count; sample++)
		TRY(add_sample(&tracks, profile, sample));
	vector_for_each(track, &tracks.list)
		TRY_ALLOC(vector_sort_by_key(&track->samples));

	json_open(&json, NULL, '{');
	write_meta(drawing, &tracks, &json);
	write_libraries(profile, &json);
	json_open(&json, "threads", '[');
	TRY(write_tracks(drawing, &tracks, stream));
	json_close(&json, ']');
	json_close(&json, '}');
	json_end_line(&json);
	return NULL;
}
