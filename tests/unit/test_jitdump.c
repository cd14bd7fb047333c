#include "unit.h"

#include "base/buffer.h"
#include "formats/jitdump/records.h"

#define HEADER_SIZE 40
#define CODE_SIZE 8
#define PID 7

struct writer {
	struct buffer out;
	bool swap;
};

static void writer_deinit(struct writer *writer)
{
	buffer_deinit(&writer->out);
}

static void put(struct writer *writer, size_t size, u64 value)
{
	u8 bytes[sizeof(value)];

	store_uint(bytes, value, size, writer->swap);
	buffer_append(&writer->out, bytes, size);
}

static void put_header(struct writer *writer)
{
	const u32 words[] = { 0x4a695444, 1, HEADER_SIZE, 62, 0, PID, 0, 0, 0, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put(writer, sizeof(u32), words[i]);
}

static void put_prefix(struct writer *writer, u32 kind, size_t body_size, u64 time)
{
	put(writer, sizeof(u32), kind);
	put(writer, sizeof(u32), 16 + body_size);
	put(writer, sizeof(u64), time);
}

/* A load or a move. Its time is also the number of the code that it loads. */
static void put_event(struct writer *writer, u32 kind, u64 time, size_t more, const u64 *words,
		      size_t count)
{
	put_prefix(writer, kind, (1 + count) * sizeof(u64) + more, time);
	put(writer, sizeof(u32), PID);
	put(writer, sizeof(u32), PID);
	for (size_t i = 0; i < count; i++)
		put(writer, sizeof(u64), words[i]);
}

static void put_load(struct writer *writer, u64 time, u64 address, const char *name)
{
	const u64 words[] = { address, address, CODE_SIZE, time };

	put_event(writer, CODE_LOAD, time, strlen(name) + 1 + CODE_SIZE, words, ARRAY_SIZE(words));
	buffer_append(&writer->out, name, strlen(name) + 1);
	buffer_repeat(&writer->out, (char)0x90, CODE_SIZE);
}

static void put_line(struct writer *writer, u64 address, u64 offset, u32 line)
{
	put_prefix(writer, CODE_LINES, 4 * sizeof(u64) + sizeof("a.js"), 0);
	put(writer, sizeof(u64), address);
	put(writer, sizeof(u64), 1);
	put(writer, sizeof(u64), address + offset);
	put(writer, sizeof(u32), line);
	put(writer, sizeof(u32), 0);
	buffer_append(&writer->out, "a.js", sizeof("a.js"));
}

static void events_come_by_time_in_either_byte_order(UNUSED void **state)
{
	for (int swap = 0; swap < 2; swap++) {
		CLEANUP(writer_deinit) struct writer writer = { .swap = swap };
		CLEANUP(jitdump_deinit) struct jitdump dump = {};
		const u64 move[] = { 0x300, 0x100, 0x300, CODE_SIZE, 5 };
		struct jit_line line;

		put_header(&writer);
		put_line(&writer, 0x200, 4, 12);
		put_load(&writer, 5, 0x100, "later");
		put_load(&writer, 3, 0x200, "earlier");
		put_event(&writer, CODE_MOVE, 9, 0, move, ARRAY_SIZE(move));
		assert_ok(jitdump_parse(buffer_bytes(&writer.out), &dump));
		assert_int_equal(dump.events.count, 3);

		const struct jit_event *events = dump.events.items;
		const struct jit_code *first = &dump.codes.items[events[0].code];
		struct jit_lines lines = jit_lines_open(&dump, first);

		assert_string_equal(first->name, "earlier");
		assert_int_equal(dump.image.data[first->offset], 0x90);
		assert_true(jit_lines_next(&lines, &line) && line.offset == 4 && line.line == 12);
		assert_false(jit_lines_next(&lines, &line));
		assert_true(events[2].code == events[1].code && events[2].old_address == 0x100 &&
			    events[2].address == 0x300);
	}
}

static void a_dump_may_be_cut_anywhere(UNUSED void **state)
{
	CLEANUP(writer_deinit) struct writer writer = {};

	put_header(&writer);
	put_load(&writer, 1, 0x100, "whole");

	size_t first_end = writer.out.size;

	put_load(&writer, 2, 0x200, "cut");
	for (size_t size = 0; size < writer.out.size; size++) {
		CLEANUP(jitdump_deinit) struct jitdump dump = {};
		struct error *error =
			jitdump_parse((struct bytes){ (u8 *)writer.out.data, size }, &dump);

		assert_int_equal(!error, size >= HEADER_SIZE);
		assert_int_equal(dump.codes.count, size >= first_end);
		assert_int_equal(dump.skipped, error ? size : 0);
		error_destroy(error);
	}
}

static void a_record_may_be_torn_anywhere(UNUSED void **state)
{
	const char torn[] = "a function whose record is torn";

	for (size_t kept = 1; kept < 56 + sizeof(torn) + CODE_SIZE; kept++) {
		CLEANUP(writer_deinit) struct writer writer = {};
		CLEANUP(jitdump_deinit) struct jitdump dump = {};

		put_header(&writer);
		put_load(&writer, 1, 0x100, torn);
		writer.out.size = HEADER_SIZE + kept;
		put_load(&writer, 2, 0x200, "next");
		put_load(&writer, 3, 0x300, "last");
		assert_ok(jitdump_parse(buffer_bytes(&writer.out), &dump));
		assert_int_equal(dump.first_damage, HEADER_SIZE);
		assert_int_equal(dump.skipped, kept);
		assert_int_equal(dump.codes.count, 2);
		assert_string_equal(dump.codes.items[0].name, "next");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_come_by_time_in_either_byte_order),
		cmocka_unit_test(a_dump_may_be_cut_anywhere),
		cmocka_unit_test(a_record_may_be_torn_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
