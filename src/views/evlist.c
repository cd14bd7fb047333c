#include "views/evlist.h"

#include "formats/perfdata/tracing_data.h"
#include "views/attr_text.h"

static void print_trace_fields(const struct tracing_data *tracing, const struct event *event,
			       struct buffer *out)
{
	const struct trace_format *format = tracing_data_find(tracing, event);
	struct text lines = format ? text_from_file(format->text) : text_from_string("");
	struct trace_field field;
	CLEANUP(buffer_deinit) struct buffer names = {};

	while (trace_format_next_field(&lines, &field)) {
		buffer_string(&names, names.size ? "," : " trace_fields: ");
		buffer_append(&names, field.name.at, text_length(field.name));
	}
	if (event->attr.type != EVENT_TRACEPOINT)
		buffer_string(out, " (not a tracepoint)");
	else
		buffer_printable(out, names.size ? buffer_terminate(&names) : " (no trace field)");
	out->failed |= names.failed;
}

static void print_event(const struct recording *recording, const struct tracing_data *tracing,
			const struct event *event, const struct evlist_options *options,
			struct buffer *out)
{
	buffer_printable(out, event->name);
	if (options->attributes) {
		buffer_string(out, ": ");
		attr_print(recording, &event->attr, event->name, ": ", out);
	} else if (options->periods) {
		buffer_printf(out, ": sample_%s=%" PRIu64,
			      event->attr.flags & ATTR_FREQ ? "freq" : "period",
			      event->attr.sample_period);
	}
	if (options->trace_fields && !options->groups) {
		buffer_char(out, options->attributes || options->periods ? ',' : ':');
		print_trace_fields(tracing, event, out);
	}
}

struct error *evlist_print(const struct recording *recording, const struct evlist_options *options,
			   struct buffer *out)
{
	CLEANUP(tracing_data_deinit) struct tracing_data tracing = {};
	bool has_tracepoints = false, has_groups = false;

	TRY(tracing_data_parse(recording, &tracing));
	vector_for_each(entry, &recording->events.list) {
		const struct event *event = *entry;

		has_tracepoints |= event->attr.type == EVENT_TRACEPOINT;
		has_groups |= event->leader != event;
		if (options->groups && event->leader != event)
			continue;
		if (options->groups && event->group_size > 1)
			event_print_group(recording, event, out);
		else
			print_event(recording, &tracing, event, options, out);
		buffer_char(out, '\n');
	}
	if (has_tracepoints && !options->trace_fields)
		buffer_string(
			out,
			"# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events\n");
	if (has_groups && !options->groups)
		buffer_string(out, "# Tip: use 'perf evlist -g' to show group information\n");
	return NULL;
}
