#include "formats/go/go_module.h"

#include "formats/go/go_frames.h"

/* The module data as an array of words. Releases have kept its beginning, up to the text. */
enum module_word {
	WORD_TABLE = 0,
	WORD_NAMES = 1,
	WORD_FIRST_FUNCTION = 20,
	WORD_END_OF_FUNCTIONS = 21,
	WORD_TEXT = 22,
	/* The base of the functions' data is here in Go 1.18, and has moved back since. */
	WORD_FIRST_DATA_BASE = 38,
	WORD_COUNT = 48,
};

/* A real program has a few pointers to its table; each one that we try costs a search. */
#define MOST_CANDIDATES 16

struct module_search {
	struct go_table *table;
	const struct elf_section *relocations; /* NULL if there are none */
	size_t candidates;
	u64 words[WORD_COUNT];
};

static bool next_relocation(const struct module_search *search, size_t *index,
			    struct elf_relocation *relocation)
{
	return search->relocations && elf_file_relocation(search->table->file, search->relocations,
							  (*index)++, relocation);
}

/* In a position-independent program, the linker may leave the words to relocations. */
static void read_words(struct module_search *search, u64 address)
{
	const struct elf_file *file = search->table->file;
	struct cursor cursor = cursor_over(elf_file_bytes_at(file, address), file->swap);
	struct elf_relocation relocation;

	for (size_t i = 0; i < WORD_COUNT; i++)
		search->words[i] = elf_word(file, &cursor);
	for (size_t next = 0; next_relocation(search, &next, &relocation);) {
		u64 index = (relocation.address - address) / elf_word_size(file);

		if (index < WORD_COUNT && !relocation.symbol)
			search->words[index] = relocation.addend;
	}
}

static bool is_module_at(struct module_search *search, u64 address)
{
	const struct go_table *table = search->table;

	if (++search->candidates > MOST_CANDIDATES)
		return false;
	read_words(search, address);
	return search->words[WORD_TABLE] == table->address &&
	       search->words[WORD_NAMES] ==
		       table->address + (table->names.data - table->whole.data);
}

static bool search_section(struct module_search *search, const char *name)
{
	struct elf_file *file = search->table->file;
	const struct elf_section *section = elf_file_section(file, name);
	struct cursor words = cursor_over(elf_file_section_data(file, section), file->swap);

	for (u64 offset = 0; cursor_left(&words); offset += elf_word_size(file)) {
		if (elf_word(file, &words) == search->table->address &&
		    is_module_at(search, section->address + offset))
			return true;
	}
	return false;
}

static bool search_relocations(struct module_search *search)
{
	struct elf_relocation relocation;

	for (size_t next = 0; next_relocation(search, &next, &relocation);) {
		if (relocation.addend == search->table->address &&
		    is_module_at(search, relocation.address))
			return true;
	}
	return false;
}

static void choose_data_base(struct go_table *table, const u64 words[WORD_COUNT])
{
	for (size_t i = WORD_FIRST_DATA_BASE; i < WORD_COUNT; i++) {
		table->data_base = words[i];
		if (go_inlined_calls_are_sound(table))
			return;
	}
	table->data_base = 0;
}

bool go_module_find_bases(struct go_table *table)
{
	struct module_search search = { table, elf_file_section(table->file, ".rela.dyn") };

	if (!search.relocations)
		search.relocations = elf_file_section(table->file, ".rela");
	if (!search_section(&search, ".go.module") && !search_section(&search, ".noptrdata") &&
	    !search_relocations(&search))
		return table->text_base;
	table->text_base = search.words[WORD_TEXT];
	choose_data_base(table, search.words);
	/* The end differs where a linker has put code of its own between parts of a huge text. */
	return search.words[WORD_FIRST_FUNCTION] == go_table_start_of(table, 0) &&
	       search.words[WORD_END_OF_FUNCTIONS] == go_table_start_of(table, table->count);
}
