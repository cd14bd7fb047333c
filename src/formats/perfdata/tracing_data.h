/* The tracing data feature: the formats of the recorded tracepoints, as tracefs gave them. */
#pragma once

#include "base/text.h"
#include "formats/perfdata/recording.h"

struct trace_format {
	const char *system;
	struct text name;
	u64 id; /* the config of its events */
	struct bytes text;
};

/* Points into the recording. */
struct tracing_data {
	bool big_endian;
	u8 long_size;
	u32 page_size;
	struct bytes header_page, printk_formats;
	VECTOR(struct trace_format) formats; /* by ID */
};

/* Takes what is intact; without the feature, nothing. Fails only for lack of memory. */
MUST_CHECK struct error *tracing_data_parse(const struct recording *recording,
					    struct tracing_data *data);
void tracing_data_deinit(struct tracing_data *data);

/* NULL if the event is no tracepoint, or its format is missing. */
const struct trace_format *tracing_data_find(const struct tracing_data *data,
					     const struct event *event);

enum trace_field_kind {
	TRACE_FIELD_NUMBER,
	TRACE_FIELD_STRING,
	TRACE_FIELD_BYTES,
};

struct trace_field {
	struct text name;
	enum trace_field_kind kind;
	u64 offset, size;
	bool is_signed;
	/*
	 * The field only says where its contents are: in the payload, or counted from its own end.
	 */
	bool is_dynamic, is_relative;
};

/* Steps through the lines of a format to the next field that not all tracepoints have. */
bool trace_format_next_field(struct text *lines, struct trace_field *field);

/* A string ends before its NUL. False if the payload is too short. */
bool trace_field_contents(const struct trace_field *field, struct bytes payload, bool swap,
			  struct bytes *contents);

/* The value in the contents of a number, with its sign extended. */
u64 trace_field_number(const struct trace_field *field, struct bytes contents, bool swap);

/* Gives "SYSTEM:NAME" to the tracepoints whose names the recording does not state. */
MUST_CHECK struct error *tracing_data_name_events(struct recording *recording);
