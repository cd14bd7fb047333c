#include "formats/dwarf/lines.h"

#define ROW_COUNT_BITS 32
#define LAST_OPCODE UINT8_MAX

struct line_decoder {
	struct line_table *table;
	const struct unit *unit;
	struct encoding encoding;
	u8 instruction_size, line_range, first_special;
	s8 line_base;
	const u8 *operand_counts;

	struct line_row row;
	struct line_part part;
	size_t sequence_start;
	bool is_damaged, out_of_memory;
};

static void add_directory(struct line_decoder *decoder, const char *name)
{
	decoder->out_of_memory |= !vector_push(&decoder->table->directories, name);
}

static void add_file(struct line_decoder *decoder, const char *name, u64 directory,
		     const u8 *checksum)
{
	decoder->out_of_memory |= !vector_push(
		&decoder->table->files,
		(struct line_file){ .name = name, .directory = directory, .checksum = checksum });
}

static void read_old_file(struct line_decoder *decoder, const char *name, struct cursor *cursor)
{
	add_file(decoder, name, cursor_uleb128(cursor), NULL);
	cursor_uleb128(cursor); /* time */
	cursor_uleb128(cursor); /* size */
}

/* Before DWARF 5, directory 0 is implied and file 0 does not exist. */
static void read_old_names(struct line_decoder *decoder, struct cursor *header)
{
	const struct unit *unit = decoder->unit;

	add_directory(decoder, unit_string(unit, unit->root.fields[FIELD_DIRECTORY]));
	for (const char *name; *(name = cursor_string(header));)
		add_directory(decoder, name);
	add_file(decoder, NULL, 0, NULL);
	for (const char *name; *(name = cursor_string(header));)
		read_old_file(decoder, name, header);
}

/* Assemblers write zeros for a file that they have no checksum of, if other files have one. */
static const u8 *checksum_of(struct value value)
{
	static const u8 zeros[16];

	if (value.kind != VALUE_BLOCK || value.block_size != sizeof(zeros))
		return NULL;
	return memcmp(value.block, zeros, sizeof(zeros)) == 0 ? NULL : value.block;
}

static void read_names(struct line_decoder *decoder, struct cursor *header, bool of_files)
{
	u8 field_count = cursor_u8(header);
	const struct cursor formats = *header;

	for (size_t i = 0; i < 2 * (size_t)field_count; i++)
		cursor_uleb128(header);

	u64 count = cursor_uleb128(header);

	if (count > cursor_left(header))
		cursor_fail(header);
	for (; count && !header->failed; count--) {
		struct cursor format = formats;
		const char *name = NULL;
		const u8 *checksum = NULL;
		u64 directory = 0;

		for (size_t i = 0; i < field_count; i++) {
			u64 content = cursor_uleb128(&format);
			struct value value =
				value_read(header, cursor_uleb128(&format), decoder->encoding);

			if (content == DW_LNCT_path)
				name = unit_string(decoder->unit, value);
			else if (content == DW_LNCT_directory_index)
				directory = value.number;
			else if (content == DW_LNCT_MD5)
				checksum = checksum_of(value);
		}
		if (of_files)
			add_file(decoder, name, directory, checksum);
		else
			add_directory(decoder, name);
	}
}

/* Leaves `program` at the first opcode. */
static bool read_header(struct line_decoder *decoder, struct cursor *program)
{
	struct encoding *encoding = &decoder->encoding;

	encoding->version = cursor_u16(program);
	if (encoding->version >= 5)
		cursor_u16(program); /* the sizes of addresses and segments */

	struct cursor header = cursor_split(program, cursor_uint(program, encoding->offset_size));

	decoder->instruction_size = cursor_u8(&header);
	if (encoding->version >= 4)
		cursor_u8(&header); /* operations in an instruction */
	cursor_u8(&header);	    /* whether rows start as statements */
	decoder->line_base = (s8)cursor_u8(&header);
	decoder->line_range = cursor_u8(&header);
	decoder->first_special = cursor_u8(&header);
	decoder->operand_counts = cursor_take(&header, (u64)decoder->first_special - 1);
	if (header.failed || encoding->version < 2 || encoding->version > 5 || !decoder->line_range)
		return false;
	if (encoding->version < 5) {
		read_old_names(decoder, &header);
	} else {
		read_names(decoder, &header, false);
		read_names(decoder, &header, true);
	}
	decoder->is_damaged = header.failed;
	return true;
}

static bool continues(const struct line_decoder *decoder, const struct line_row *last)
{
	const struct line_table *table = decoder->table;

	return last->line == decoder->row.line && last->file == decoder->row.file &&
	       (!table->has_parts || !memcmp(&table->parts.items[last - table->rows.items],
					     &decoder->part, sizeof(decoder->part)));
}

static bool push_row(struct line_decoder *decoder)
{
	struct line_table *table = decoder->table;

	if (table->has_parts) {
		table->parts.count = table->rows.count;
		if (!vector_push(&table->parts, decoder->part))
			return false;
	}
	return vector_push(&table->rows, decoder->row);
}

/*
 * Of the rows at one address the last counts, as in other symbolizers. A row of line zero leaves
 * the one before it in place, for line_table_find_numbered().
 */
static void add_row(struct line_decoder *decoder)
{
	typeof(decoder->table->rows) *rows = &decoder->table->rows;
	struct line_row *last = rows->count > decoder->sequence_start ? vector_last(rows) : NULL;
	bool replaces = last && last->address == decoder->row.address && decoder->row.line;

	rows->count -= replaces;
	if (!last || replaces || !continues(decoder, last))
		decoder->out_of_memory |= !push_row(decoder);
	decoder->part.discriminator = 0;
}

static void start_sequence(struct line_decoder *decoder)
{
	decoder->sequence_start = decoder->table->rows.count;
	decoder->row = (struct line_row){ .file = 1, .line = 1 };
	decoder->part = (struct line_part){};
}

static void end_sequence(struct line_decoder *decoder)
{
	struct line_table *table = decoder->table;
	u64 first = decoder->sequence_start, count = table->rows.count - first;
	struct address_range range = { count ? table->rows.items[first].address : 0,
				       decoder->row.address, first << ROW_COUNT_BITS | count };

	if (count && range.start < range.end && table->rows.count <= UINT32_MAX &&
	    range.start >= decoder->unit->file->lowest_code_address)
		decoder->out_of_memory |= !vector_push(&table->sequences, range);
	else
		table->rows.count = first;
	start_sequence(decoder);
}

static void run_extended(struct line_decoder *decoder, struct cursor operation)
{
	u8 opcode = cursor_u8(&operation);

	decoder->is_damaged |= operation.failed;
	if (opcode == DW_LNE_end_sequence)
		end_sequence(decoder);
	else if (opcode == DW_LNE_set_address)
		decoder->row.address = cursor_uint(&operation, cursor_left(&operation));
	else if (opcode == DW_LNE_set_discriminator)
		decoder->part.discriminator = cursor_uleb128(&operation);
	else if (opcode == DW_LNE_define_file)
		read_old_file(decoder, cursor_string(&operation), &operation);
}

static u64 special_advance(const struct line_decoder *decoder, u8 opcode)
{
	return (u64)((opcode - decoder->first_special) / decoder->line_range) *
	       decoder->instruction_size;
}

static void run_standard(struct line_decoder *decoder, u8 opcode, struct cursor *program)
{
	struct line_row *row = &decoder->row;

	switch (opcode) {
	case 0:
		run_extended(decoder, cursor_split(program, cursor_uleb128(program)));
		break;
	case DW_LNS_copy:
		add_row(decoder);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb128(program) * decoder->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (u32)cursor_sleb128(program);
		break;
	case DW_LNS_set_file:
		row->file = cursor_uleb128(program);
		break;
	case DW_LNS_set_column:
		decoder->part.column = cursor_uleb128(program);
		break;
	case DW_LNS_const_add_pc:
		row->address += special_advance(decoder, LAST_OPCODE);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		break;
	default:
		for (u8 left = decoder->operand_counts[opcode - 1]; left; left--)
			cursor_uleb128(program);
	}
}

static void run(struct line_decoder *decoder, struct cursor *program)
{
	start_sequence(decoder);
	while (cursor_left(program)) {
		u8 opcode = cursor_u8(program);

		if (opcode < decoder->first_special) {
			run_standard(decoder, opcode, program);
			continue;
		}
		decoder->row.address += special_advance(decoder, opcode);
		decoder->row.line += decoder->line_base +
				     (opcode - decoder->first_special) % decoder->line_range;
		add_row(decoder);
	}
}

bool line_table_decode(struct line_table *table, const struct unit *unit)
{
	struct line_decoder decoder = { .table = table, .unit = unit, .encoding = unit->encoding };
	struct value offset = unit->root.fields[FIELD_LINES];

	if (offset.kind != VALUE_NUMBER)
		return true;

	struct cursor section = dwarf_cursor(&unit->file->sections, DEBUG_LINE, offset.number);
	struct cursor program = dwarf_take_contribution(&unit->file->sections, &section,
							&decoder.encoding.offset_size);

	if (!unit_file_afford(unit->file, cursor_left(&program)))
		return true;

	bool has_header = read_header(&decoder, &program);

	if (has_header)
		run(&decoder, &program);
	/* Rows that are left belong to a sequence without an end. */
	if (!has_header || decoder.is_damaged || program.failed ||
	    table->rows.count > decoder.sequence_start)
		dwarf_note_damage(&unit->file->sections, DEBUG_LINE, offset.number);
	return range_map_finish(&table->sequences) && !decoder.out_of_memory;
}

void line_table_deinit(struct line_table *table)
{
	vector_deinit(&table->directories);
	vector_deinit(&table->files);
	vector_deinit(&table->rows);
	vector_deinit(&table->parts);
	vector_deinit(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, u64 address)
{
	const struct address_range *sequence = range_map_find(&table->sequences, address);

	if (!sequence)
		return NULL;

	const struct line_row *rows = &table->rows.items[sequence->value >> ROW_COUNT_BITS];
	size_t below = count_at_most(rows, (u32)sequence->value, sizeof(*rows), address);

	return below ? &rows[below - 1] : NULL;
}

const struct line_row *line_table_find_numbered(const struct line_table *table, u64 address)
{
	const struct line_row *found = line_table_find(table, address), *row = found;

	if (!found || found->line)
		return found;

	size_t first = range_map_find(&table->sequences, address)->value >> ROW_COUNT_BITS;

	while (!row->line && row > &table->rows.items[first])
		row--;
	return row->line ? row : found;
}

static void append_part(struct buffer *path, size_t start, const char *part)
{
	if (!part)
		return;
	if (part[0] == '/')
		path->size = start;
	else if (path->size > start && path->data[path->size - 1] != '/')
		buffer_char(path, '/');
	buffer_string(path, part);
}

void line_table_path(const struct line_table *table, const struct line_file *file,
		     struct buffer *path)
{
	size_t start = path->size;

	if (file->directory < table->directories.count) {
		if (file->directory)
			append_part(path, start, table->directories.items[0]);
		append_part(path, start, table->directories.items[file->directory]);
	}
	append_part(path, start, file->name);
}
