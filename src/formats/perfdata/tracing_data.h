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

/* Steps through the lines of a format to the next field that not all tracepoints have. */
bool trace_format_next_field(struct text *lines, struct text *name);

/* Gives "SYSTEM:NAME" to the tracepoints whose names the recording does not state. */
MUST_CHECK struct error *tracing_data_name_events(struct recording *recording);
