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

static bool contains(struct text text, const char *part)
{
	return memmem(text.at, text_length(text), part, strlen(part));
}

/* Takes "key:NUMBER;", and gives 0 if that is not what comes. */
static u64 take_number(struct text *line, const char *key)
{
	struct text part, value;
	u64 number;

	return text_next_field(line, ';', &part) && take_value(&part, key, &value) &&
			       text_decimal(&value, &number) ?
		       number :
		       0;
}

static struct trace_field parse_field(struct text declaration, struct text rest)
{
	struct trace_field field = { .name = declared_name(declaration) };
	struct text type = { declaration.at, field.name.at };

	field.offset = take_number(&rest, "offset:");
	field.size = take_number(&rest, "size:");
	field.is_signed = take_number(&rest, "signed:");
	field.is_relative = contains(type, "__rel_loc");
	field.is_dynamic = field.is_relative || contains(type, "__data_loc");
	if (field.is_dynamic || !field.size || contains(declaration, "["))
		field.kind = contains(type, "char") && !contains(type, "unsigned") &&
					     !contains(type, "*") ?
				     TRACE_FIELD_STRING :
				     TRACE_FIELD_BYTES;
	else if (field.size > sizeof(u64))
		field.kind = TRACE_FIELD_BYTES;
	return field;
}

bool trace_format_next_field(struct text *lines, struct trace_field *field)
{
	static const char common[] = "common_";

	while (text_length(*lines)) {
		struct text line, declaration;

		if (!take_value(lines, "field:", &line) ||
		    !text_next_field(&line, ';', &declaration))
			continue;
		*field = parse_field(declaration, line);
		if (text_length(field->name) < strlen(common) ||
		    memcmp(field->name.at, common, strlen(common)) != 0)
			return true;
	}
	return false;
}

static bool take_part(struct bytes payload, u64 offset, u64 size, struct bytes *part)
{
	if (offset > payload.size || size > payload.size - offset)
		return false;
	*part = (struct bytes){ payload.data + offset, size };
	return true;
}

bool trace_field_contents(const struct trace_field *field, struct bytes payload, bool swap,
			  struct bytes *contents)
{
	/* An array without a size takes the rest. */
	u64 size = field->size ?: payload.size - MIN(field->offset, payload.size);

	if (!take_part(payload, field->offset, size, contents))
		return false;
	if (field->is_dynamic) {
		if (size != sizeof(u32))
			return false;

		u32 place = load_u32(contents->data, swap);
		u64 base = field->is_relative ? field->offset + size : 0;

		if (!take_part(payload, base + (u16)place, place >> 16, contents))
			return false;
	}
	if (field->kind == TRACE_FIELD_STRING)
		contents->size = strnlen((const char *)contents->data, contents->size);
	return true;
}

u64 trace_field_number(const struct trace_field *field, struct bytes contents, bool swap)
{
	bool big_endian = swap != HOST_BIG_ENDIAN;
	u64 number = 0;

	for (size_t i = 0; i < contents.size; i++) {
		u8 byte = contents.data[big_endian ? i : contents.size - 1 - i];

		if (!i && field->is_signed && byte > INT8_MAX)
			number = UINT64_MAX;
		number = number << CHAR_BIT | byte;
	}
	return number;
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
