#include "symbols/elf/go_table.h"

#define MAGIC_GO_1_2 0xfffffffbu
#define MAGIC_GO_1_16 0xfffffffau
#define MAGIC_GO_1_18 0xfffffff0u
#define MAGIC_GO_1_20 0xfffffff1u
/* Between the offsets of the names and of the functions: those of units, files and line tables. */
#define UNUSED_OFFSETS 3

static struct bytes rest_from(struct bytes bytes, u64 offset)
{
	struct cursor cursor = cursor_from(bytes, offset, false);

	return cursor_bytes(&cursor, cursor_left(&cursor));
}

/* In a position-independent program, the linker may leave the word to a relocation. */
static u64 find_text_start(struct elf_file *file, u64 word_address)
{
	const struct elf_section *table = elf_file_section(file, ".rela.dyn");
	const struct elf_section *text = elf_file_section(file, ".text");
	struct elf_relocation relocation;

	for (size_t i = 0; table && elf_file_relocation(file, table, i, &relocation); i++) {
		if (relocation.address == word_address)
			return relocation.addend;
	}
	return text ? text->address : 0;
}

static struct go_table parse(struct elf_file *file, struct bytes data, u64 address)
{
	struct cursor cursor = cursor_over(data, file->swap);
	u32 magic = cursor_u32(&cursor);
	u16 padding = cursor_u16(&cursor);
	u8 instruction_size = cursor_u8(&cursor), word_size = cursor_u8(&cursor);
	bool relative = magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20;
	struct go_table table = { .swap = file->swap,
				  .field_size = relative ? sizeof(u32) : word_size };

	if ((!relative && magic != MAGIC_GO_1_2 && magic != MAGIC_GO_1_16) || padding ||
	    !instruction_size || word_size != (file->is_64bit ? sizeof(u64) : sizeof(u32)))
		return (struct go_table){};
	table.count = elf_word(file, &cursor);
	if (magic == MAGIC_GO_1_2) {
		table.entries = cursor_bytes(&cursor, cursor_left(&cursor));
		table.functions = table.names = data;
	} else {
		elf_word(file, &cursor); /* number of files */
		address += cursor.at - data.data;
		if (relative)
			table.text_start = elf_word(file, &cursor);
		table.names = rest_from(data, elf_word(file, &cursor));
		cursor_skip(&cursor, UNUSED_OFFSETS * word_size);
		table.entries = table.functions = rest_from(data, elf_word(file, &cursor));
	}
	/* Pairs of address and function, then the end of the last function. */
	if (cursor.failed || !table.count || table.entries.size < table.field_size ||
	    table.count > (table.entries.size / table.field_size - 1) / 2)
		return (struct go_table){};
	if (relative && !table.text_start)
		table.text_start = find_text_start(file, address);
	return table;
}

/* An external linker merges the table into a larger section. */
static struct go_table search(struct elf_file *file, const struct elf_section *section)
{
	struct bytes data = elf_file_section_data(file, section);
	struct go_table table = {};

	for (size_t at = 0; at < data.size && !table.count; at += sizeof(u32))
		table = parse(file, rest_from(data, at), section->address + at);
	return table;
}

struct go_table go_table_locate(struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".gopclntab");

	if (!section)
		section = elf_file_section(file, ".data.rel.ro.gopclntab");
	if (section)
		return parse(file, elf_file_section_data(file, section), section->address);
	if (elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".note.go.buildid"))
		return search(file, elf_file_section(file, ".data.rel.ro"));
	return (struct go_table){};
}

static u64 field(const struct go_table *table, u64 index)
{
	struct cursor cursor = cursor_from(table->entries, index * table->field_size, table->swap);

	return cursor_uint(&cursor, table->field_size);
}

static u64 start_of(const struct go_table *table, u64 function)
{
	return table->text_start + field(table, 2 * function);
}

bool go_table_match(const struct go_table *table, u64 address, struct symbol_match *match)
{
	u64 low = 0, high = table->count;

	if (!high || address < start_of(table, low) || address >= start_of(table, high))
		return false;
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}

	struct cursor function =
		cursor_from(table->functions, field(table, 2 * low + 1), table->swap);

	cursor_skip(&function, table->field_size); /* its address again */

	const char *name = elf_string(table->names, cursor_u32(&function));

	if (function.failed || !*name)
		return false;
	*match = (struct symbol_match){ .name = name,
					.offset = address - start_of(table, low),
					.size = start_of(table, high) - start_of(table, low) };
	return true;
}
