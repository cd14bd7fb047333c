#include "symbols/elf/elf_symbols.h"

/* "$x", "$d.1" and their like mark where code and data alternate. */
static bool is_mapping_symbol(const struct elf_file *file, const char *name)
{
	if (file->machine == EM_RISCV)
		return starts_with(name, "$x") || starts_with(name, "$d") ||
		       starts_with(name, ".L");
	if (file->machine != EM_ARM && file->machine != EM_AARCH64)
		return false;
	return name[0] == '$' && name[1] && strchr("adtx", name[1]) && (!name[2] || name[2] == '.');
}

static bool is_wanted(const struct elf_file *file, const struct elf_symbol *symbol)
{
	if (symbol->section == SHN_UNDEF || symbol->section >= file->section_count)
		return false;

	const struct elf_section *home = &file->sections[symbol->section];

	if (!(home->flags & SHF_ALLOC) || !*symbol->name)
		return false;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC || symbol->type == STT_OBJECT)
		return true;
	return symbol->type == STT_NOTYPE && symbol->visibility != STV_HIDDEN &&
	       symbol->visibility != STV_INTERNAL && !is_mapping_symbol(file, symbol->name) &&
	       (strstr(home->name, "text") || strstr(home->name, "data"));
}

static struct symbol convert(const struct elf_file *file, const struct elf_symbol *entry)
{
	const struct elf_section *home = &file->sections[entry->section];
	struct symbol symbol = { .start = entry->value,
				 .size = entry->size,
				 .name = entry->name,
				 .tag = entry->section,
				 .type = entry->type,
				 .binding = entry->binding,
				 .open_ended = !entry->size,
				 .is_data = entry->type == STT_OBJECT ||
					    !(home->flags & SHF_EXECINSTR) };

	if (file->machine == EM_ARM && entry->type != STT_OBJECT && entry->type != STT_NOTYPE)
		symbol.start &= ~(u64)1; /* the Thumb bit */

	u64 into_section = symbol.start - (file->type == ET_REL ? 0 : home->address);

	if (symbol.open_ended && into_section < home->size)
		symbol.size = home->size - into_section;
	return symbol;
}

bool elf_add_symbols(struct elf_file *file, const struct elf_section *section,
		     struct symbol_table *table)
{
	size_t count = elf_file_section_data(file, section).size /
		       (file->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	struct elf_symbol entry;

	if (!vector_reserve(&table->symbols, table->symbols.count + count))
		return false;
	for (size_t i = 1; i < count && elf_file_symbol(file, section, i, &entry); i++) {
		if (!is_wanted(file, &entry))
			continue;

		struct symbol symbol = convert(file, &entry);

		/* A label at the end of its section, such as etext, names nothing. */
		if (symbol.size && !symbol_table_add(table, symbol))
			return false;
	}
	return true;
}
