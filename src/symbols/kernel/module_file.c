#include "symbols/kernel/module_file.h"

#include "symbols/elf/elf_symbols.h"

#define AMBIGUOUS SIZE_MAX

static bool is_code(const struct elf_section *section)
{
	return (section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR);
}

struct error *module_file_init(struct module_file *file, struct object *object,
			       const struct kernel_files *files)
{
	struct elf_file *elf = files->symbols;

	file->elf = elf;
	file->code = files->code;
	TRY_ALLOC(file->addresses = calloc(elf->section_count, sizeof(*file->addresses)));
	TRY_ALLOC(file->dwarf = dwarf_create(object, elf));
	TRY_ALLOC(elf_add_symbols(elf, elf_file_section_of_type(elf, SHT_SYMTAB), &file->symbols));
	return NULL;
}

/* The functions by name. Static ones may share theirs, and then say nothing. */
struct function_index {
	struct interner names;
	VECTOR(size_t) symbols;
};

static void function_index_deinit(struct function_index *index)
{
	interner_deinit(&index->names);
	vector_deinit(&index->symbols);
}

static struct error *index_functions(const struct module_file *file, struct function_index *index)
{
	for (size_t i = 0; i < file->symbols.symbols.count; i++) {
		const struct symbol *symbol = &file->symbols.symbols.items[i];

		if (!is_code(&file->elf->sections[symbol->tag]))
			continue;

		u32 number = interner_add(&index->names, symbol->name, strlen(symbol->name));

		TRY_ALLOC(number != INTERNER_NONE);
		if (number < index->symbols.count)
			index->symbols.items[number] = AMBIGUOUS;
		else
			TRY_ALLOC(vector_push(&index->symbols, i));
	}
	return NULL;
}

struct error *module_file_place_as_listed(struct module_file *file, const struct kallsyms *table,
					  const char *name, bool *agrees)
{
	CLEANUP(function_index_deinit) struct function_index index = {};
	u32 owner = interner_find(&table->owner_names, name, strlen(name));
	u64 thumb_bit = file->elf->machine == EM_ARM;

	TRY(index_functions(file, &index));
	*agrees = true;
	vector_for_each(listed, &table->loaded) {
		if (listed->owner != owner || !kallsyms_is_code((char)listed->type))
			continue;

		const char *function = kallsyms_name(table, listed);
		u32 number = interner_find(&index.names, function, strlen(function));

		if (number >= index.symbols.count || index.symbols.items[number] == AMBIGUOUS)
			continue;

		const struct symbol *symbol =
			&file->symbols.symbols.items[index.symbols.items[number]];
		u64 *placed = &file->addresses[symbol->tag];
		u64 address = (listed->address & ~thumb_bit) - symbol->start;

		*agrees &= !*placed || *placed == address;
		*placed = address;
	}
	return NULL;
}

/* The file holds a placeholder for these, and the loader decides how large they are. */
static bool is_filled_by_loader(const struct elf_section *section)
{
	return strstr(section->name, "plt") || strcmp(section->name, ".stubs") == 0 ||
	       strcmp(section->name, ".text.ftrace_trampoline") == 0;
}

/* Code comes first, in the file's order. What runs only at load time goes elsewhere. */
void module_file_place_as_loaded(struct module_file *file, u64 start)
{
	u64 address = start;

	memset(file->addresses, 0, file->elf->section_count * sizeof(*file->addresses));
	for (size_t i = 0; i < file->elf->section_count; i++) {
		const struct elf_section *section = &file->elf->sections[i];

		if (!is_code(section) || starts_with(section->name, ".init"))
			continue;
		if (is_filled_by_loader(section))
			break;
		file->addresses[i] = align_up(address, MAX(section->alignment, 1));
		address = file->addresses[i] + section->size;
	}
}

struct error *module_file_finish(struct module_file *file)
{
	size_t kept = 0;

	vector_for_each(symbol, &file->symbols.symbols) {
		if (!file->addresses[symbol->tag])
			continue;
		symbol->start += file->addresses[symbol->tag];
		file->symbols.symbols.items[kept++] = *symbol;
	}
	file->symbols.symbols.count = kept;
	TRY_ALLOC(symbol_table_finish(&file->symbols, DEMANGLE_NOTHING));
	return NULL;
}

void module_file_deinit(struct module_file *file)
{
	for (size_t i = 0; file->contents && i < file->elf->section_count; i++)
		free(file->contents[i]);
	free(file->contents);
	if (file->dwarf)
		dwarf_destroy(file->dwarf);
	symbol_table_deinit(&file->symbols);
	free(file->addresses);
	*file = (struct module_file){};
}

size_t module_file_section_at(const struct module_file *file, u64 address)
{
	for (size_t i = 1; file->elf && i < file->elf->section_count; i++) {
		if (file->addresses[i] &&
		    address - file->addresses[i] < file->elf->sections[i].size)
			return i;
	}
	return 0;
}

u64 module_file_function_size(const struct module_file *file, u64 start)
{
	const struct symbol *symbol = symbol_table_find(&file->symbols, start);

	return symbol && symbol->start == start && !symbol->open_ended ? symbol->size : 0;
}

void module_file_find_source(const struct module_file *file, u64 address, source_frames *frames)
{
	size_t section = module_file_section_at(file, address);

	if (section)
		dwarf_find_source_in_section(file->dwarf, file->elf->sections[section].name,
					     address - file->addresses[section], frames);
}
