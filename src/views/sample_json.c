/* Workers render the samples side by side, so this lays its text out itself, with perf's tabs. */
#include "views/sample_json.h"

#include <time.h>

#include "views/json.h"

struct converter {
	struct view view;
	struct output_stream *stream;
	bool has_samples;
};

struct json_worker {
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
	struct cursor cursor = recording_feature(recording, FEATURE_CMDLINE);
	u32 count = cursor_u32(&cursor);

	buffer_string(out, ",\n\t\t\"cmdline\": [");
	for (u32 i = 0; i < count && !cursor.failed; i++) {
		buffer_string(out, i ? ",\n\t\t\t" : "\n\t\t\t");
		json_quote(out, feature_string(&cursor));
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

/* Each begins with a comma, and emit() drops the very first. */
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
	buffer_printf(out,
		      ",\n\t\t{\n\t\t\t\"timestamp\": %" PRIu64
		      ",\n\t\t\t\"pid\": %d,\n\t\t\t\"tid\": %d",
		      item->record.time, item->scene->pid, item->scene->tid);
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

static struct error *emit(struct view *view, struct bytes text)
{
	struct converter *converter = container_of(view, struct converter, view);

	if (text.size && !converter->has_samples) {
		converter->has_samples = true;
		text = (struct bytes){ text.data + 1, text.size - 1 };
	}
	output_stream_append(converter->stream, text);
	return converter->stream->failure ? error_stop() : NULL;
}

static struct error *init_worker(UNUSED struct view *view, void *worker, struct resolver *resolver)
{
	((struct json_worker *)worker)->resolver = resolver;
	return NULL;
}

static void deinit_worker(void *worker)
{
	buffer_deinit(&((struct json_worker *)worker)->name);
}

struct error *sample_json_write(struct session *session, struct output_stream *stream)
{
	struct converter converter = {
		.view = { .worker_size = sizeof(struct json_worker),
			  .worker_init = init_worker,
			  .sample = write_sample,
			  .emit = emit,
			  .worker_deinit = deinit_worker },
		.stream = stream,
	};

	buffer_string(&stream->text, "{\n\t\"linux-perf-json-version\": 1,\n");
	write_headers(session->recording, &stream->text);
	buffer_string(&stream->text, "\t\"samples\": [");

	struct error *error = session_run(session, &converter.view);

	buffer_string(&stream->text, "\n\t]\n}\n");
	return error;
}
