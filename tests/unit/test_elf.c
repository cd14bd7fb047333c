#include "elf_image.h"

#include <zlib.h>

static const struct build_id id = { 8, { 1, 2, 3, 4, 5, 6, 7, 8 } };
static const struct elf_symbol work = { .value = 0x1234,
					.size = 16,
					.section = 1,
					.type = STT_FUNC,
					.binding = STB_WEAK,
					.visibility = STV_HIDDEN };

static void write_library(struct elf_writer *image)
{
	CLEANUP(elf_writer_deinit) struct elf_writer note = *image;
	CLEANUP(elf_writer_deinit) struct elf_writer symbols = *image;

	elf_put_build_id_note(&note, &id);
	elf_put_symbol(&symbols, 0, &(struct elf_symbol){});
	elf_put_symbol(&symbols, 1, &work);

	struct image_section sections[] = {
		{ { ".text", SHT_PROGBITS }, BYTES(0xaa, 0xbb) },
		{ { ".note", SHT_NOTE }, buffer_bytes(&note.out) },
		{ { ".symtab", SHT_SYMTAB, .link = 4 }, buffer_bytes(&symbols.out) },
		{ { ".strtab", SHT_STRTAB }, BYTES(0, 'w', 'o', 'r', 'k', 0) },
	};

	write_image(image, sections, ARRAY_SIZE(sections));
}

static void the_writer_agrees_with_the_c_library(UNUSED void **state)
{
	CLEANUP(elf_writer_deinit) struct elf_writer wide = { .is_64bit = true };
	CLEANUP(elf_writer_deinit) struct elf_writer narrow = {};
	const struct elf_segment segment = { PT_NOTE, PF_W, 1, 2, 3, 4, 5, 6 };
	const u8 info = ELF64_ST_INFO(STB_WEAK, STT_FUNC);
	const struct {
		Elf64_Phdr segment;
		Elf64_Sym symbol;
	} in_64bit = { { PT_NOTE, PF_W, 1, 2, 3, 4, 5, 6 },
		       { 9, info, STV_HIDDEN, 1, 0x1234, 16 } };
	const struct {
		Elf32_Phdr segment;
		Elf32_Sym symbol;
	} in_32bit = { { PT_NOTE, 1, 2, 3, 4, 5, PF_W, 6 },
		       { 9, 0x1234, 16, info, STV_HIDDEN, 1 } };

	elf_put_segment(&wide, &segment);
	elf_put_symbol(&wide, 9, &work);
	assert_int_equal(wide.out.size, sizeof(in_64bit));
	assert_memory_equal(wide.out.data, &in_64bit, sizeof(in_64bit));
	elf_put_segment(&narrow, &segment);
	elf_put_symbol(&narrow, 9, &work);
	assert_int_equal(narrow.out.size, sizeof(in_32bit));
	assert_memory_equal(narrow.out.data, &in_32bit, sizeof(in_32bit));
}

static void assert_library(struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);
	struct elf_symbol symbol;
	u64 address;

	assert_int_equal(file->machine, EM_S390);
	assert_true(build_id_matches(&file->build_id, &id));
	assert_true(elf_file_offset_to_address(file, text->offset + 1, &address));
	assert_int_equal(address, IMAGE_ADDRESS + text->offset + 1);
	assert_int_equal(*elf_file_bytes_at(file, address).data, 0xbb);
	assert_int_equal(elf_file_bytes_at(file, IMAGE_ADDRESS - 1).size, 0);
	assert_true(elf_file_symbol(file, table, 1, &symbol));
	assert_string_equal(symbol.name, "work");
	assert_true(symbol.value == work.value && symbol.size == work.size &&
		    symbol.section == work.section && symbol.binding == work.binding);
	assert_false(elf_file_symbol(file, table, 2, &symbol));
}

static void each_class_and_byte_order_reads_back(UNUSED void **state)
{
	for (int kind = 0; kind < 4; kind++) {
		CLEANUP(elf_writer_deinit)
		struct elf_writer image = { .is_64bit = kind & 1, .swap = kind & 2 };

		write_library(&image);

		CLEANUP(elf_file_cleanup)
		struct elf_file *file = open_image(buffer_bytes(&image.out));

		assert_true(file->is_64bit == image.is_64bit && file->swap == image.swap);
		assert_library(file);
	}
}

static void a_cut_file_is_refused_or_has_no_sections(UNUSED void **state)
{
	CLEANUP(elf_writer_deinit) struct elf_writer image = { .is_64bit = true };

	write_library(&image);
	for (size_t size = 0; size < image.out.size; size++) {
		CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;
		struct error *error = elf_file_open_memory(
			(struct bytes){ (u8 *)image.out.data, size }, "cut", &file);

		assert_int_equal(!error, size >= sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr));
		assert_true(error ? starts_with(error->message, "cut: ") : file->has_lost_sections);
		error_destroy(error);
	}
}

static void a_compressed_section_expands_or_says_why_not(UNUSED void **state)
{
	static const char text[] = "the contents";
	struct {
		Elf64_Chdr header;
		u8 stream[64];
	} good = { { .ch_type = ELFCOMPRESS_ZLIB, .ch_size = sizeof(text) } }, bad;
	uLongf size = sizeof(good.stream);

	assert_int_equal(compress(good.stream, &size, (const u8 *)text, sizeof(text)), Z_OK);
	bad = good;
	bad.stream[5] ^= 1;

	CLEANUP(elf_writer_deinit) struct elf_writer image = { .is_64bit = true };
	struct image_section sections[] = {
		{ { ".good", SHT_PROGBITS, .flags = SHF_COMPRESSED },
		  { (u8 *)&good, sizeof(good.header) + size } },
		{ { ".bad", SHT_PROGBITS, .flags = SHF_COMPRESSED },
		  { (u8 *)&bad, sizeof(bad.header) + size } },
	};

	write_image(&image, sections, ARRAY_SIZE(sections));

	CLEANUP(elf_file_cleanup) struct elf_file *file = open_image(buffer_bytes(&image.out));
	struct error *error = elf_file_check_section(file, elf_file_section(file, ".bad"));

	assert_string_equal((const char *)elf_file_named_data(file, ".good").data, text);
	assert_ok(elf_file_check_section(file, elf_file_section(file, ".good")));
	assert_int_equal(elf_file_named_data(file, ".bad").size, 0);
	assert_true(error && strstr(error->message, "section .bad") &&
		    strstr(error->message, "damaged"));
	error_destroy(error);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_writer_agrees_with_the_c_library),
		cmocka_unit_test(each_class_and_byte_order_reads_back),
		cmocka_unit_test(a_cut_file_is_refused_or_has_no_sections),
		cmocka_unit_test(a_compressed_section_expands_or_says_why_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
