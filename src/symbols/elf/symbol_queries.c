#include "symbols/elf/symbol_queries.h"

const struct symbol *symbols_next_named(const struct symbol_table *table, const char *name,
					const struct symbol *previous)
{
	for (size_t i = previous ? previous - table->symbols.items + 1 : 0;
	     i < table->symbols.count; i++) {
		const struct symbol *symbol = &table->symbols.items[i];

		/* An exported symbol stands in both .symtab and .dynsym. */
		if (!strcmp(symbol->name, name) && (!previous || symbol->start != previous->start))
			return symbol;
	}
	return NULL;
}

/* The global symbols come last, and one of those is the better name of a local alias. */
static void list_files(struct table *names, struct elf_file *file)
{
	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);
	const char *current = "";
	struct elf_symbol symbol;

	for (size_t i = 1; table && elf_file_symbol(file, table, i, &symbol); i++) {
		struct table_slot *slot;

		if (symbol.type == STT_FILE)
			current = symbol.name;
		else if (symbol.binding != STB_LOCAL)
			table_remove(names, symbol.value);
		else if (*current && (slot = table_insert(names, symbol.value)))
			slot->pointer = (void *)current;
	}
}

const char *symbol_files_find(struct symbol_files *files, struct elf_file *file, u64 start)
{
	if (once_begin(&files->once)) {
		if (file && file->type != ET_REL)
			list_files(&files->names, file);
		once_end(&files->once);
	}
	return table_get(&files->names, start);
}

void symbol_files_deinit(struct symbol_files *files)
{
	table_deinit(&files->names);
}
