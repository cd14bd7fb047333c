/*
 * One unit of DWARF 4, little-endian with 32-bit addresses, assembled here for this source:
 *
 *	namespace n { inline void g() {} }
 *	void f() { g(); g(); }		at 0x10 to 0x50; the first call is inlined at 0x20 to 0x28
 */
#include "elf_image.h"

#include "formats/dwarf/call_sites.h"
#include "formats/dwarf/nesting.h"
#include "formats/dwarf/scopes.h"
#include "formats/dwarf/unit_index.h"

#define U32(low) low, 0, 0, 0

enum {
	UNIT = 1,
	NAMESPACE,
	INLINE_FUNCTION,
	FUNCTION,
	INLINED_CALL,
	CALL
};

/* Offsets in `info`. */
enum {
	NAMESPACE_ENTRY = 21,
	G_ENTRY = 24,
	F_ENTRY = 28,
	CALL_ENTRY = 44
};

/* clang-format off */
static const u8 abbreviations[] = {
	UNIT, DW_TAG_compile_unit, 1,
		DW_AT_stmt_list, DW_FORM_sec_offset, DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_data1, 0, 0,
	NAMESPACE, DW_TAG_namespace, 1, DW_AT_name, DW_FORM_string, 0, 0,
	INLINE_FUNCTION, DW_TAG_subprogram, 0, DW_AT_name, DW_FORM_string, 0, 0,
	FUNCTION, DW_TAG_subprogram, 1,
		DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_data1, 0, 0,
	INLINED_CALL, DW_TAG_inlined_subroutine, 0,
		DW_AT_abstract_origin, DW_FORM_ref1, DW_AT_low_pc, DW_FORM_addr,
		DW_AT_high_pc, DW_FORM_data1, DW_AT_call_line, DW_FORM_data1, 0, 0,
	CALL, DW_TAG_call_site, 0,
		DW_AT_call_return_pc, DW_FORM_addr, DW_AT_call_origin, DW_FORM_ref1, 0, 0,
	0,
};

static const u8 info[] = {
	U32(48), 4, 0, U32(0), 4,
	UNIT, U32(0), U32(0x10), 0x40,
		NAMESPACE, 'n', 0,
			INLINE_FUNCTION, 'g', 0,
			0,
		FUNCTION, 'f', 0, U32(0x10), 0x40,
			INLINED_CALL, G_ENTRY, U32(0x20), 8, 2,
			CALL, U32(0x30), G_ENTRY,
			0,
		0,
};

static const u8 lines[] = {
	U32(53), 4, 0, U32(25),
	1, 1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1,
	'd', 0, 0,
	'a', 'b', 0, 1, 0, 0, 0,
	0, 5, DW_LNE_set_address, U32(0x10), DW_LNS_advance_line, 1, DW_LNS_copy,
	DW_LNS_advance_pc, 0x10, DW_LNS_advance_line, 0x7f, DW_LNS_copy,
	DW_LNS_advance_pc, 0x30, DW_LNS_negate_stmt, DW_LNS_negate_stmt, 0, 1, DW_LNE_end_sequence,
};
/* clang-format on */

struct reader {
	struct dwarf_listener listener;
	struct buffer losses;
	struct unit_file file;
	struct unit_index index;
	struct unit *unit;
	struct line_table lines;
	struct scope_tree scopes;
};

static void note_loss(struct dwarf_listener *listener, struct error *loss)
{
	buffer_string(&container_of(listener, struct reader, listener)->losses, loss->message);
	error_destroy(loss);
}

static void reader_init(struct reader *reader, struct bytes own_info, struct bytes own_lines)
{
	CLEANUP(elf_writer_deinit) struct elf_writer image = { .swap = HOST_BIG_ENDIAN };
	struct image_section sections[] = {
		{ { ".debug_abbrev", SHT_PROGBITS }, { abbreviations, sizeof(abbreviations) } },
		{ { ".debug_info", SHT_PROGBITS }, own_info },
		{ { ".debug_line", SHT_PROGBITS }, own_lines },
	};

	write_image(&image, sections, ARRAY_SIZE(sections));
	reader->listener.note_loss = note_loss;
	reader->file.sections.elf = open_image(buffer_bytes(&image.out));
	reader->file.sections.listener = &reader->listener;
	reader->unit = unit_index_find(&reader->index, &reader->file, 0x10);
	assert_non_null(reader->unit);
	assert_true(line_table_decode(&reader->lines, reader->unit) &&
		    scope_tree_decode(&reader->scopes, reader->unit));
}

static void reader_deinit(struct reader *reader)
{
	scope_tree_deinit(&reader->scopes);
	line_table_deinit(&reader->lines);
	unit_index_deinit(&reader->index);
	unit_file_deinit(&reader->file);
	elf_file_close(reader->file.sections.elf);
	buffer_deinit(&reader->losses);
}

#define WHOLE(array) ((struct bytes){ array, sizeof(array) })

static const char *function_at(const struct reader *reader, u64 address)
{
	const struct scope *scope = scope_tree_find(&reader->scopes, address);

	return scope ? declaration_read_name(reader->unit, scope->entry).name : "";
}

static void addresses_have_their_lines(UNUSED void **state)
{
	CLEANUP(reader_deinit) struct reader reader = {};
	CLEANUP(buffer_deinit) struct buffer path = {};

	reader_init(&reader, WHOLE(info), WHOLE(lines));
	assert_null(unit_index_find(&reader.index, &reader.file, 0x50));
	assert_null(line_table_find(&reader.lines, 0xf));
	assert_int_equal(line_table_find(&reader.lines, 0x1f)->line, 2);
	assert_int_equal(line_table_find(&reader.lines, 0x20)->line, 1);
	assert_null(line_table_find(&reader.lines, 0x50));
	line_table_path(&reader.lines, &reader.lines.files.items[1], &path);
	assert_string_equal(buffer_terminate(&path), "d/ab");
	assert_int_equal(reader.losses.size, 0);
}

static void addresses_have_their_scopes(UNUSED void **state)
{
	CLEANUP(reader_deinit) struct reader reader = {};

	reader_init(&reader, WHOLE(info), WHOLE(lines));

	const struct scope *inlined = scope_tree_find(&reader.scopes, 0x27);

	assert_string_equal(function_at(&reader, 0x1f), "f");
	assert_string_equal(function_at(&reader, 0x27), "g");
	assert_string_equal(function_at(&reader, 0x28), "f");
	assert_string_equal(function_at(&reader, 0x50), "");
	assert_int_equal(inlined->call_line, 2);
	assert_int_equal(scope_parent(&reader.scopes, inlined)->entry, F_ENTRY);
}

static void a_callee_is_found_with_its_namespace(UNUSED void **state)
{
	CLEANUP(reader_deinit) struct reader reader = {};
	struct declaration callee;

	reader_init(&reader, WHOLE(info), WHOLE(lines));
	assert_false(call_site_find(reader.unit, F_ENTRY, 0x2f, &callee));
	assert_true(call_site_find(reader.unit, F_ENTRY, 0x30, &callee));
	assert_string_equal(callee.name, "g");
	assert_int_equal(nesting_parent(callee.home, callee.home_entry), NAMESPACE_ENTRY);
	assert_int_equal(nesting_parent(reader.unit, NAMESPACE_ENTRY), 0);
	assert_int_equal(nesting_parent(reader.unit, F_ENTRY), 0);
}

static void damage_is_reported_and_spares_what_came_before(UNUSED void **state)
{
	CLEANUP(reader_deinit) struct reader reader = {};
	u8 damaged[sizeof(info)];

	memcpy(damaged, info, sizeof(info));
	damaged[CALL_ENTRY] = 99;
	reader_init(&reader, WHOLE(damaged), WHOLE(lines));
	assert_string_equal(function_at(&reader, 0x20), "g");
	assert_string_equal(buffer_terminate(&reader.losses),
			    "image: section .debug_info is damaged at offset 0x2c");
}

static void a_cut_line_table_is_reported(UNUSED void **state)
{
	for (size_t size = 1; size < sizeof(lines); size++) {
		CLEANUP(reader_deinit) struct reader reader = {};

		reader_init(&reader, WHOLE(info), (struct bytes){ lines, size });
		assert_string_equal(buffer_terminate(&reader.losses),
				    "image: section .debug_line is damaged at offset 0");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_have_their_lines),
		cmocka_unit_test(addresses_have_their_scopes),
		cmocka_unit_test(a_callee_is_found_with_its_namespace),
		cmocka_unit_test(damage_is_reported_and_spares_what_came_before),
		cmocka_unit_test(a_cut_line_table_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
