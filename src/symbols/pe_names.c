#include "symbols/pe_names.h"

#include "formats/pe/pe_symbols.h"

struct adder {
	const struct elf_file *file;
	const struct pe_headers *headers;
	struct arena *arena;
	struct symbol_table *table;
	/* Names may overlap in the file, so their copies need a limit. */
	size_t bytes_left;
};

/* NULL if the address is not in code. */
static const struct elf_segment *code_at(const struct elf_file *file, u64 address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->flags & PF_X && address - segment->address < segment->memory_size)
			return segment;
	}
	return NULL;
}

static bool add(struct adder *adder, const struct pe_symbol *found)
{
	const struct elf_segment *code = code_at(adder->file, found->address);

	adder->bytes_left -= MIN(found->name.size, adder->bytes_left);
	if (!code || !found->name.size)
		return true;

	u64 end = MIN(code->address + code->memory_size,
		      pe_function_end(adder->file, adder->headers, found->address));
	struct symbol symbol = { .start = found->address,
				 .size = end - found->address,
				 .name = arena_copy(adder->arena, found->name.data,
						    found->name.size),
				 .type = found->is_function ? STT_FUNC : STT_NOTYPE,
				 .binding = found->is_global ? STB_GLOBAL : STB_LOCAL,
				 .open_ended = true };

	return symbol.name && symbol_table_add(adder->table, symbol);
}

static bool add_symbols(struct adder *adder, bool functions)
{
	struct pe_symbol symbol;

	for (u64 next = 0;
	     adder->bytes_left && pe_next_symbol(adder->file, adder->headers, &next, &symbol);) {
		if (symbol.is_function == functions && !add(adder, &symbol))
			return false;
	}
	return true;
}

/* If nothing tells where they end, exports would lend their names to the functions after them. */
static bool add_exports(struct adder *adder)
{
	struct pe_symbol symbol;

	if (!adder->file->is_64bit && !elf_file_has_section(adder->file, ".eh_frame"))
		return true;
	for (u64 next = 0;
	     adder->bytes_left && pe_next_export(adder->file, adder->headers, &next, &symbol);) {
		if (!add(adder, &symbol))
			return false;
	}
	return true;
}

bool pe_add_names(const struct elf_file *file, const struct pe_headers *headers,
		  struct arena *arena, struct symbol_table *table)
{
	struct adder adder = { file, headers, arena, table, 2 * file->image.size };

	/* Of several names at one address, the last one added answers. */
	return add_symbols(&adder, false) && add_exports(&adder) && add_symbols(&adder, true);
}
