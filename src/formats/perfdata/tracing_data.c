#include "formats/perfdata/tracing_data.h"

#include <limits.h>

#define MAGIC "\027\010\104tracing"

/* Takes the next line, and gives what follows `key` in it. */
static bool take_value(struct text *lines, const char *key, struct text *value)
{
	if (!text_next_line(lines, value, NULL) || text_length(*value) < strlen(key) ||
	    memcmp(value->at, key, strlen(key)) != 0)
		return false;
	*value = text_trim((struct text){ value->at + strlen(key), value->end });
	return true;
}

static struct error *read_formats(struct cursor *cursor, const char *system,
				  struct tracing_data *data)
{
	for (u32 count = cursor_u32(cursor); count && !cursor->failed; count--) {
		struct trace_format format = { .system = system,
					       .text = cursor_bytes(cursor, cursor_u64(cursor)) };
		struct text lines, id;

		if (cursor->failed)
			break;
		lines = text_from_file(format.text);
		if (take_value(&lines, "name:", &format.name) && take_value(&lines, "ID:", &id) &&
		    text_decimal(&id, &format.id))
			TRY_ALLOC(vector_push(&data->formats, format));
	}
	return NULL;
}

static struct bytes read_named_file(struct cursor *cursor, const char *name)
{
	if (strcmp(cursor_string(cursor), name) != 0)
		cursor_fail(cursor);
	return cursor_bytes(cursor, cursor_u64(cursor));
}

static int compare_formats(const void *left, const void *right)
{
	const struct trace_format *a = left, *b = right;

	return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->text.data, b->text.data);
}

struct error *tracing_data_parse(const struct recording *recording, struct tracing_data *data)
{
	struct cursor cursor = recording_feature(recording, FEATURE_TRACING_DATA);
	const u8 *magic = cursor_take(&cursor, strlen(MAGIC));

	*data = (struct tracing_data){};
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return NULL;
	cursor_string(&cursor); /* version */
	data->big_endian = cursor_u8(&cursor);
	cursor.swap = data->big_endian != HOST_BIG_ENDIAN;
	data->long_size = cursor_u8(&cursor);
	data->page_size = cursor_u32(&cursor);
	data->header_page = read_named_file(&cursor, "header_page");
	read_named_file(&cursor, "header_event");
	TRY(read_formats(&cursor, "ftrace", data));
	for (u32 systems = cursor_u32(&cursor); systems && !cursor.failed; systems--)
		TRY(read_formats(&cursor, cursor_string(&cursor), data));
	cursor_skip(&cursor, cursor_u32(&cursor)); /* kallsyms, in early versions */
	data->printk_formats = cursor_bytes(&cursor, cursor_u32(&cursor));
	vector_sort(&data->formats, compare_formats);
	return NULL;
}

void tracing_data_deinit(struct tracing_data *data)
{
	vector_deinit(&data->formats);
}

const struct trace_format *tracing_data_find(const struct tracing_data *data,
					     const struct event *event)
{
	const struct trace_format *format = vector_floor(&data->formats, id, event->attr.config);

	return event->attr.type == EVENT_TRACEPOINT && format && format->id == event->attr.config ?
		       format :
		       NULL;
}

/* The name in "unsigned char name[16]" or "__data_loc char[] name". */
static struct text declared_name(struct text declaration)
{
	struct text name = declaration;

	if (text_length(name) && name.end[-1] == ']' && memchr(name.at, '[', text_length(name)))
		name.end = memchr(name.at, '[', text_length(name));
	for (name.at = name.end; name.at > declaration.at && !strchr(" *]", name.at[-1]);)
		name.at--;
	return name;
}

bool trace_format_next_field(struct text *lines, struct text *name)
{
	static const char common[] = "common_";

	while (text_length(*lines)) {
		struct text line, declaration;

		if (!take_value(lines, "field:", &line) ||
		    !text_next_field(&line, ';', &declaration))
			continue;
		*name = declared_name(declaration);
		if (text_length(*name) < strlen(common) ||
		    memcmp(name->at, common, strlen(common)) != 0)
			return true;
	}
	return false;
}

struct error *tracing_data_name_events(struct recording *recording)
{
	CLEANUP(tracing_data_deinit) struct tracing_data data = {};
	CLEANUP(buffer_deinit) struct buffer name = {};

	TRY(tracing_data_parse(recording, &data));
	vector_for_each(event, &recording->events.list) {
		const struct trace_format *format = tracing_data_find(&data, *event);

		if (!format || (*event)->name_recorded)
			continue;
		name.size = 0;
		buffer_printf(&name, "%.*s:%.*s", NAME_MAX, format->system,
			      (int)MIN(text_length(format->name), NAME_MAX), format->name.at);
		TRY(buffer_check(&name));
		TRY(events_rename(&recording->events, *event, buffer_terminate(&name)));
	}
	return NULL;
}
