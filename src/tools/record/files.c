/* The beginning and the end of each file that a recording writes. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/kernel/kcore.h"
#include "tools/record/describe/features.h"
#include "tools/record/state.h"

#define DIRECTORY_MODE 0700
#define CLOCK_DATA_VERSION 1
#define EVENT_UPDATE_NAME 2
#define ID_INDEX_ENTRIES 1024 /* in each record */
#define STAMPS_PER_SECOND 100

static struct error *describe_command_line(const struct recorder *recorder, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	char *const *words = recorder->options->command_line;
	u32 count = 0;

	while (words[count])
		count++;
	compose_u32(&out, count);
	for (; *words; words++)
		compose_string(&out, *words);
	return writer_take_feature(writer, FEATURE_CMDLINE, &out);
}

/* Ties the samples' clock to the wall clock. */
static struct error *describe_clock(const struct sampling_options *sampling, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	struct timespec resolution = {};

	if (!sampling->has_clock)
		return NULL;
	clock_getres(sampling->clock, &resolution);
	compose_u64(&out, resolution.tv_sec * NSEC_PER_SEC + resolution.tv_nsec);
	TRY(writer_take_feature(writer, FEATURE_CLOCKID, &out));
	compose_u32(&out, CLOCK_DATA_VERSION);
	compose_u32(&out, sampling->clock);
	compose_u64(&out, host_clock(CLOCK_REALTIME));
	compose_u64(&out, host_clock(sampling->clock));
	return writer_take_feature(writer, FEATURE_CLOCK_DATA, &out);
}

static struct error *describe_tracepoints(struct recorder *recorder, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	AUTO_FREE tracepoints used = {};

	vector_for_each(event, &recorder->selection.events) {
		if ((*event)->tracepoint.name)
			TRY_ALLOC(vector_push(&used, (*event)->tracepoint));
	}
	if (!used.count)
		return NULL;
	TRY(tracefs_describe(&recorder->host, &used, &out));
	return writer_take_feature(writer, FEATURE_TRACING_DATA, &out);
}

static struct error *describe_events(struct recorder *recorder, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};

	vector_for_each(event, &recorder->events.list) {
		TRY(writer_add_event(writer, *event));
		if (event_has(*event, SAMPLE_BRANCH_STACK) &&
		    !((*event)->attr.branch_sample_type & BRANCH_CALL_STACK))
			TRY(writer_take_feature(writer, FEATURE_BRANCH_STACK, &out));
	}
	compose_event_desc(&out, &recorder->events);
	TRY(writer_take_feature(writer, FEATURE_EVENT_DESC, &out));
	compose_group_desc(&out, &recorder->events);
	if (out.out.size)
		TRY(writer_take_feature(writer, FEATURE_GROUP_DESC, &out));
	return describe_tracepoints(recorder, writer);
}

/* How the CPU's time stamp counter, which traces and some JITs use, maps to the samples' clock. */
static void compose_time_conversion(struct composer *out, const struct perf_event_mmap_page *page)
{
	size_t before = out->out.size;
	u32 version;

	do {
		out->out.size = before;
		version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		if (!page->cap_user_time_zero)
			return;

		size_t begun = compose_begin(out, RECORD_TIME_CONV, 0);

		compose_u64(out, page->time_shift);
		compose_u64(out, page->time_mult);
		compose_u64(out, page->time_zero);
		compose_u64(out, page->time_cycles);
		compose_u64(out, page->time_mask);
		buffer_char(&out->out, page->cap_user_time_zero);
		buffer_char(&out->out, page->cap_user_time_short);
		compose_end(out, begun);
	} while (version != __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE));
}

static struct error *describe_time_and_trace(struct recorder *recorder)
{
	struct composer *out = &recorder->scratch;
	size_t start = out->out.size;
	struct counter_clock clock = {};

	compose_time_conversion(out, recorder->rings.list.items[0].page);
	if (out->out.size > start)
		clock = counter_clock_parse(&(struct record){ .data = (u8 *)out->out.data + start,
							      .size = out->out.size - start });
	return tracing_describe(&recorder->tracing, &clock, out);
}

/* The ring, CPU and thread of each ID. */
static void compose_id_index(struct composer *out, const struct rings *rings,
			     const struct selected_event *event)
{
	for (size_t first = 0; first < event->instances.count; first += ID_INDEX_ENTRIES) {
		size_t count = MIN(event->instances.count - first, ID_INDEX_ENTRIES);
		size_t begun = compose_begin(out, RECORD_ID_INDEX, 0);

		compose_u64(out, count);
		for (size_t i = first; i < first + count; i++) {
			const struct event_instance *instance = &event->instances.items[i];

			compose_u64(out, instance->id);
			compose_u64(out, rings_index_of(rings, instance));
			compose_u64(out, (s64)instance->cpu);
			compose_u64(out, (s64)instance->tid);
		}
		compose_end(out, begun);
	}
}

/* The features have the names too, but a killed recording has no features. */
static void compose_event_name(struct composer *out, const struct selected_event *event)
{
	if (!event->instances.count)
		return;

	size_t begun = compose_begin(out, RECORD_EVENT_UPDATE, 0);

	compose_u64(out, EVENT_UPDATE_NAME);
	compose_u64(out, event->instances.items[0].id);
	compose_name(out, event->name);
	compose_end(out, begun);
}

static struct error *write_preamble(struct recorder *recorder, struct writer *writer)
{
	TRY(describe_events(recorder, writer));
	TRY(host_write_features(&recorder->host, writer));
	TRY(describe_command_line(recorder, writer));
	TRY(describe_clock(&recorder->options->sampling, writer));
	TRY(writer_begin(writer));
	TRY(describe_time_and_trace(recorder));
	vector_for_each(event, &recorder->selection.events) {
		compose_id_index(&recorder->scratch, &recorder->rings, *event);
		compose_event_name(&recorder->scratch, *event);
	}
	return writer_take_records(writer, &recorder->scratch);
}

/* With --kcore the recording is a directory. Gives the path of the file in it. */
static struct error *make_directory(struct recorder *recorder, const char **path)
{
	const char *copies = arena_format(&recorder->host.arena, "%s/" KCORE_DIRECTORY, *path);

	TRY_ALLOC(copies);
	TRY_ALLOC(*path = arena_format(&recorder->host.arena, "%s/data", *path));
	TRY(file_make_directories(copies, DIRECTORY_MODE));
	return kcore_copy_directory("/proc", copies);
}

struct error *recorder_begin_file(struct recorder *recorder)
{
	struct output_options options = recorder->options->output;
	struct writer *writer;

	TRY(output_set_aside(options.path));
	if (recorder->options->kcore)
		TRY(make_directory(recorder, &options.path));
	TRY(output_open(&recorder->output, &options));
	TRY(output_writer(&recorder->output, &writer));
	TRY(write_preamble(recorder, writer));
	recorder->file = (struct file_tally){};
	recorder->outcome.path = recorder->options->output.path;
	TRY(output_commit(&recorder->output, OUTPUT_FLUSH));
	return recorder_synthesize_kernel(recorder);
}

static struct error *describe_contents(struct recorder *recorder)
{
	CLEANUP(composer_deinit) struct composer out = {};
	struct writer *writer;

	capture_take_amendments(recorder->capture, &recorder->scratch);
	/* A failure to write is kept by the output, and the features must be set all the same. */
	error_destroy(recorder_write_scratch(recorder));
	error_destroy(output_commit(&recorder->output, OUTPUT_END_ROUND));
	error_destroy(output_writer(&recorder->output, &writer));
	if (!recorder->options->no_build_id_table)
		capture_compose_table(recorder->capture, &out);
	if (out.out.size)
		TRY(writer_take_feature(writer, FEATURE_BUILD_ID, &out));
	if (writer_is_pipe(writer))
		return NULL;
	compose_u64(&out, recorder->file.first_time);
	compose_u64(&out, recorder->file.last_time);
	return writer_take_feature(writer, FEATURE_SAMPLE_TIME, &out);
}

/* As perf names them: PATH.2024123123595999, to the hundredth of a second. */
static const char *stamped_path(struct recorder *recorder)
{
	u64 now = host_clock(CLOCK_REALTIME) / (NSEC_PER_SEC / STAMPS_PER_SECOND);
	char text[sizeof("20241231235959")] = "";
	struct tm fields;

	recorder->last_stamp = MAX(now, recorder->last_stamp + 1);

	time_t seconds = recorder->last_stamp / STAMPS_PER_SECOND;

	if (localtime_r(&seconds, &fields))
		strftime(text, sizeof(text), "%Y%m%d%H%M%S", &fields);
	return arena_format(&recorder->host.arena, "%s.%s%02" PRIu64,
			    recorder->options->output.path, text,
			    recorder->last_stamp % STAMPS_PER_SECOND);
}

static struct error *stamp_file(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	typeof(recorder->finished_paths) *kept = &recorder->finished_paths;
	const char *path = stamped_path(recorder);

	TRY_ALLOC(path);
	/* First, so that whoever waits for the new file never finds an old one. */
	if (options->switching.max_files && kept->count == options->switching.max_files) {
		unlink(kept->items[0]);
		memmove(kept->items, kept->items + 1, --kept->count * sizeof(path));
	}
	if (rename(options->output.path, path) < 0)
		return error_os(errno, "cannot rename %s to %s", options->output.path, path);
	recorder->outcome.path = path;
	log_note(options->log, "wrote %s", path);
	TRY_ALLOC(vector_push(kept, path));
	return NULL;
}

struct error *recorder_finish_file(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct error *error = describe_contents(recorder);

	error = error_first(output_finish(&recorder->output), error);
	recorder->outcome.totals = writer_totals(recorder->output.writer);
	recorder->outcome.size += recorder->outcome.totals.written;
	output_close(&recorder->output);
	if (options->timestamp_filename || switches_output(&options->switching))
		error = error_first(error, stamp_file(recorder));
	return error;
}
