/* What the writer is given, the reader gives back: seeded random records, in every form. */
#include "formats/perfdata/writer.h"

#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/perfdata/reader.h"
#include "unit.h"

#define SEEDS 4
#define RECORDS 300
#define EVENT_ID 42
#define HOSTNAME "somewhere"

static u64 next_random(u64 *state)
{
	return hash_u64(*state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Mostly small, but up to the largest size. Half of them do not compress. */
static void compose_random(struct composer *records, u64 *state)
{
	static const u32 types[] = { RECORD_SAMPLE, RECORD_MMAP2, RECORD_COMM, RECORD_EXIT };
	u64 random = next_random(state), most = RECORD_MAX_SIZE / sizeof(u64) - 1;
	u64 words = random % 50 ? 1 + (random >> 8) % 20 : most - (random >> 8) % 3;
	size_t begun =
		compose_begin(records, types[(random >> 32) % ARRAY_SIZE(types)], random >> 48);

	while (words--)
		compose_u64(records, random & BIT(40) ? next_random(state) : words);
	compose_end(records, begun);
}

static void write_header(struct writer *writer, const struct attr *attr, bool swap)
{
	struct composer feature = { .swap = swap };
	u8 raw_attr[sizeof(*attr)];
	struct events events = {};
	struct event *event;

	attr_encode(attr, swap, raw_attr, sizeof(raw_attr));
	assert_ok(events_add(&events, (struct bytes){ raw_attr, sizeof(raw_attr) }, swap, &event));
	assert_ok(events_add_id(&events, event, EVENT_ID));
	assert_ok(writer_add_event(writer, event));
	compose_string(&feature, HOSTNAME);
	assert_ok(writer_take_feature(writer, FEATURE_HOSTNAME, &feature));
	assert_ok(writer_begin(writer));
	composer_deinit(&feature);
	events_deinit(&events);
}

/* In two pieces each, as from a ring buffer, with rounds and flushes in between. */
static void write_records(struct writer *writer, struct composer *records, u64 state)
{
	for (size_t i = 0; i < RECORDS; i++) {
		size_t start = records->out.size;

		compose_random(records, &state);
		assert_ok(composer_check(records));

		const u8 *record = buffer_bytes(&records->out).data + start;
		size_t size = records->out.size - start, cut = next_random(&state) % size;

		assert_ok(writer_write(writer, (struct bytes){ record, cut }));
		assert_ok(writer_write(writer, (struct bytes){ record + cut, size - cut }));
		if (next_random(&state) % 20 == 0)
			assert_ok(writer_write_round(writer));
		if (next_random(&state) % 40 == 0)
			assert_ok(writer_flush(writer));
	}
}

static void assert_header(const struct recording *recording, const struct attr *attr)
{
	assert_int_equal(recording->events.list.count, 1);

	const struct event *event = recording->events.list.items[0];

	assert_int_equal(event->attr.config, attr->config);
	assert_int_equal(event->attr.sample_type, attr->sample_type);
	assert_int_equal(event->attr.flags, attr->flags);
	assert_int_equal(event->ids.items[0], EVENT_ID);
	assert_string_equal(recording->environment.hostname, HOSTNAME);
}

static void assert_records(struct recording *recording, struct bytes expected)
{
	CLEANUP(record_source_close) struct record_source *source = NULL;
	struct record record;
	struct buffer got = {};

	assert_ok(
		reader_open(recording, (struct read_options){ .order = READ_AS_STORED }, &source));
	for (;;) {
		assert_ok(source->next(source, &record));
		if (!record.data)
			break;
		if (record.type < RECORD_FIRST_TOOL_TYPE)
			buffer_append(&got, record.data, record.size);
	}
	assert_int_equal(got.size, expected.size);
	assert_memory_equal(got.data, expected.data, expected.size);
	buffer_deinit(&got);
}

static void write_then_read(const char *path, struct writer_options options, u64 seed)
{
	struct attr attr = { .type = EVENT_RAW,
			     .size = sizeof(attr),
			     .config = next_random(&seed),
			     .sample_type = SAMPLE_IP,
			     .flags = ATTR_FREQ };
	struct composer records = { .swap = options.swap };
	struct recording *recording;
	struct writer *writer;

	assert_ok(writer_open(path, options, &writer));
	write_header(writer, &attr, options.swap);
	write_records(writer, &records, seed);
	assert_ok(writer_finish(writer));
	writer_close(writer);

	assert_ok(recording_open(path, &(struct recording_options){}, &recording));
	assert_int_equal(recording->form, options.pipe ? RECORDING_PIPE : RECORDING_FILE);
	assert_int_equal(recording->swap, options.swap);
	assert_int_equal(recording_has_feature(recording, FEATURE_COMPRESSED),
			 options.compression_level != 0);
	assert_header(recording, &attr);
	assert_records(recording, buffer_bytes(&records.out));
	recording_close(recording);
	composer_deinit(&records);
}

static void every_form_gives_the_same_records(void **state UNUSED)
{
	char path[] = "/tmp/perfsym-test-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);

	assert_true(fd >= 0);
	for (u64 seed = 0; seed < SEEDS * BIT(4); seed++) {
		struct writer_options options = { .pipe = seed & BIT(0),
						  .swap = seed & BIT(1),
						  .grows = seed & BIT(2),
						  .compression_level = !!(seed & BIT(3)) };

		write_then_read(path, options, seed);
	}
	unlink(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_the_same_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
