#include "formats/pe/pe_file.h"

#define DOS_MAGIC 0x5a4d
#define PE_MAGIC 0x4550
#define PE_32BIT 0x10b
#define PE_64BIT 0x20b
#define OFFSET_OF_HEADER_OFFSET 0x3c
#define SECTION_HEADER_SIZE 40
#define PAGE_SIZE 4096

#define SECTION_EXECUTABLE 0x20000000u
#define SECTION_WRITABLE 0x80000000u

#define DEBUG_ENTRY_SIZE 28
#define DEBUG_CODEVIEW 2
#define CODEVIEW_MAGIC 0x53445352 /* "RSDS" */
#define GUID_SIZE 16

/* False if it is of no known kind. */
static bool read_optional_header(struct cursor cursor, struct pe_headers *headers)
{
	u16 magic = cursor_u16(&cursor);

	headers->is_64bit = magic == PE_64BIT;

	size_t word_size = headers->is_64bit ? sizeof(u64) : sizeof(u32);

	cursor_skip(&cursor, 30 - word_size); /* versions, sizes and where parts begin */
	headers->base = cursor_uint(&cursor, word_size);
	cursor_skip(&cursor, 44 + 4 * word_size); /* what the loader needs */

	u64 count = cursor_u32(&cursor);

	headers->directories =
		cursor_bytes(&cursor, MIN(count * sizeof(u64), cursor_left(&cursor)));
	return !cursor.failed && (magic == PE_32BIT || magic == PE_64BIT);
}

bool pe_read_headers(const struct file_image *file, struct pe_headers *headers)
{
	struct cursor start = pe_cursor(file_image_range(file, 0, sizeof(u16)), 0);

	if (cursor_u16(&start) != DOS_MAGIC)
		return false;

	struct bytes image = file_image_whole(file);
	struct cursor link = pe_cursor(image, OFFSET_OF_HEADER_OFFSET);
	struct cursor cursor = pe_cursor(image, cursor_u32(&link));

	if (cursor_u32(&cursor) != PE_MAGIC)
		return false;
	headers->machine = cursor_u16(&cursor);
	headers->section_count = cursor_u16(&cursor);
	cursor_u32(&cursor); /* time */

	u32 symbols_offset = cursor_u32(&cursor), symbol_count = cursor_u32(&cursor);
	u16 optional_size = cursor_u16(&cursor);
	struct cursor symbols =
		pe_cursor(symbols_offset ? image : (struct bytes){}, symbols_offset);

	cursor_u16(&cursor); /* flags */
	headers->symbols = cursor_bytes(&symbols, (u64)symbol_count * PE_SYMBOL_SIZE);
	headers->strings = cursor_bytes(&symbols, cursor_left(&symbols));
	if (!read_optional_header(cursor_split(&cursor, optional_size), headers))
		return false;
	headers->sections =
		cursor_bytes(&cursor, (u64)headers->section_count * SECTION_HEADER_SIZE);
	return !cursor.failed;
}

static u16 elf_machine_of(u16 machine)
{
	switch (machine) {
	case 0x14c:
		return EM_386;
	case 0x1c4:
		return EM_ARM;
	case 0x8664:
		return EM_X86_64;
	case 0xaa64:
		return EM_AARCH64;
	default:
		return EM_NONE;
	}
}

/* `name` has room for a short name and its NUL. A longer one is "/OFFSET" into the strings. */
static void add_section(struct elf_file *file, const struct pe_headers *headers,
			struct cursor header, char *name)
{
	struct elf_section *section = &file->sections[file->section_count++];

	memcpy(name, cursor_take(&header, PE_SHORT_NAME_SIZE), PE_SHORT_NAME_SIZE);
	section->name =
		*name == '/' ? elf_string(headers->strings, strtoul(name + 1, NULL, 10)) : name;

	u32 memory_size = cursor_u32(&header), address = cursor_u32(&header);
	u32 padded_size = cursor_u32(&header);

	section->offset = cursor_u32(&header);
	section->size = memory_size ? MIN(memory_size, padded_size) : padded_size;
	section->type = section->size ? SHT_PROGBITS : SHT_NOBITS;
	cursor_skip(&header, 3 * sizeof(u32)); /* on relocations and lines */
	if (starts_with(section->name, ".debug_"))
		return;

	u32 flags = cursor_u32(&header);

	section->address = headers->base + address;
	section->flags = SHF_ALLOC | (flags & SECTION_EXECUTABLE ? SHF_EXECINSTR : 0);
	if (section->size)
		file->segments[file->segment_count++] = (struct elf_segment){
			.type = PT_LOAD,
			.flags = PF_R | (flags & SECTION_EXECUTABLE ? PF_X : 0) |
				 (flags & SECTION_WRITABLE ? PF_W : 0),
			.offset = section->offset,
			.address = section->address,
			.file_size = section->size,
			.memory_size = section->size,
			.alignment = PAGE_SIZE,
		};
}

struct bytes pe_directory(const struct elf_file *file, const struct pe_headers *headers,
			  enum pe_directory directory)
{
	struct cursor entry = pe_cursor(headers->directories, directory * sizeof(u64));
	struct cursor table =
		pe_cursor(elf_file_bytes_at(file, headers->base + cursor_u32(&entry)), 0);

	return cursor_bytes(&table, cursor_u32(&entry));
}

/* The GUID of its debug information, with the first three fields big-endian, as perf records it. */
static struct build_id find_build_id(const struct elf_file *file, const struct pe_headers *headers)
{
	static const u8 order[GUID_SIZE] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	struct cursor entries = pe_cursor(pe_directory(file, headers, PE_DEBUG), 0);
	u8 id[GUID_SIZE] = {};

	while (cursor_left(&entries) >= DEBUG_ENTRY_SIZE) {
		cursor_skip(&entries, 3 * sizeof(u32)); /* flags, time and version */

		u32 type = cursor_u32(&entries);

		cursor_skip(&entries, 2 * sizeof(u32)); /* size and address */

		struct cursor record =
			pe_cursor(file_image_whole(&file->image), cursor_u32(&entries));
		bool is_codeview = type == DEBUG_CODEVIEW && cursor_u32(&record) == CODEVIEW_MAGIC;
		const u8 *guid = cursor_take(&record, GUID_SIZE);

		for (size_t i = 0; is_codeview && guid && i < GUID_SIZE; i++)
			id[i] = guid[order[i]];
	}
	return build_id_from(id, sizeof(id));
}

struct error *pe_read_tables(struct elf_file *file, const struct pe_headers *headers)
{
	const size_t name_size = PE_SHORT_NAME_SIZE + 1, count = (size_t)headers->section_count + 1;
	struct cursor sections = pe_cursor(headers->sections, 0);

	file->machine = elf_machine_of(headers->machine);
	if (!file->machine)
		return error_create(ERROR_UNSUPPORTED, "a PE file for an unknown machine");
	file->type = ET_DYN;
	file->is_64bit = headers->is_64bit;
	file->swap = HOST_BIG_ENDIAN;
	file->arch = arch_from_elf(file->machine, file->is_64bit);
	/* The names follow the sections, in one block. */
	TRY_ALLOC(file->sections = calloc(count, sizeof(*file->sections) + name_size));
	TRY_ALLOC(file->expansions = calloc(count, sizeof(*file->expansions)));
	TRY_ALLOC(file->segments = calloc(count, sizeof(*file->segments)));

	char *names = (char *)(file->sections + count);

	/* Both formats number their sections from one. */
	file->sections[file->section_count++].name = "";
	for (size_t i = 1; i < count; i++)
		add_section(file, headers, cursor_split(&sections, SECTION_HEADER_SIZE),
			    names + i * name_size);
	file->build_id = find_build_id(file, headers);
	return NULL;
}
