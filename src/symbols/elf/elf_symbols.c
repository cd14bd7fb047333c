#include "symbols/elf/elf_symbols.h"

/*
 * Their names lie all over the string table, so the cache misses of this many are made to overlap.
 */
#define SYMBOLS_AT_ONCE 64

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

/* False when memory runs out. */
static bool add_if_wanted(const struct elf_file *file, const struct elf_symbol *entry,
			  struct symbol_table *table)
{
	if (!is_wanted(file, entry))
		return true;

	struct symbol symbol = convert(file, entry);

	/* A label at the end of its section, such as etext, names nothing. */
	return !symbol.size || symbol_table_add(table, symbol);
}

bool elf_add_symbols(struct elf_file *file, const struct elf_section *section,
		     struct symbol_table *table)
{
	size_t count = elf_file_section_data(file, section).size /
		       (file->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	struct elf_symbol entries[SYMBOLS_AT_ONCE];

	if (!vector_reserve(&table->symbols, table->symbols.count + count))
		return false;
	for (size_t next = 1, got = SYMBOLS_AT_ONCE; got == SYMBOLS_AT_ONCE;) {
		for (got = 0; got < SYMBOLS_AT_ONCE && next < count &&
			      elf_file_symbol(file, section, next++, &entries[got]);
		     got++)
			prefetch_line(entries[got].name);
		for (size_t i = 0; i < got; i++) {
			if (!add_if_wanted(file, &entries[i], table))
				return false;
		}
	}
	return true;
}
