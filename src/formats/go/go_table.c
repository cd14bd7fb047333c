#include "formats/go/go_table.h"

#include "formats/go/go_module.h"

static enum go_format format_of(u32 magic)
{
	switch (magic) {
	case 0xfffffffb:
		return GO_FORMAT_1_2;
	case 0xfffffffa:
		return GO_FORMAT_1_16;
	case 0xfffffff0:
		return GO_FORMAT_1_18;
	case 0xfffffff1:
		return GO_FORMAT_1_20;
	default:
		return GO_FORMAT_NONE;
	}
}

static struct bytes rest_from(struct bytes bytes, u64 offset)
{
	struct cursor cursor = cursor_from(bytes, offset, false);

	return cursor_bytes(&cursor, cursor_left(&cursor));
}

static void read_parts(struct go_table *table, struct cursor *header)
{
	const struct elf_file *file = table->file;

	if (table->format == GO_FORMAT_1_2) {
		table->entries = cursor_bytes(header, cursor_left(header));
		table->records = table->names = table->whole;
		return;
	}
	elf_word(file, header); /* the number of files */
	if (table->format >= GO_FORMAT_1_18)
		table->text_base = elf_word(file, header); /* zero since Go 1.26 */
	table->names = rest_from(table->whole, elf_word(file, header));
	table->unit_files = rest_from(table->whole, elf_word(file, header));
	table->file_names = rest_from(table->whole, elf_word(file, header));
	table->programs = rest_from(table->whole, elf_word(file, header));
	table->entries = table->records = rest_from(table->whole, elf_word(file, header));
}

static struct go_table parse(struct elf_file *file, struct bytes data, u64 address)
{
	struct cursor header = cursor_over(data, file->swap);
	struct go_table table = { file, format_of(cursor_u32(&header)), address, .whole = data };
	u16 padding = cursor_u16(&header);

	table.instruction_size = cursor_u8(&header);

	u8 word_size = cursor_u8(&header);

	if (!table.format || padding || !table.instruction_size || word_size != elf_word_size(file))
		return (struct go_table){};
	table.field_size = table.format >= GO_FORMAT_1_18 ? sizeof(u32) : word_size;
	table.count = elf_word(file, &header);
	read_parts(&table, &header);
	/* The entries are pairs of address and record, and then the end of the last function. */
	if (header.failed || table.entries.size < table.field_size ||
	    table.count > (table.entries.size / table.field_size - 1) / 2)
		return (struct go_table){};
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

static struct go_table find_header(struct elf_file *file)
{
	const struct elf_section *section = file->go_table;

	if (section)
		return parse(file, elf_file_section_data(file, section), section->address);
	if (file->is_go)
		return search(file, elf_file_section(file, ".data.rel.ro"));
	return (struct go_table){};
}

struct go_table go_table_locate(struct elf_file *file)
{
	struct go_table table = find_header(file);

	if (!table.count || (table.format >= GO_FORMAT_1_18 && !go_module_find_bases(&table)))
		return (struct go_table){};
	return table;
}

static u64 field(const struct go_table *table, u64 index)
{
	struct cursor cursor =
		cursor_from(table->entries, index * table->field_size, table->file->swap);

	return cursor_uint(&cursor, table->field_size);
}

u64 go_table_start_of(const struct go_table *table, u64 index)
{
	return table->text_base + field(table, 2 * index);
}

bool go_table_function(const struct go_table *table, u64 index, struct go_function *function)
{
	if (index >= table->count)
		return false;
	function->start = go_table_start_of(table, index);
	function->end = go_table_start_of(table, index + 1);
	function->record =
		cursor_from(table->records, field(table, 2 * index + 1), table->file->swap);
	cursor_skip(&function->record, table->field_size); /* its address again */
	function->name = elf_string(table->names, cursor_u32(&function->record));
	return !function->record.failed && *function->name;
}

bool go_table_find(const struct go_table *table, u64 address, struct go_function *function)
{
	u64 low = 0, high = table->count;

	if (!high || address < go_table_start_of(table, low) ||
	    address >= go_table_start_of(table, high))
		return false;
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		if (go_table_start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return go_table_function(table, low, function);
}
