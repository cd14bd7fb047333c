#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/build_id.h"
#include "base/file.h"
#include "base/file_image.h"
#include "base/floor_index.h"
#include "base/interner.h"
#include "base/shrinkage.h"
#include "base/table.h"
#include "base/text.h"
#include "unit.h"

#define BYTES(literal) ((struct bytes){ (const u8 *)(literal), sizeof(literal) - 1 })

static void table_equals_an_array(UNUSED void **state)
{
	struct table table = {};
	u64 model[500] = {}, sum = 0;

	for (u64 step = 1; step < 50000; step++) {
		u64 key = hash_u64(step) % ARRAY_SIZE(model);
		const struct table_slot *found = table_find(&table, key);

		assert_int_equal(found ? found->number : 0, model[key]);
		sum -= model[key];
		model[key] = hash_u64(~step) % 2 ? step : 0;
		if (model[key])
			table_insert(&table, key)->number = step;
		else
			table_remove(&table, key);
		sum += model[key];
	}
	table_insert(&table, 0)->number++;
	table_for_each(slot, &table)
		sum -= slot->number;
	assert_int_equal(sum, UINT64_MAX);
	table_deinit(&table);
}

static void a_floor_index_equals_a_scan(UNUSED void **state)
{
	static const u64 keys[] = { 7, 7, 8, 20, 21, 21, 21, 40, 41, 90, 300, UINT64_MAX };

	for (size_t count = 0; count <= ARRAY_SIZE(keys); count++) {
		struct floor_index index;

		assert_true(floor_index_build(&index, keys, count, sizeof(*keys)));
		for (u64 value = -2; value != 400; value++) {
			const u64 *last = NULL;

			for (size_t i = 0; i < count && keys[i] <= value; i++)
				last = &keys[i];
			assert_ptr_equal(floor_index_find(&index, value), last);
		}
		floor_index_deinit(&index);
	}
}

static void interner_numbers_keys_in_order_of_arrival(UNUSED void **state)
{
	struct interner interner = {};
	const char *first = interner_string(&interner, "");

	for (int pass = 0; pass < 2; pass++) {
		for (u32 key = 1; key < 1000; key++)
			assert_int_equal(interner_add(&interner, &key, sizeof(key)), key);
	}
	assert_ptr_equal(interner_string(&interner, ""), first);
	assert_int_equal(interner_find(&interner, "absent", 6), INTERNER_NONE);
	interner_deinit(&interner);
}

/* The examples of the DWARF standard. */
static void cursor_reads_leb128(UNUSED void **state)
{
	struct cursor cursor = cursor_over(BYTES("\xb9\x64\xff\x7e\x7e\x80"), false);

	assert_int_equal(cursor_uleb128(&cursor), 12857);
	assert_int_equal(cursor_sleb128(&cursor), -129);
	assert_int_equal(cursor_sleb128(&cursor), -2);
	assert_false(cursor.failed);
	cursor_uleb128(&cursor);
	assert_true(cursor.failed);
}

static void cursor_stays_failed(UNUSED void **state)
{
	struct cursor cursor = cursor_over(BYTES("\x01\x02\x03\x04\x05"), !HOST_BIG_ENDIAN);

	assert_int_equal(cursor_uint(&cursor, 3), 0x010203);
	assert_null(cursor_take_array(&cursor, BIT(61), 8));
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.failed);
}

static void buffer_formats_as_printf(UNUSED void **state)
{
	static const s64 values[] = { 0, 9, 10, -1, 123456789, INT64_MIN, INT64_MAX };
	CLEANUP(buffer_deinit) struct buffer text = {};
	char wanted[128];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		for (int width = -22; width <= 22; width += 11) {
			u64 bits = values[i];

			text.size = 0;
			buffer_signed(&text, values[i], width);
			buffer_hex(&text, bits, width);
			buffer_decimal_zeros(&text, bits, abs(width));
			snprintf(wanted, sizeof(wanted), "%*" PRId64 "%*" PRIx64 "%0*" PRIu64,
				 width, values[i], width, bits, abs(width), bits);
			assert_string_equal(buffer_terminate(&text), wanted);
		}
	}
}

static void decimals_of_every_length_are_printfs(UNUSED void **state)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	char wanted[64];

	for (u64 value = 0; value < 1000000000; value += 1 + value / 4096) {
		int width = (int)(value % 18);

		text.size = 0;
		buffer_decimal(&text, value, width);
		buffer_decimal_zeros(&text, value, width);
		snprintf(wanted, sizeof(wanted), "%*" PRIu64 "%0*" PRIu64, width, value, width,
			 value);
		assert_string_equal(buffer_terminate(&text), wanted);
	}
}

static void text_reads_untidy_lines(UNUSED void **state)
{
	struct text file = text_from_file(
			    BYTES("\xef\xbb\xbf\r\n 0xfF two words \r\n\n10000000000000000")),
		    line;
	size_t number = 0;
	u64 value;

	assert_true(text_next_line(&file, &line, &number));
	assert_int_equal(number, 2);
	assert_true(text_hex(&line, &value));
	assert_int_equal(value, 255);
	assert_true(text_equals(text_trim(line), "two words"));
	assert_true(text_next_line(&file, &line, &number));
	assert_false(text_hex(&line, &value));
	assert_false(text_next_line(&file, &line, &number));
}

static void only_padding_makes_ids_of_two_lengths_match(UNUSED void **state)
{
	const u8 bytes[BUILD_ID_MAX] = { 1, 2, 3 };
	struct build_id padded = build_id_from(bytes, 20), eight = build_id_from(bytes, 8);
	struct build_id four = build_id_from(bytes, 4), none = build_id_from(bytes + 3, 8);

	assert_true(build_id_matches(&padded, &eight));
	assert_false(build_id_matches(&four, &eight));
	assert_false(build_id_matches(&none, &none));
}

static void an_image_reads_only_what_is_asked_for(UNUSED void **state)
{
	const struct shrinkage *known = shrinkage_latest();
	CLEANUP(file_image_close) struct file_image image = {};
	const u64 size = 20 * MIB + 1, places[] = { 0, MIB - 2, 8 * MIB - 2, size - 4 };
	AUTO_CLOSE int fd = -1;

	assert_ok(file_create_scratch(getenv("TMPDIR"), &fd));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		assert_int_equal(pwrite(fd, "mark", 4, (off_t)places[i]), 4);
	assert_int_equal(pwrite(fd, "late", 4, 12 * MIB), 4);
	assert_ok(file_image_open(&image, fd, size, "the file"));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		assert_memory_equal(file_image_range(&image, places[i], 4).data, "mark", 4);
	assert_int_equal(file_image_range(&image, size - 4, 5).size, 0);
	assert_int_equal(file_image_up_to(&image, size - 4, UINT64_MAX).size, 4);
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_memory_equal(file_image_range(&image, places[2], 4).data, "mark", 4);
	assert_ok(shrinkage_check(&known));
	assert_memory_equal(file_image_whole(&image).data + 12 * MIB, "\0\0\0", 4);

	struct error *error = shrinkage_check(&known);

	assert_true(error && starts_with(error->message, "the file shrank"));
	error_destroy(error);
	assert_ok(shrinkage_check(&known));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_equals_an_array),
		cmocka_unit_test(a_floor_index_equals_a_scan),
		cmocka_unit_test(interner_numbers_keys_in_order_of_arrival),
		cmocka_unit_test(cursor_reads_leb128),
		cmocka_unit_test(cursor_stays_failed),
		cmocka_unit_test(buffer_formats_as_printf),
		cmocka_unit_test(decimals_of_every_length_are_printfs),
		cmocka_unit_test(text_reads_untidy_lines),
		cmocka_unit_test(only_padding_makes_ids_of_two_lengths_match),
		cmocka_unit_test(an_image_reads_only_what_is_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
