#include "views/script/tracepoints.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/perfdata/tracing_data.h"
#include "views/script/trace_guard.h"
#include "views/script/trace_plugins.h"

#define PRINT_FORMAT_KEY "\nprint fmt:"
#define TRIAL_CPU_SECONDS 3

struct trace_formats {
	struct tracing_data data;
	bool fields_only;	/* the print formats cannot be trusted */
	pthread_mutex_t parser; /* the library's parser keeps its state in globals */
};

struct tracepoints {
	const struct trace_formats *formats;
	struct tep_handle *handle;
	struct trace_seq text;
	struct resolver *resolver;
	const struct scene *scene; /* of the sample being printed */
	struct buffer module_name;
	u8 *payload; /* TRACE_PAYLOAD_ROOM bytes, zero between samples */
};

/* For %ps and %pS. */
static char *name_function(void *context, unsigned long long *address, char **module)
{
	struct tracepoints *tracepoints = context;

	if (!tracepoints->scene)
		return NULL;

	const struct location *location = resolver_locate(tracepoints->resolver, tracepoints->scene,
							  CPU_MODE_KERNEL, *address);

	if (!location->symbol.name)
		return NULL;
	*module = NULL;
	if (location->object->identity.kind == OBJECT_MODULE) {
		tracepoints->module_name.size = 0;
		object_short_name(location->object, &tracepoints->module_name);
		*module = (char *)buffer_terminate(&tracepoints->module_name);
	}
	*address -= location->symbol.offset;
	return (char *)location->symbol.name;
}

/* Lines of `0xADDRESS : "TEXT"`, for the fields that point at constant strings. */
static struct error *register_strings(struct tep_handle *handle, struct bytes table)
{
	CLEANUP(buffer_deinit) struct buffer string = {};
	struct text lines = text_from_file(table), line, address_text;
	u64 address;

	while (text_next_line(&lines, &line, NULL)) {
		if (!text_next_field(&line, ':', &address_text) ||
		    !text_hex(&address_text, &address))
			continue;
		line = text_trim(line);
		string.size = 0;
		buffer_append(&string, line.at, text_length(line));

		const char *quoted = buffer_terminate(&string);

		if (strlen(quoted) > strlen("\"\\n\""))
			TRY_ALLOC(tep_register_print_string(handle, quoted, address) == 0);
	}
	return buffer_check(&string);
}

static struct error *parse_formats(struct tep_handle *handle, const struct trace_formats *formats)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	vector_for_each(format, &formats->data.formats) {
		const u8 *print = memmem(format->text.data, format->text.size, PRINT_FORMAT_KEY,
					 strlen(PRINT_FORMAT_KEY));
		bool cut = print && formats->fields_only;

		text.size = 0;
		buffer_append(&text, format->text.data,
			      cut ? (size_t)(print - format->text.data) : format->text.size);
		buffer_string(&text, cut ? PRINT_FORMAT_KEY " \"\"\n" : "");
		TRY(buffer_check(&text));
		/* The samples of a format that fails are printed without their payload. */
		tep_parse_event(handle, buffer_terminate(&text), text.size, format->system);
	}
	return NULL;
}

static struct error *open_handle(struct tracepoints *tracepoints)
{
	const struct tracing_data *data = &tracepoints->formats->data;
	struct tep_handle *handle = tracepoints->handle = tep_alloc();

	TRY_ALLOC(handle);
	tep_set_flag(handle, TEP_NSEC_OUTPUT);
	tep_set_file_bigendian(handle, data->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(handle, HOST_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, data->long_size == sizeof(u32) ? sizeof(u32) : sizeof(u64));
	if (!tracepoints->formats->fields_only) {
		/* The recorder's word size need not be the kernel's, which this tells. */
		if (data->header_page.size &&
		    !tep_parse_header_page(handle, (char *)data->header_page.data,
					   data->header_page.size, data->long_size) &&
		    tep_get_header_page_size(handle) == sizeof(u64))
			tep_set_long_size(handle, sizeof(u64));
		trace_plugins_load(handle);
	}
	TRY_ALLOC(tep_set_function_resolver(handle, name_function, tracepoints) == 0);
	TRY(register_strings(handle, data->printk_formats));
	return parse_formats(handle, tracepoints->formats);
}

struct error *tracepoints_create(struct trace_formats *formats, struct resolver *resolver,
				 struct tracepoints **created)
{
	struct tracepoints *tracepoints = calloc(1, sizeof(*tracepoints));

	TRY_ALLOC(tracepoints);
	tracepoints->formats = formats;
	tracepoints->resolver = resolver;
	tracepoints->payload = calloc(1, TRACE_PAYLOAD_ROOM);
	trace_seq_init(&tracepoints->text);
	pthread_mutex_lock(&formats->parser);

	struct error *error = tracepoints->payload ? open_handle(tracepoints) : error_no_memory();

	pthread_mutex_unlock(&formats->parser);
	if (error)
		tracepoints_destroy(tracepoints);
	else
		*created = tracepoints;
	return error;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	tep_free(tracepoints->handle);
	trace_seq_destroy(&tracepoints->text);
	buffer_deinit(&tracepoints->module_name);
	free(tracepoints->payload);
	free(tracepoints);
}

static bool has_type(struct tracepoints *tracepoints, struct tep_record *record,
		     const struct tep_event *event)
{
	return tep_data_type(tracepoints->handle, record) == event->id;
}

/* The text of the payload that is in place. */
static char *render(struct tracepoints *tracepoints, struct tep_event *event, size_t size, u32 cpu)
{
	struct tep_record record = { .data = tracepoints->payload,
				     .size = (int)size,
				     .cpu = (int)cpu };
	struct trace_seq *text = &tracepoints->text;

	trace_seq_reset(text);
	/* The library chooses the format by the payload's first field, not by our event. */
	if (!tracepoints->formats->fields_only && has_type(tracepoints, &record, event) &&
	    trace_print_is_safe(event, tracepoints->payload))
		tep_print_event(tracepoints->handle, text, &record, "%s", TEP_PRINT_INFO);
	else
		tep_print_fields(text, record.data, record.size, event);
	trace_seq_terminate(text);
	return text->state == TRACE_SEQ__GOOD ? text->buffer : NULL;
}

static void print_keeping_tabs(struct buffer *out, char *text)
{
	while (text) {
		buffer_printable(out, strsep(&text, "\t"));
		if (text)
			buffer_char(out, '\t');
	}
}

void tracepoints_print(struct tracepoints *tracepoints, const struct item *item,
		       const struct sample *sample, struct buffer *out)
{
	struct tep_event *event =
		tep_find_event(tracepoints->handle, (int)item->event->attr.config);
	size_t size = MIN(sample->raw.size, TRACE_PAYLOAD_MAX);

	if (!event || !trace_fields_are_sound(event))
		return;
	tracepoints->scene = item->scene;
	memcpy(tracepoints->payload, sample->raw.data, size);
	print_keeping_tabs(out, render(tracepoints, event, size, sample->id.cpu));
	memset(tracepoints->payload, 0, size);
}

/* Parses every format, and prints an empty payload with it. */
static bool exercise(struct trace_formats *formats)
{
	struct tracepoints *tracepoints = NULL;

	error_destroy(tracepoints_create(formats, NULL, &tracepoints));
	if (!tracepoints)
		return false;
	for (int i = 0; i < tep_get_events_count(tracepoints->handle); i++) {
		struct tep_event *event = tep_get_event(tracepoints->handle, i);
		u16 type = formats->data.big_endian == HOST_BIG_ENDIAN ?
				   event->id :
				   __builtin_bswap16(event->id);

		if (!trace_fields_are_sound(event))
			return false;
		memcpy(tracepoints->payload, &type, sizeof(type));
		render(tracepoints, event, TRACE_PAYLOAD_MAX, 0);
	}
	tracepoints_destroy(tracepoints);
	return true;
}

/* Some malformed formats crash the library's parser, so a copy of this process goes first. */
static struct error *try_formats(struct trace_formats *formats, bool *survived)
{
	int verdict[2];
	char byte = 0;

	if (pipe(verdict) < 0)
		return error_os(errno, "cannot check the formats of tracepoints");

	AUTO_CLOSE int reading = verdict[0];
	AUTO_CLOSE int writing = verdict[1];
	pid_t child = fork();

	if (child < 0)
		return error_os(errno, "cannot check the formats of tracepoints");
	if (!child) {
		close(STDERR_FILENO);
		prctl(PR_SET_DUMPABLE, 0);
		setrlimit(RLIMIT_CPU, &(struct rlimit){ TRIAL_CPU_SECONDS, TRIAL_CPU_SECONDS });
		_exit(!exercise(formats) || write(writing, &byte, 1) != 1);
	}
	file_close(&writing);
	*survived = TEMP_FAILURE_RETRY(read(reading, &byte, 1)) == 1;
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return NULL;
}

static struct error *load_formats(const struct recording *recording, struct trace_formats *formats,
				  bool *usable)
{
	TRY(tracing_data_parse(recording, &formats->data));
	if (!formats->data.formats.count)
		return NULL;
	TRY(try_formats(formats, usable));
	if (*usable)
		return NULL;
	formats->fields_only = true;
	return try_formats(formats, usable);
}

struct error *trace_formats_create(const struct recording *recording,
				   struct trace_formats **formats)
{
	bool usable = false;

	TRY_ALLOC(*formats = calloc(1, sizeof(**formats)));

	struct error *error = load_formats(recording, *formats, &usable);

	if (!error && (!usable || (*formats)->fields_only))
		log_warning(
			recording->options.log, "%s: the formats of its tracepoints are %s, so %s",
			recording->path, (*formats)->fields_only ? "malformed" : "missing",
			usable ? "only their bare fields are shown" : "their fields are not shown");
	if (error || !usable)
		trace_formats_destroy(TAKE(*formats));
	return error;
}

void trace_formats_destroy(struct trace_formats *formats)
{
	if (formats)
		tracing_data_deinit(&formats->data);
	free(formats);
}
