#include "formats/dwarf/sections.h"

#include <stdio.h>

#define NAME_SIZE sizeof(".debug_str_offsets.dwo")
#define LENGTH_IS_64BIT 0xffffffffu
/* Keeps sections off address zero, which marks discarded code, and apart from each other. */
#define SECTION_GAP 16

static const char *const names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = "info",	       [DEBUG_ABBREV] = "abbrev",
	[DEBUG_STR] = "str",	       [DEBUG_STR_OFFSETS] = "str_offsets",
	[DEBUG_LINE] = "line",	       [DEBUG_LINE_STR] = "line_str",
	[DEBUG_ADDR] = "addr",	       [DEBUG_RANGES] = "ranges",
	[DEBUG_RNGLISTS] = "rnglists", [DEBUG_ARANGES] = "aranges",
	[DEBUG_LOC] = "loc",	       [DEBUG_LOCLISTS] = "loclists",
};

enum operation {
	STORE,
	ADD,
	SUBTRACT
};

/* The relocations that compilers use for addresses and offsets in DWARF. */
static const struct relocation_kind {
	u16 machine, type;
	u8 size;
	enum operation operation;
} kinds[] = {
	{ EM_X86_64, R_X86_64_32, 4, STORE },
	{ EM_X86_64, R_X86_64_64, 8, STORE },
	{ EM_386, R_386_32, 4, STORE },
	{ EM_ARM, R_ARM_ABS32, 4, STORE },
	{ EM_AARCH64, R_AARCH64_ABS32, 4, STORE },
	{ EM_AARCH64, R_AARCH64_ABS64, 8, STORE },
	{ EM_S390, R_390_32, 4, STORE },
	{ EM_S390, R_390_64, 8, STORE },
	{ EM_PPC64, R_PPC64_ADDR32, 4, STORE },
	{ EM_PPC64, R_PPC64_ADDR64, 8, STORE },
	{ EM_LOONGARCH, R_LARCH_32, 4, STORE },
	{ EM_LOONGARCH, R_LARCH_64, 8, STORE },
	{ EM_RISCV, R_RISCV_32, 4, STORE },
	{ EM_RISCV, R_RISCV_64, 8, STORE },
	{ EM_RISCV, R_RISCV_ADD16, 2, ADD },
	{ EM_RISCV, R_RISCV_SUB16, 2, SUBTRACT },
	{ EM_RISCV, R_RISCV_ADD32, 4, ADD },
	{ EM_RISCV, R_RISCV_SUB32, 4, SUBTRACT },
	{ EM_RISCV, R_RISCV_ADD64, 8, ADD },
	{ EM_RISCV, R_RISCV_SUB64, 8, SUBTRACT },
};

static const struct relocation_kind *kind_of(u16 machine, u32 type)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].machine == machine && kinds[i].type == type)
			return &kinds[i];
	}
	return NULL;
}

static void relocate(const struct dwarf_sections *sections, const struct elf_section *table,
		     u8 *contents, size_t size)
{
	struct elf_file *elf = sections->elf;
	struct elf_relocation relocation;
	struct elf_symbol symbol;

	for (size_t i = 0; elf_file_relocation(elf, table, i, &relocation); i++) {
		const struct relocation_kind *kind = kind_of(elf->machine, relocation.type);
		struct cursor place = cursor_from((struct bytes){ contents, size },
						  relocation.address, elf->swap);
		u64 stored = kind ? cursor_uint(&place, kind->size) : 0;

		if (!kind || place.failed ||
		    !elf_file_symbol(elf, &elf->sections[table->link], relocation.symbol, &symbol))
			continue;

		u64 value = symbol.value + relocation.addend;

		if (symbol.section < elf->section_count)
			value += sections->addresses[symbol.section];
		if (kind->operation == SUBTRACT)
			value = stored - value;
		else if (kind->operation == ADD || table->type == SHT_REL)
			value += stored;
		store_uint(contents + relocation.address, value, kind->size, elf->swap);
	}
}

static const struct elf_section *relocations_of(const struct elf_file *elf,
						const struct elf_section *section)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct elf_section *table = &elf->sections[i];

		if ((table->type == SHT_RELA || table->type == SHT_REL) &&
		    table->info == (size_t)(section - elf->sections) &&
		    table->link < elf->section_count)
			return table;
	}
	return NULL;
}

static const char *name_of(const struct dwarf_sections *sections, enum dwarf_section id,
			   char name[NAME_SIZE])
{
	snprintf(name, NAME_SIZE, ".debug_%s%s", names[id], sections->is_split ? ".dwo" : "");
	return name;
}

static bool is_first_loss(struct dwarf_sections *sections, enum dwarf_section id)
{
	return !atomic_exchange(&sections->slots[id].has_told_of_loss, true);
}

void dwarf_note_damage(struct dwarf_sections *sections, enum dwarf_section section, u64 offset)
{
	const char *path = sections->elf->path;
	char name[NAME_SIZE];

	if (!is_first_loss(sections, section))
		return;
	name_of(sections, section, name);
	sections->listener->note_loss(
		sections->listener,
		elf_file_has_section(sections->elf, name) ?
			error_create(ERROR_CORRUPT, "%s: section %s is damaged at offset %#" PRIx64,
				     path, name, offset) :
			error_create(ERROR_CORRUPT, "%s: section %s is missing", path, name));
}

static struct bytes load(struct dwarf_sections *sections, enum dwarf_section id)
{
	char name[NAME_SIZE];
	const struct elf_section *section =
		elf_file_section(sections->elf, name_of(sections, id, name));
	struct error *loss = elf_file_check_section(sections->elf, section);

	if (loss) {
		sections->slots[id].has_told_of_loss = true;
		sections->listener->note_loss(sections->listener, loss);
	}

	struct bytes contents = elf_file_section_place(sections->elf, section);
	const struct elf_section *table = contents.size && sections->addresses ?
						  relocations_of(sections->elf, section) :
						  NULL;

	if (table || (id != DEBUG_INFO && id != DEBUG_LINE && id != DEBUG_STR))
		file_image_fill(&sections->elf->image, contents);
	if (!table)
		return contents;

	u8 *copy = sections->slots[id].relocated = malloc(contents.size);

	if (!copy) {
		dwarf_note_out_of_memory(sections);
		return (struct bytes){};
	}
	relocate(sections, table, memcpy(copy, contents.data, contents.size), contents.size);
	return (struct bytes){ copy, contents.size };
}

struct bytes dwarf_section(struct dwarf_sections *sections, enum dwarf_section section)
{
	if (once_begin(&sections->slots[section].once)) {
		sections->slots[section].contents = load(sections, section);
		once_end(&sections->slots[section].once);
	}
	return sections->slots[section].contents;
}

bool dwarf_read_uint(struct dwarf_sections *sections, enum dwarf_section section, u64 offset,
		     size_t size, u64 *value)
{
	struct cursor cursor = dwarf_cursor(sections, section, offset);

	*value = cursor_uint(&cursor, size);
	if (cursor.failed)
		dwarf_note_damage(sections, section, offset);
	return !cursor.failed;
}

void dwarf_section_replace(struct dwarf_sections *sections, enum dwarf_section section,
			   struct bytes contents)
{
	sections->slots[section].contents = contents;
	sections->slots[section].once.done = true;
}

bool dwarf_sections_lay_out(struct dwarf_sections *sections)
{
	const struct elf_file *elf = sections->elf;
	u64 next = SECTION_GAP;

	sections->addresses = calloc(elf->section_count + 1, sizeof(*sections->addresses));
	for (size_t i = 0; sections->addresses && i < elf->section_count; i++) {
		if (elf->sections[i].flags & SHF_ALLOC) {
			sections->addresses[i] = next;
			next = align_up(next + elf->sections[i].size + SECTION_GAP, SECTION_GAP);
		}
	}
	return sections->addresses;
}

void dwarf_sections_deinit(struct dwarf_sections *sections)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		free(sections->slots[i].relocated);
	free(sections->addresses);
}

struct cursor dwarf_pass_contribution(const struct dwarf_sections *sections, struct cursor *cursor,
				      u8 *offset_size)
{
	size_t longest = MIN(cursor_left(cursor), sizeof(u32) + sizeof(u64));

	file_image_fill(&sections->elf->image, (struct bytes){ cursor->at, longest });

	u64 length = cursor_u32(cursor);

	*offset_size = length == LENGTH_IS_64BIT ? sizeof(u64) : sizeof(u32);
	return cursor_split(cursor, length == LENGTH_IS_64BIT ? cursor_u64(cursor) : length);
}

struct cursor dwarf_take_contribution(const struct dwarf_sections *sections, struct cursor *cursor,
				      u8 *offset_size)
{
	struct cursor taken = dwarf_pass_contribution(sections, cursor, offset_size);

	file_image_fill(&sections->elf->image, (struct bytes){ taken.at, cursor_left(&taken) });
	return taken;
}

const char *dwarf_string(struct dwarf_sections *sections, enum dwarf_section section, u64 offset)
{
	const struct file_image *image = &sections->elf->image;
	struct bytes strings = dwarf_section(sections, section);

	if (offset >= strings.size) {
		dwarf_note_damage(sections, section, offset);
		return "";
	}
	if (!image->reader)
		return elf_string(strings, offset);

	struct bytes rest = { strings.data + offset, strings.size - offset };

	return file_image_fill_string(image, rest) ? (const char *)rest.data : "";
}
