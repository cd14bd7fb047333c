#include "store/damage.h"

#include "store/fingerprint.h"
#include "store/search.h"

/* Tools leave a blank or stray symbol here and there, but not this many. */
#define MOST_BLANK_SYMBOLS 8

static bool is_cut_short(const struct elf_file *file)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (section->type != SHT_NOBITS && section->type != SHT_NULL && section->size &&
		    !elf_file_stored_size(file, section))
			return true;
	}

	/* The section headers come last, so they are the first to go. */
	size_t place =
		file->is_64bit ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff);
	struct cursor header =
		cursor_over(file_image_range(&file->image, place, elf_word_size(file)), file->swap);

	return elf_word(file, &header) && !elf_file_section_of_type(file, SHT_STRTAB);
}

static bool has_damaged_symbols(struct elf_file *file)
{
	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);
	u64 stride = function_stride(file);
	size_t blank = 0, astray = 0, nameless = 0, functions = 0, sampled = 0;
	struct elf_symbol symbol;

	for (size_t i = 0; table && elf_file_symbol(file, table, i, &symbol); i++) {
		bool is_blank = symbol.section == SHN_UNDEF && symbol.type == STT_NOTYPE &&
				symbol.binding == STB_LOCAL;

		blank = is_blank ? blank + 1 : 0;
		if (blank > MOST_BLANK_SYMBOLS || (is_blank && i >= MAX(table->info, 1)))
			return true;
		astray += symbol.section >= file->section_count &&
			  symbol.section < ELF_SPECIAL_SECTION(0);
		if (symbol.type == STT_FUNC && symbol.section != SHN_UNDEF &&
		    functions++ % stride == 0) {
			sampled++;
			nameless += !*symbol.name;
		}
	}
	return astray > MOST_BLANK_SYMBOLS || nameless > MIN(sampled / 2, MOST_BLANK_SYMBOLS);
}

/* Each of these begins with a length, a number or a compression's header. */
static bool has_blank_dwarf(const struct elf_file *file)
{
	static const char *const names[] = { ".debug_info", ".debug_abbrev", ".debug_line" };
	static const u8 zeros[sizeof(u64)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct elf_section *section = elf_file_section(file, names[i]);

		if (elf_file_stored_size(file, section) < sizeof(zeros))
			continue;

		struct bytes start = file_image_range(&file->image, section->offset, sizeof(zeros));

		if (start.size && !memcmp(start.data, zeros, sizeof(zeros)))
			return true;
	}
	return false;
}

static const char *damage_to_symbols(struct elf_file *file)
{
	if (is_cut_short(file))
		return "it is cut short";
	return has_damaged_symbols(file) ? "its symbol table is damaged" : NULL;
}

const char *file_damage(struct elf_file *file)
{
	return damage_to_symbols(file) ?: (has_blank_dwarf(file) ? "its DWARF is damaged" : NULL);
}

const char *cached_damage(const struct candidate *candidate)
{
	if (candidate->provenance != PROVENANCE_CACHE && candidate->provenance != PROVENANCE_LABEL)
		return NULL;
	return damage_to_symbols(candidate->elf);
}
