/* A tracepoint's format, and the fields that it finds in a payload. The input serves as both. */
#include "formats/perfdata/tracing_data.h"
#include "fuzz.h"

void fuzz(struct bytes input)
{
	struct text lines = text_from_file(input);
	struct trace_field field;
	struct bytes contents;

	for (bool swap = false; trace_format_next_field(&lines, &field); swap = !swap) {
		if (trace_field_contents(&field, input, swap, &contents))
			trace_field_number(&field, contents, swap);
	}
}
