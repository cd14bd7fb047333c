#include "tools/inject/jit_elf.h"

#include <dwarf.h>

#include "base/local_id.h"

#define DWARF_VERSION 3
#define UNIT_ABBREVIATION 1
#define FUNCTION_ABBREVIATION 2
#define SEGMENT_COUNT 3
#define HASH_SIZE 16

enum section {
	NO_SECTION,
	TEXT,
	EH_FRAME,
	EH_FRAME_HDR,
	NOTE,
	SYMBOLS,
	NAMES,
	DEBUG_ABBREV,
	DEBUG_INFO,
	DEBUG_LINE,
	SECTION_NAMES,
	SECTION_COUNT,
};

struct builder {
	const struct jitdump *dump;
	const struct jit_code *code;
	enum arch arch;
	struct elf_writer *out;
	struct {
		u64 offset, size;
		u32 name;
	} sections[SECTION_COUNT];
	size_t id_offset;
};

static void put_bytes(struct builder *elf, const void *bytes, size_t size)
{
	buffer_append(&elf->out->out, bytes, size);
}

#define PUT_OCTETS(elf, ...) \
	put_bytes(elf, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

/* Signed, which also serves for the unsigned numbers that we write. */
static void put_leb128(struct builder *elf, s64 value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		PUT_OCTETS(elf, (value & 0x7f) | 0x80);
	PUT_OCTETS(elf, value & 0x7f);
}

static size_t position(const struct builder *elf)
{
	return elf->out->out.size;
}

/* A DWARF length is written as 0, and filled in when what it measures is complete. */
static size_t begin_length(struct builder *elf)
{
	elf_put_u32(elf->out, 0);
	return position(elf);
}

static void end_length(struct builder *elf, size_t begun)
{
	if (!elf->out->out.failed)
		store_uint((u8 *)elf->out->out.data + begun - sizeof(u32), position(elf) - begun,
			   sizeof(u32), elf->out->swap);
}

static void write_text(struct builder *elf)
{
	put_bytes(elf, elf->dump->image.data + elf->code->offset, elf->code->size);
}

static void write_eh_frame(struct builder *elf)
{
	put_bytes(elf, elf->code->eh_frame.data, elf->code->eh_frame.size);
}

static void write_eh_frame_hdr(struct builder *elf)
{
	if (elf->code->eh_frame.size)
		put_bytes(elf, elf->code->eh_frame_hdr.data, elf->code->eh_frame_hdr.size);
}

/* The ID is filled in when the rest of the file is complete. */
static void write_note(struct builder *elf)
{
	elf_put_build_id_note(elf->out, &(struct build_id){ .size = BUILD_ID_MAX });
	elf->id_offset = position(elf) - BUILD_ID_MAX;
}

static void write_symbols(struct builder *elf)
{
	const u32 name = 1; /* it follows the empty one */
	const struct elf_symbol function = { .value = JIT_ELF_TEXT_OFFSET,
					     .size = elf->code->size,
					     .section = TEXT,
					     .type = STT_FUNC,
					     .binding = STB_GLOBAL };

	elf_put_symbol(elf->out, 0, &(struct elf_symbol){});
	elf_put_symbol(elf->out, name, &function);
}

static void write_names(struct builder *elf)
{
	elf_put_string(elf->out, "");
	elf_put_string(elf->out, elf->code->name);
}

static void write_abbreviations(struct builder *elf)
{
	PUT_OCTETS(elf, UNIT_ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_yes);
	PUT_OCTETS(elf, DW_AT_stmt_list, DW_FORM_data4);
	PUT_OCTETS(elf, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr, 0, 0);
	PUT_OCTETS(elf, FUNCTION_ABBREVIATION, DW_TAG_subprogram, DW_CHILDREN_no);
	PUT_OCTETS(elf, DW_AT_name, DW_FORM_string);
	PUT_OCTETS(elf, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr, 0, 0);
	PUT_OCTETS(elf, 0);
}

static void put_text_range(struct builder *elf)
{
	elf_put_word(elf->out, JIT_ELF_TEXT_OFFSET);
	elf_put_word(elf->out, JIT_ELF_TEXT_OFFSET + elf->code->size);
}

static void write_unit(struct builder *elf)
{
	size_t unit = begin_length(elf);

	elf_put_u16(elf->out, DWARF_VERSION);
	elf_put_u32(elf->out, 0); /* where its abbreviations are */
	PUT_OCTETS(elf, elf_writer_word_size(elf->out), UNIT_ABBREVIATION);
	elf_put_u32(elf->out, 0); /* where its lines are */
	put_text_range(elf);
	PUT_OCTETS(elf, FUNCTION_ABBREVIATION);
	elf_put_string(elf->out, elf->code->name);
	put_text_range(elf);
	PUT_OCTETS(elf, 0);
	end_length(elf, unit);
}

/* The rows that DWARF can take: with a file, and in order. */
struct rows {
	struct jit_lines lines;
	struct jit_line row, previous;
	bool has_new_file;
};

static bool next_row(struct rows *rows)
{
	rows->previous = rows->row;
	while (jit_lines_next(&rows->lines, &rows->row)) {
		struct bytes file = rows->row.file, former = rows->previous.file;

		if (!file.size || rows->row.offset < rows->previous.offset)
			continue;
		rows->has_new_file =
			file.size != former.size || memcmp(file.data, former.data, file.size) != 0;
		return true;
	}
	return false;
}

static void write_line_header(struct builder *elf)
{
	elf_put_u16(elf->out, DWARF_VERSION);

	size_t header = begin_length(elf);

	/* Instruction size, is_stmt, line base and range; the standard opcodes' arities. */
	PUT_OCTETS(elf, 1, 1, 0, 1);
	PUT_OCTETS(elf, DW_LNS_set_isa + 1, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1);
	elf_put_string(elf->out, ""); /* no directories */
	for (struct rows rows = { .lines = jit_lines_open(elf->dump, elf->code) };
	     next_row(&rows);) {
		if (!rows.has_new_file)
			continue;
		put_bytes(elf, rows.row.file.data, rows.row.file.size);
		PUT_OCTETS(elf, '\0', 0, 0, 0); /* no directory, time or size */
	}
	elf_put_string(elf->out, "");
	end_length(elf, header);
}

static void put_line_operation(struct builder *elf, u8 opcode, s64 operand)
{
	PUT_OCTETS(elf, opcode);
	put_leb128(elf, operand);
}

static void write_lines(struct builder *elf)
{
	struct rows rows = { .lines = jit_lines_open(elf->dump, elf->code), .row.line = 1 };
	size_t table = begin_length(elf), file = 0;

	write_line_header(elf);
	PUT_OCTETS(elf, 0, 1 + elf_writer_word_size(elf->out), DW_LNE_set_address);
	elf_put_word(elf->out, JIT_ELF_TEXT_OFFSET);
	while (next_row(&rows)) {
		if (rows.has_new_file)
			put_line_operation(elf, DW_LNS_set_file, ++file);
		put_line_operation(elf, DW_LNS_advance_pc, rows.row.offset - rows.previous.offset);
		put_line_operation(elf, DW_LNS_advance_line,
				   (s64)rows.row.line - rows.previous.line);
		PUT_OCTETS(elf, DW_LNS_copy);
	}
	put_line_operation(elf, DW_LNS_advance_pc, elf->code->size - rows.previous.offset);
	PUT_OCTETS(elf, 0, 1, DW_LNE_end_sequence);
	end_length(elf, table);
}

static void write_section_names(struct builder *elf);

static const struct {
	const char *name;
	void (*write)(struct builder *elf);
	u32 type, flags, alignment;
} layout[SECTION_COUNT] = {
	[TEXT] = { ".text", write_text, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
		   JIT_ELF_TEXT_OFFSET },
	/* Their pointers are relative, and count on these very places. */
	[EH_FRAME] = { ".eh_frame", write_eh_frame, SHT_PROGBITS, SHF_ALLOC, 8 },
	[EH_FRAME_HDR] = { ".eh_frame_hdr", write_eh_frame_hdr, SHT_PROGBITS, SHF_ALLOC, 1 },
	[NOTE] = { ".note.gnu.build-id", write_note, SHT_NOTE, SHF_ALLOC, 4 },
	[SYMBOLS] = { ".symtab", write_symbols, SHT_SYMTAB, 0, 8 },
	[NAMES] = { ".strtab", write_names, SHT_STRTAB, 0, 1 },
	[DEBUG_ABBREV] = { ".debug_abbrev", write_abbreviations, SHT_PROGBITS, 0, 1 },
	[DEBUG_INFO] = { ".debug_info", write_unit, SHT_PROGBITS, 0, 1 },
	[DEBUG_LINE] = { ".debug_line", write_lines, SHT_PROGBITS, 0, 1 },
	[SECTION_NAMES] = { ".shstrtab", write_section_names, SHT_STRTAB, 0, 1 },
};

static void write_section_names(struct builder *elf)
{
	size_t start = position(elf);

	elf_put_string(elf->out, "");
	for (enum section section = TEXT; section < SECTION_COUNT; section++) {
		elf->sections[section].name = position(elf) - start;
		elf_put_string(elf->out, layout[section].name);
	}
}

/* A section without contents keeps its number, with an entry of zeros. */
static void write_section_header(struct builder *elf, enum section section)
{
	struct elf_section header = { .type = layout[section].type,
				      .flags = layout[section].flags,
				      .offset = elf->sections[section].offset,
				      .size = elf->sections[section].size,
				      .alignment = layout[section].alignment };

	if (header.flags & SHF_ALLOC)
		header.address = header.offset;
	if (section == SYMBOLS) {
		header.link = NAMES;
		header.info = 1; /* the first global symbol */
		header.entry_size = elf_writer_symbol_size(elf->out);
	}
	if (header.size)
		elf_put_section(elf->out, elf->sections[section].name, &header);
	else
		elf_put_section(elf->out, 0, &(struct elf_section){});
}

static void write_segment(struct builder *elf, u32 type, u32 flags, u64 offset, u64 size)
{
	elf_put_segment(elf->out, &(struct elf_segment){ .type = size ? type : PT_NULL,
							 .flags = flags,
							 .offset = offset,
							 .address = offset,
							 .physical_address = offset,
							 .file_size = size,
							 .memory_size = size,
							 .alignment = sizeof(u32) });
}

static void write_headers(struct builder *elf, u64 section_headers)
{
	elf_put_header(elf->out, &(struct elf_header){ .type = ET_DYN,
						       .machine = arch_elf_machine(elf->arch),
						       .segment_count = SEGMENT_COUNT,
						       .section_count = SECTION_COUNT,
						       .names_section = SECTION_NAMES,
						       .sections_offset = section_headers });
	write_segment(elf, PT_LOAD, PF_R | PF_X, 0,
		      elf->sections[NOTE].offset + elf->sections[NOTE].size);
	write_segment(elf, PT_NOTE, PF_R, elf->sections[NOTE].offset, elf->sections[NOTE].size);
	write_segment(elf, PT_GNU_EH_FRAME, PF_R, elf->sections[EH_FRAME_HDR].offset,
		      elf->sections[EH_FRAME_HDR].size);
}

struct error *jit_elf_compose(const struct jitdump *dump, const struct jit_code *code,
			      enum arch arch, struct elf_writer *image, struct build_id *id)
{
	struct builder elf = { .dump = dump, .code = code, .arch = arch, .out = image };

	image->is_64bit = arch_is_64bit(arch);
	image->swap = dump->swap;
	image->out.size = 0;
	elf_pad_to(image, JIT_ELF_TEXT_OFFSET);
	for (enum section section = TEXT; section < SECTION_COUNT; section++) {
		elf_pad_to(image, align_up(position(&elf), layout[section].alignment));
		elf.sections[section].offset = position(&elf);
		if (code->lines.size || !starts_with(layout[section].name, ".debug_"))
			layout[section].write(&elf);
		elf.sections[section].size = position(&elf) - elf.sections[section].offset;
	}

	size_t section_headers = align_up(position(&elf), sizeof(u64));

	elf_pad_to(image, section_headers);
	for (enum section section = NO_SECTION; section < SECTION_COUNT; section++)
		write_section_header(&elf, section);
	TRY(buffer_check(&image->out));

	/* The headers go over the zeros at the start. */
	size_t size = position(&elf);

	image->out.size = 0;
	write_headers(&elf, section_headers);
	image->out.size = size;

	*id = local_id_of_contents(buffer_bytes(&image->out));
	memset(id->bytes + HASH_SIZE, 0xff, BUILD_ID_MAX - HASH_SIZE); /* no longer a local ID */
	memcpy(image->out.data + elf.id_offset, id->bytes, BUILD_ID_MAX);
	return NULL;
}
