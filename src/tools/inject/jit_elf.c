#include "tools/inject/jit_elf.h"

#include <dwarf.h>
#include <elf.h>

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
	struct composer *out;
	struct {
		u64 offset, size;
		u32 name;
	} sections[SECTION_COUNT];
	size_t id_offset;
};

static bool is_wide(const struct builder *elf)
{
	return arch_is_64bit(elf->arch);
}

static size_t word_size(const struct builder *elf)
{
	return is_wide(elf) ? sizeof(u64) : sizeof(u32);
}

static void put_word(struct builder *elf, u64 value)
{
	if (is_wide(elf))
		compose_u64(elf->out, value);
	else
		compose_u32(elf->out, value);
}

static void put_bytes(struct builder *elf, const void *bytes, size_t size)
{
	buffer_append(&elf->out->out, bytes, size);
}

#define PUT_OCTETS(elf, ...) \
	put_bytes(elf, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

static void put_string(struct builder *elf, const char *text)
{
	put_bytes(elf, text, strlen(text) + 1);
}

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

static void pad_to(struct builder *elf, size_t offset)
{
	buffer_repeat(&elf->out->out, 0, offset - position(elf));
}

/* A DWARF length is written as 0, and filled in when what it measures is complete. */
static size_t begin_length(struct builder *elf)
{
	compose_u32(elf->out, 0);
	return position(elf);
}

static void end_length(struct builder *elf, size_t begun)
{
	u32 length = position(elf) - begun, stored = load_u32(&length, elf->out->swap);

	if (!elf->out->out.failed)
		memcpy(elf->out->out.data + begun - sizeof(stored), &stored, sizeof(stored));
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

static void write_note(struct builder *elf)
{
	compose_u32(elf->out, sizeof(ELF_NOTE_GNU));
	compose_u32(elf->out, BUILD_ID_MAX);
	compose_u32(elf->out, NT_GNU_BUILD_ID);
	put_string(elf, ELF_NOTE_GNU);
	elf->id_offset = position(elf);
	pad_to(elf, elf->id_offset + BUILD_ID_MAX);
}

static size_t symbol_size(const struct builder *elf)
{
	return is_wide(elf) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static void put_text_range(struct builder *elf, u64 second)
{
	put_word(elf, JIT_ELF_TEXT_OFFSET);
	put_word(elf, second);
}

static void write_symbols(struct builder *elf)
{
	pad_to(elf, position(elf) + symbol_size(elf));
	compose_u32(elf->out, 1); /* its name follows the empty one */
	if (!is_wide(elf))
		put_text_range(elf, elf->code->size);
	PUT_OCTETS(elf, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), STV_DEFAULT);
	compose_u16(elf->out, TEXT);
	if (is_wide(elf))
		put_text_range(elf, elf->code->size);
}

static void write_names(struct builder *elf)
{
	put_string(elf, "");
	put_string(elf, elf->code->name);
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

static void write_unit(struct builder *elf)
{
	size_t unit = begin_length(elf);

	compose_u16(elf->out, DWARF_VERSION);
	compose_u32(elf->out, 0); /* where its abbreviations are */
	PUT_OCTETS(elf, word_size(elf), UNIT_ABBREVIATION);
	compose_u32(elf->out, 0); /* where its lines are */
	put_text_range(elf, JIT_ELF_TEXT_OFFSET + elf->code->size);
	PUT_OCTETS(elf, FUNCTION_ABBREVIATION);
	put_string(elf, elf->code->name);
	put_text_range(elf, JIT_ELF_TEXT_OFFSET + elf->code->size);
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
	compose_u16(elf->out, DWARF_VERSION);

	size_t header = begin_length(elf);

	/* Instruction size, is_stmt, line base and range; the standard opcodes' arities. */
	PUT_OCTETS(elf, 1, 1, 0, 1);
	PUT_OCTETS(elf, DW_LNS_set_isa + 1, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1);
	put_string(elf, ""); /* no directories */
	for (struct rows rows = { .lines = jit_lines_open(elf->dump, elf->code) };
	     next_row(&rows);) {
		if (!rows.has_new_file)
			continue;
		put_bytes(elf, rows.row.file.data, rows.row.file.size);
		PUT_OCTETS(elf, '\0', 0, 0, 0); /* no directory, time or size */
	}
	put_string(elf, "");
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
	PUT_OCTETS(elf, 0, 1 + word_size(elf), DW_LNE_set_address);
	put_word(elf, JIT_ELF_TEXT_OFFSET);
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

	put_string(elf, "");
	for (enum section section = TEXT; section < SECTION_COUNT; section++) {
		elf->sections[section].name = position(elf) - start;
		put_string(elf, layout[section].name);
	}
}

static void write_section_header(struct builder *elf, enum section section)
{
	u64 offset = elf->sections[section].offset, size = elf->sections[section].size;
	bool is_symbols = section == SYMBOLS;

	compose_u32(elf->out, size ? elf->sections[section].name : 0);
	compose_u32(elf->out, size ? layout[section].type : SHT_NULL);
	put_word(elf, size ? layout[section].flags : 0);
	put_word(elf, size && layout[section].flags & SHF_ALLOC ? offset : 0);
	put_word(elf, size ? offset : 0);
	put_word(elf, size);
	compose_u32(elf->out, is_symbols ? NAMES : 0);
	compose_u32(elf->out, is_symbols); /* the first global symbol */
	put_word(elf, size ? layout[section].alignment : 0);
	put_word(elf, is_symbols ? symbol_size(elf) : 0);
}

static void write_segment(struct builder *elf, u32 type, u32 flags, u64 offset, u64 size)
{
	compose_u32(elf->out, size ? type : PT_NULL);
	if (is_wide(elf))
		compose_u32(elf->out, flags);
	put_word(elf, offset);
	put_word(elf, offset); /* its address, virtual and physical */
	put_word(elf, offset);
	put_word(elf, size); /* in the file, and in memory */
	put_word(elf, size);
	if (!is_wide(elf))
		compose_u32(elf->out, flags);
	put_word(elf, sizeof(u32)); /* its alignment */
}

static void write_headers(struct builder *elf, u64 section_headers)
{
	size_t size = is_wide(elf) ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

	put_bytes(elf, ELFMAG, SELFMAG);
	PUT_OCTETS(elf, is_wide(elf) ? ELFCLASS64 : ELFCLASS32,
		   elf->out->swap != HOST_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT);
	pad_to(elf, EI_NIDENT);
	compose_u16(elf->out, ET_DYN);
	compose_u16(elf->out, arch_elf_machine(elf->arch));
	compose_u32(elf->out, EV_CURRENT);
	put_word(elf, 0); /* no entry point */
	put_word(elf, size);
	put_word(elf, section_headers);
	compose_u32(elf->out, 0); /* no flags */
	compose_u16(elf->out, size);
	compose_u16(elf->out, is_wide(elf) ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	compose_u16(elf->out, SEGMENT_COUNT);
	compose_u16(elf->out, is_wide(elf) ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	compose_u16(elf->out, SECTION_COUNT);
	compose_u16(elf->out, SECTION_NAMES);

	write_segment(elf, PT_LOAD, PF_R | PF_X, 0,
		      elf->sections[NOTE].offset + elf->sections[NOTE].size);
	write_segment(elf, PT_NOTE, PF_R, elf->sections[NOTE].offset, elf->sections[NOTE].size);
	write_segment(elf, PT_GNU_EH_FRAME, PF_R, elf->sections[EH_FRAME_HDR].offset,
		      elf->sections[EH_FRAME_HDR].size);
}

struct error *jit_elf_compose(const struct jitdump *dump, const struct jit_code *code,
			      enum arch arch, struct composer *image, struct build_id *id)
{
	struct builder elf = { .dump = dump, .code = code, .arch = arch, .out = image };

	image->swap = dump->swap;
	image->out.size = 0;
	pad_to(&elf, JIT_ELF_TEXT_OFFSET);
	for (enum section section = TEXT; section < SECTION_COUNT; section++) {
		pad_to(&elf, align_up(position(&elf), layout[section].alignment));
		elf.sections[section].offset = position(&elf);
		if (code->lines.size || !starts_with(layout[section].name, ".debug_"))
			layout[section].write(&elf);
		elf.sections[section].size = position(&elf) - elf.sections[section].offset;
	}

	size_t section_headers = align_up(position(&elf), sizeof(u64));

	pad_to(&elf, section_headers);
	for (enum section section = NO_SECTION; section < SECTION_COUNT; section++)
		write_section_header(&elf, section);
	TRY(composer_check(image));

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
