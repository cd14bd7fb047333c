#include "formats/perfdata/counter_clock.h"

#include "formats/perfdata/reader.h"

struct counter_clock counter_clock_parse(const struct record *record)
{
	struct cursor body = record_body(record);
	struct counter_clock clock = {};

	clock.shift = cursor_u64(&body);
	clock.multiplier = cursor_u64(&body);
	clock.zero = cursor_u64(&body);
	clock.known = !body.failed && clock.multiplier;

	/* Before perf 5.10 the record ends here. */
	u64 wrap_base = cursor_u64(&body), wrap_mask = cursor_u64(&body);

	cursor_skip(&body, sizeof(u8));
	if (cursor_u8(&body)) {
		clock.wrap_base = wrap_base;
		clock.wrap_mask = wrap_mask;
	}
	return clock;
}

static struct error *search(struct recording *recording, struct counter_clock *clock)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct record record;

	TRY(reader_open(recording, (struct read_options){ .order = READ_AS_STORED, .quiet = true },
			&source));
	do {
		TRY(source->next(source, &record));
		if (record.data && record.type == RECORD_TIME_CONV)
			*clock = counter_clock_parse(&record);
	} while (record.data && record.type != RECORD_SAMPLE && !clock->known);
	return NULL;
}

struct counter_clock counter_clock_of(struct recording *recording)
{
	struct counter_clock clock = {};

	/* The pass that reads the samples reports any damage. */
	if (recording->seekable)
		error_destroy(search(recording, &clock));
	return clock;
}
