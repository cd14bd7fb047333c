/* Workers render the samples side by side, so this lays its text out itself, with perf's tabs. */
#include "views/sample_json.h"

#include <time.h>

#include "views/json.h"

struct json_view {
	struct view view;
	struct output_stream *stream;
	u64 time_offset;
	bool has_samples;
};

struct json_worker {
	u64 time_offset;
	struct resolver *resolver;
	struct buffer name;
};

static void write_text(struct buffer *out, size_t depth, const char *key, const char *text)
{
	buffer_string(out, ",\n");
	buffer_repeat(out, '\t', depth);
	buffer_printf(out, "\"%s\": ", key);
	json_quote(out, text ?: "");
}

static void write_command_line(const struct recording *recording, struct buffer *out)
{
	struct recorded_command command = recording_command(recording);
	const char *separator = "";

	buffer_string(out, ",\n\t\t\"cmdline\": [");
	for (const char *word; (word = recorded_command_next(&command)); separator = ",") {
		buffer_printf(out, "%s\n\t\t\t", separator);
		json_quote(out, word);
	}
	buffer_string(out, "\n\t\t]");
}

static void write_headers(const struct recording *recording, struct buffer *out)
{
	const struct environment *environment = &recording->environment;
	const struct recording_part *part = recording->parts.items;
	struct cursor processor = recording_feature(recording, FEATURE_CPUDESC);
	struct cursor cpus = recording_feature(recording, FEATURE_NRCPUS);
	u64 start = recording->form == RECORDING_PIPE ? 0 : part->start;
	u64 end = recording->form == RECORDING_PIPE || part->end == UINT64_MAX ? start : part->end;
	char date[sizeof("2000-01-01T00:00:00Z")];
	struct tm utc;
	bool has_date = gmtime_r(&recording->modified.tv_sec, &utc) &&
			strftime(date, sizeof(date), "%FT%TZ", &utc);

	buffer_string(out, "\t\"headers\": {\n\t\t\"header-version\": 1");
	write_text(out, 2, "captured-on", has_date ? date : NULL);
	buffer_printf(out,
		      ",\n\t\t\"data-offset\": %" PRIu64 ",\n\t\t\"data-size\": %" PRIu64
		      ",\n\t\t\"feat-offset\": %" PRIu64,
		      start, end - start, end);
	write_text(out, 2, "hostname", environment->hostname);
	write_text(out, 2, "os-release", environment->os_release);
	write_text(out, 2, "arch", environment->arch_name);
	write_text(out, 2, "cpu-desc", feature_string(&processor));
	write_text(out, 2, "cpuid", environment->cpuid);
	cursor_skip(&cpus, sizeof(u32));
	buffer_printf(out, ",\n\t\t\"nrcpus-online\": %u,\n\t\t\"nrcpus-avail\": %u",
		      cursor_u32(&cpus), environment->cpus_available);
	write_text(out, 2, "perf-version", environment->perf_version);
	write_command_line(recording, out);
	buffer_string(out, "\n\t},\n");
}

static void write_frame(struct json_worker *worker, const struct frame *frame, struct buffer *out)
{
	const struct location *location = frame->location;
	const size_t depth = 5;

	buffer_printf(out, "\n\t\t\t\t{\n\t\t\t\t\t\"ip\": \"0x%" PRIx64 "\"", frame->address);
	if (location->symbol.name && location->object) {
		worker->name.size = 0;
		object_short_name(location->object, &worker->name);
		write_text(out, depth, "symbol", location->symbol.name);
		write_text(out, depth, "dso", buffer_terminate(&worker->name));
	}
	buffer_string(out, "\n\t\t\t\t}");
}

/* Each begins with a comma, and emit() drops the very first. A time of 0 is none. */
static void begin_entry(const struct json_worker *worker, u64 time, s32 pid, s32 tid,
			struct buffer *out)
{
	buffer_printf(out,
		      ",\n\t\t{\n\t\t\t\"timestamp\": %" PRIu64
		      ",\n\t\t\t\"pid\": %d,\n\t\t\t\"tid\": %d",
		      time ? time + worker->time_offset : 0, pid, tid);
}

static struct error *write_sample(void *state, const struct item *item, const struct sample *sample,
				  struct buffer *out)
{
	struct json_worker *worker = state;
	struct frame leaf = { sample->ip, resolver_locate_sample(worker->resolver, item, sample),
			      sample->mode };
	struct stack stack = {};

	TRY(resolver_stack(worker->resolver, item, sample,
			   (struct stack_request){ .max_frames = SIZE_MAX }, &stack));
	if (!stack.count)
		stack = (struct stack){ &leaf, 1 };
	resolver_account(worker->resolver, stack.frames, stack.count);
	begin_entry(worker, item->record.time, item->scene->pid, item->scene->tid, out);
	if (event_has(item->event, SAMPLE_CPU))
		buffer_printf(out, ",\n\t\t\t\"cpu\": %d", (s32)sample->id.cpu);
	write_text(out, 3, "comm", item->scene->comm);
	buffer_string(out, ",\n\t\t\t\"callchain\": [");
	for (size_t i = 0; i < stack.count; i++) {
		buffer_string(out, i ? "," : "");
		write_frame(worker, &stack.frames[i], out);
	}
	buffer_string(out, "\n\t\t\t]\n\t\t}");
	return buffer_check(&worker->name);
}

static struct error *write_record_fields(const struct record *record, struct buffer *out)
{
	struct comm_record comm;
	struct task_record task;
	struct mmap_record mmap;

	if (record->type == RECORD_COMM) {
		TRY(comm_record_parse(record, &comm));
		write_text(out, 3, "comm", comm.comm);
	} else if (record->type == RECORD_FORK || record->type == RECORD_EXIT) {
		TRY(task_record_parse(record, &task));
		buffer_printf(out, ",\n\t\t\t\"ppid\": %d,\n\t\t\t\"ptid\": %d", task.parent_pid,
			      task.parent_tid);
	} else {
		TRY(mmap_record_parse(record, &mmap));
		buffer_printf(out,
			      ",\n\t\t\t\"start\": \"0x%" PRIx64 "\",\n\t\t\t\"end\": \"0x%" PRIx64
			      "\",\n\t\t\t\"offset\": \"0x%" PRIx64 "\"",
			      mmap.start, mmap.start + mmap.length, mmap.page_offset);
		write_text(out, 3, "filename", mmap.path);
	}
	return NULL;
}

static struct error *write_record(void *worker, const struct item *item, struct buffer *out)
{
	const struct record *record = &item->record;
	s32 pid = -1, tid = -1;

	record_subject(record, &pid, &tid);
	begin_entry(worker, record->time, pid, tid, out);
	write_text(out, 3, "record", record_type_name(record->type));

	struct error *error = write_record_fields(record, out);

	buffer_string(out, "\n\t\t}");
	return error;
}

static struct error *emit(struct view *view, struct bytes text)
{
	struct json_view *converter = container_of(view, struct json_view, view);

	if (text.size && !converter->has_samples) {
		converter->has_samples = true;
		text = (struct bytes){ text.data + 1, text.size - 1 };
	}
	output_stream_append(converter->stream, text);
	return converter->stream->failure ? error_stop() : NULL;
}

static struct error *init_worker(struct view *view, void *state, struct resolver *resolver)
{
	struct json_worker *worker = state;

	worker->time_offset = container_of(view, struct json_view, view)->time_offset;
	worker->resolver = resolver;
	return NULL;
}

static void deinit_worker(void *worker)
{
	buffer_deinit(&((struct json_worker *)worker)->name);
}

struct error *sample_json_write(struct session *session, struct sample_json_options options,
				struct output_stream *stream)
{
	static const enum record_type of_tasks[] = { RECORD_COMM, RECORD_FORK, RECORD_EXIT,
						     RECORD_MMAP, RECORD_MMAP2 };
	const struct environment *clocks = &session->recording->environment;
	struct json_view converter = {
		.view = { .worker_size = sizeof(struct json_worker),
			  .worker_init = init_worker,
			  .sample = write_sample,
			  .record = write_record,
			  .emit = emit,
			  .worker_deinit = deinit_worker },
		.stream = stream,
		.time_offset =
			options.wall_clock ? clocks->wall_clock_ns - clocks->sample_clock_ns : 0,
	};

	for (size_t i = 0; options.task_records && i < ARRAY_SIZE(of_tasks); i++)
		view_want(&converter.view, of_tasks[i]);
	buffer_string(&stream->text, "{\n\t\"linux-perf-json-version\": 1,\n");
	write_headers(session->recording, &stream->text);
	buffer_string(&stream->text, "\t\"samples\": [");

	struct error *error = session_run(session, &converter.view);

	buffer_string(&stream->text, "\n\t]\n}\n");
	return error;
}
