#include "symbols/elf/plt.h"

#include "base/sort.h"

/* A slot that the dynamic linker fills with a function's address. */
struct slot {
	u64 address;
	const char *name; /* NULL for an indirect function that no symbol names */
	bool indirect;
};

struct plt_reader {
	struct elf_file *file;
	const struct plt_format *format;
	const struct symbol_table *symbols;
	struct arena *arena;
	VECTOR(struct slot) slots;
	/* Sections may overlap, so the bytes that are scanned have a limit: the file's size. */
	u64 allowance;
};

static bool spend(struct plt_reader *reader, const struct elf_section *section)
{
	if (section->size > reader->allowance || (section->flags & SHF_COMPRESSED))
		return false;
	reader->allowance -= section->size;
	return true;
}

static const char *indirect_name(const struct plt_reader *reader,
				 const struct elf_relocation *relocation)
{
	struct elf_file *file = reader->file;
	struct cursor slot = cursor_over(elf_file_bytes_at(file, relocation->address), file->swap);
	u64 resolver = relocation->addend ? relocation->addend : elf_word(file, &slot);

	if (file->machine == EM_ARM)
		resolver &= ~(u64)1; /* the Thumb bit */

	const struct symbol *symbol = symbol_table_find(reader->symbols, resolver);

	return symbol && symbol->start == resolver ? symbol->name : NULL;
}

static bool read_slots(struct plt_reader *reader, const struct elf_section *table)
{
	struct elf_file *file = reader->file;
	struct elf_relocation relocation;
	struct elf_symbol symbol;

	for (size_t i = 0; elf_file_relocation(file, table, i, &relocation); i++) {
		struct slot slot = { .address = relocation.address,
				     .indirect = relocation.type ==
						 reader->format->indirect_relocation };

		if (slot.indirect)
			slot.name = indirect_name(reader, &relocation);
		else if (relocation.symbol && table->link < file->section_count &&
			 elf_file_symbol(file, &file->sections[table->link], relocation.symbol,
					 &symbol))
			slot.name = symbol.name;
		else
			continue;
		if (!vector_push(&reader->slots, slot))
			return false;
	}
	return true;
}

static const struct slot *decode_stub(const struct plt_reader *reader, struct cursor *code,
				      u64 address, u64 got)
{
	u64 target;

	if (!reader->format->decode(code, address, got, &target) || code->failed)
		return NULL;

	const struct slot *slot = vector_floor(&reader->slots, address, target);

	return slot && slot->address == target ? slot : NULL;
}

/* mold can move an indirect function's symbol to its stub, leaving the resolver its own name. */
static const char *stub_name(const struct plt_reader *reader, const struct slot *slot, u64 address)
{
	const struct symbol *own =
		slot->indirect ? symbol_table_find(reader->symbols, address) : NULL;

	return own && own->start == address && !strchr(own->name, '$') ? own->name : slot->name;
}

static bool scan_section(const struct plt_reader *reader, const struct elf_section *section,
			 u64 got, struct symbol_table *stubs)
{
	struct bytes contents = elf_file_section_data(reader->file, section);

	for (u64 at = 0; at < contents.size; at += reader->format->alignment) {
		/* Instructions are little-endian, even where data is not. */
		struct cursor code = cursor_from(contents, at, HOST_BIG_ENDIAN);
		const struct slot *slot = decode_stub(reader, &code, section->address + at, got);

		if (!slot)
			continue;

		struct symbol stub = { .start = section->address + at,
				       .size = MIN(reader->format->largest_size,
						   contents.size - at),
				       .name = stub_name(reader, slot, section->address + at),
				       .open_ended = true };

		if (!stub.name || !*stub.name)
			stub.name = arena_format(reader->arena, "offset_%#" PRIx64,
						 section->offset + at);
		if (!stub.name || !symbol_table_add(stubs, stub))
			return false;
		at = (code.at - contents.data - 1) & ~(u64)(reader->format->alignment - 1);
	}
	return true;
}

static bool scan(struct plt_reader *reader, const char *got_name, struct symbol_table *stubs)
{
	const struct elf_file *file = reader->file;
	const struct elf_section *got = elf_file_section(file, got_name);

	reader->allowance = file->image.size;
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (elf_section_is_plt(section) && spend(reader, section) &&
		    !scan_section(reader, section, got ? got->address : 0, stubs))
			return false;
	}
	return true;
}

static bool find_stubs(struct plt_reader *reader, struct symbol_table *stubs)
{
	const struct elf_file *file = reader->file;

	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *table = &file->sections[i];

		if ((table->type == SHT_RELA || table->type == SHT_REL) &&
		    (table->flags & SHF_ALLOC) && spend(reader, table) &&
		    !read_slots(reader, table))
			return false;
	}
	if (!vector_sort_by_key(&reader->slots) || !scan(reader, ".got.plt", stubs))
		return false;
	if (file->machine != EM_386)
		return true;

	/* Linkers differ on where %ebx points. The right place explains more stubs. */
	CLEANUP(symbol_table_deinit) struct symbol_table other = {};

	if (!scan(reader, ".got", &other))
		return false;
	if (other.symbols.count > stubs->symbols.count) {
		symbol_table_deinit(stubs);
		*stubs = other;
		other = (struct symbol_table){};
	}
	return true;
}

bool plt_add_stubs(struct elf_file *file, const struct symbol_table *symbols, struct arena *arena,
		   struct symbol_table *stubs)
{
	struct plt_reader reader = { .file = file,
				     .format = plt_format_of(file->machine),
				     .symbols = symbols,
				     .arena = arena,
				     .allowance = file->image.size };
	bool done = !reader.format || find_stubs(&reader, stubs);

	vector_deinit(&reader.slots);
	stubs->suffix = "@plt";
	return done;
}
