#include "symbols/elf/program_symbols.h"

#include "formats/elf/frame_index.h"
#include "formats/go/go_frames.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/plt.h"
#include "symbols/folded.h"
#include "symbols/pe_names.h"

static bool add_table(struct symbol_table *table, struct elf_file *file, u32 type)
{
	return !file || elf_add_symbols(file, elf_file_section_of_type(file, type), table);
}

/* MiniDebugInfo is a compressed ELF file with the functions that .dynsym lacks. */
static void open_mini_debug_info(struct program_symbols *symbols)
{
	struct bytes image = elf_file_named_data(symbols->binary, ".gnu_debugdata");
	struct error *error = NULL;

	if (image.size)
		error = elf_file_open_memory(image, ".gnu_debugdata", &symbols->mini_debug_info);
	if (error)
		log_loss(symbols->catalog->options.log, "%s: %s", symbols->binary->path,
			 error->message);
	error_destroy(error);
}

static bool add_pe_names(struct program_symbols *symbols)
{
	struct pe_headers headers;

	if (!symbols->binary || !pe_read_headers(&symbols->binary->image, &headers))
		return true;
	symbols->stripped = !headers.symbols.size;
	return pe_add_names(symbols->binary, &headers, &symbols->pe_names, &symbols->table);
}

static bool list_stub_sections(struct program_symbols *symbols)
{
	for (size_t i = 0; symbols->binary && i < symbols->binary->section_count; i++) {
		const struct elf_section *section = &symbols->binary->sections[i];

		if (elf_section_is_plt(section) && !vector_push(&symbols->stub_sections, section))
			return false;
	}
	return true;
}

void program_symbols_init(struct program_symbols *symbols, struct catalog *catalog,
			  struct elf_file *binary, struct elf_file *symtab_file)
{
	bool has_debug_file = symtab_file && symtab_file != binary;

	symbols->catalog = catalog;
	symbols->binary = binary;
	symbols->symtab_file = symtab_file;
	symbols->stripped = !symtab_file;
	if (binary) {
		symbols->go = go_table_locate(binary);
		if (!symtab_file)
			open_mini_debug_info(symbols);
	}
	if (!add_table(&symbols->table, symtab_file ? symtab_file : symbols->mini_debug_info,
		       SHT_SYMTAB) ||
	    (!has_debug_file && !add_table(&symbols->table, binary, SHT_DYNSYM)) ||
	    !add_pe_names(symbols) ||
	    !symbol_table_finish(&symbols->table, demangling_of(&catalog->options)) ||
	    !list_stub_sections(symbols))
		catalog_note_out_of_memory(catalog);
}

void program_symbols_deinit(struct program_symbols *symbols)
{
	frame_index_destroy(symbols->frames);
	symbol_table_deinit(&symbols->stubs);
	arena_deinit(&symbols->stub_names);
	vector_deinit(&symbols->stub_sections);
	symbol_table_deinit(&symbols->table);
	symbol_table_deinit(&symbols->by_section);
	arena_deinit(&symbols->pe_names);
	elf_file_close(symbols->mini_debug_info);
}

static const struct symbol_table *stubs_of(struct program_symbols *symbols)
{
	if (once_begin(&symbols->stubs_once)) {
		if (!plt_add_stubs(symbols->binary, &symbols->table, &symbols->stub_names,
				   &symbols->stubs) ||
		    !symbol_table_finish(&symbols->stubs,
					 demangling_of(&symbols->catalog->options)))
			catalog_note_out_of_memory(symbols->catalog);
		once_end(&symbols->stubs_once);
	}
	return &symbols->stubs;
}

static const struct elf_section *stub_section_at(const struct program_symbols *symbols, u64 address)
{
	vector_for_each(section, &symbols->stub_sections) {
		if (address - (*section)->address < (*section)->size)
			return *section;
	}
	return NULL;
}

/* What is not a stub in such a section serves lazy binding, and takes the section's name. */
static bool match_stub(struct program_symbols *symbols, u64 address, struct symbol_match *match)
{
	const struct elf_section *section = stub_section_at(symbols, address);

	if (section && !symbol_table_match(stubs_of(symbols), address, match))
		*match = (struct symbol_match){ .name = section->name,
						.offset = address - section->address,
						.size = section->size };
	return section;
}

/* Where the function at `start` ends, by its unwind entry or else by the next one's. */
static u64 end_by_frames(struct program_symbols *symbols, u64 start)
{
	struct fde fde;

	if (symbols->binary && once_begin(&symbols->frames_once)) {
		struct error *error =
			frame_index_create(symbols->binary, FRAME_SECTION_EH, &symbols->frames);

		if (error)
			catalog_note_out_of_memory(symbols->catalog);
		error_destroy(error);
		once_end(&symbols->frames_once);
	}
	if (!symbols->frames)
		return UINT64_MAX;
	if (frame_index_find(symbols->frames, start, &fde))
		return fde.end;
	return frame_index_next_start(symbols->frames, start);
}

static bool match_go_function(const struct go_table *table, u64 address, struct symbol_match *match)
{
	struct go_function function;

	if (!go_table_find(table, address, &function))
		return false;
	*match = (struct symbol_match){ .name = function.name,
					.offset = address - function.start,
					.size = function.end - function.start };
	return true;
}

void program_symbols_match(struct program_symbols *symbols, u64 address, struct symbol_match *match)
{
	if (match_stub(symbols, address, match))
		return;

	const struct symbol *symbol = symbol_table_match(&symbols->table, address, match);

	if ((!symbol || symbol->open_ended) && match_go_function(&symbols->go, address, match))
		return;
	if (symbol && symbol->open_ended)
		match->size =
			MIN(match->size, end_by_frames(symbols, symbol->start) - symbol->start);
	if (!symbol || match->offset >= match->size)
		*match = (struct symbol_match){ .reason = symbols->stripped ? UNKNOWN_STRIPPED :
									      UNKNOWN_NO_SYMBOL };
	else
		match->is_ambiguous = may_be_folded(&symbols->table, symbol);
}

/* All sections of a relocatable file start at zero, so the table moves them apart. */
static u64 place_in_section(u32 section, u64 offset)
{
	return (u64)section << 32 | MIN(offset, UINT32_MAX);
}

static bool index_by_section(struct program_symbols *symbols)
{
	struct symbol_table *table = &symbols->by_section;

	if (!add_table(table, symbols->symtab_file, SHT_SYMTAB))
		return false;
	vector_for_each(symbol, &table->symbols)
		symbol->start = place_in_section(symbol->tag, symbol->start);
	return symbol_table_finish(table, demangling_of(&symbols->catalog->options));
}

void program_symbols_match_in_section(struct program_symbols *symbols, u32 section, u64 offset,
				      struct symbol_match *match)
{
	if (once_begin(&symbols->by_section_once)) {
		if (!index_by_section(symbols))
			catalog_note_out_of_memory(symbols->catalog);
		once_end(&symbols->by_section_once);
	}
	symbol_table_match(&symbols->by_section, place_in_section(section, offset), match);
}

enum range_kind program_symbols_find_range(struct program_symbols *symbols, u64 address,
					   struct margins *margins)
{
	if (symbols->go.count)
		return RANGE_NONE;
	vector_for_each(section, &symbols->stub_sections)
		margins_cut_range(margins, address, (*section)->address, (*section)->size);
	if (stub_section_at(symbols, address)) {
		symbol_table_find_range(stubs_of(symbols), address, margins);
		return RANGE_UNIFORM;
	}

	const struct symbol *symbol = symbol_table_find_range(&symbols->table, address, margins);

	if (symbol && symbol->open_ended)
		margins_cut(margins, address, end_by_frames(symbols, symbol->start));
	return symbol && may_be_folded(&symbols->table, symbol) ? RANGE_MIXED : RANGE_UNIFORM;
}

void program_symbols_find_source(struct program_symbols *symbols, u64 address,
				 source_frames *frames)
{
	struct go_frames walk = go_frames_at(&symbols->go, address);

	for (struct go_frame go; go_frames_next(&walk, &go);) {
		struct source_frame frame = { .function = go.function,
					      .file = go.file,
					      .line = go.line };

		if (!vector_push(frames, frame))
			catalog_note_out_of_memory(symbols->catalog);
	}
}
