/*
 * A module's code from its file, for a trace that comes without kcore. In the file every call to
 * another section leads nowhere, so the relocations of branches are applied as the loader does.
 */
#include "base/table.h"
#include "symbols/kernel/module_file.h"

#define ARM64_BRANCH_OFFSET_BITS 26

struct linker {
	const struct module_file *file;
	struct kernel_image *image;
	struct table targets; /* by symbol index */
};

/* The file with the code need not number its sections as the one with the symbols does. */
static size_t placed_section(const struct module_file *file, u32 code_section)
{
	if (code_section >= file->code->section_count)
		return 0;
	if (file->code == file->elf)
		return file->addresses[code_section] ? code_section : 0;

	const struct elf_section *twin =
		elf_file_section(file->elf, file->code->sections[code_section].name);
	size_t index = twin ? (size_t)(twin - file->elf->sections) : 0;

	return file->addresses[index] ? index : 0;
}

/* 0 for what lies in another module, or in a section whose place is not known. */
static u64 resolve(const struct linker *linker, u32 index)
{
	struct elf_file *code = linker->file->code;
	struct elf_symbol symbol;

	if (!elf_file_symbol(code, elf_file_section_of_type(code, SHT_SYMTAB), index, &symbol))
		return 0;
	if (symbol.section == SHN_UNDEF)
		return kernel_image_address_of(linker->image, symbol.name);

	size_t section = placed_section(linker->file, symbol.section);

	return section ? linker->file->addresses[section] + symbol.value : 0;
}

static bool is_branch(u16 machine, u32 type)
{
	if (machine == EM_X86_64)
		return type == R_X86_64_PC32 || type == R_X86_64_PLT32;
	return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
}

/* A branch to an unknown place is sent as far as it reaches, so a decoder finds no code there. */
static void patch(u16 machine, u8 *at, bool known, s64 distance)
{
	const u32 mask = BIT(ARM64_BRANCH_OFFSET_BITS) - 1;
	const s64 reach = (s64)mask * 2;
	u32 word;

	if (machine == EM_X86_64)
		word = known ? (u32)distance : INT32_MAX;
	else if (known && distance >= -reach && distance < reach)
		word = (load_u32(at, HOST_BIG_ENDIAN) & ~mask) | ((u32)(distance / 4) & mask);
	else
		word = (load_u32(at, HOST_BIG_ENDIAN) & ~mask) | mask / 2;
	word = load_u32(&word, HOST_BIG_ENDIAN);
	memcpy(at, &word, sizeof(word));
}

static bool apply_relocations(struct linker *linker, const struct elf_section *table)
{
	const struct module_file *file = linker->file;
	size_t section = placed_section(file, table->info);
	u64 size = file->elf->sections[section].size;
	struct elf_relocation entry;

	for (size_t i = 0;
	     file->contents[section] && elf_file_relocation(file->code, table, i, &entry); i++) {
		if (!is_branch(file->code->machine, entry.type) || size < sizeof(u32) ||
		    entry.address > size - sizeof(u32))
			continue;

		struct table_slot *target = table_find(&linker->targets, entry.symbol);

		if (!target) {
			target = table_insert(&linker->targets, entry.symbol);
			if (!target)
				return false;
			target->number = resolve(linker, entry.symbol);
		}
		patch(file->code->machine, file->contents[section] + entry.address, target->number,
		      (s64)(target->number + entry.addend - file->addresses[section] -
			    entry.address));
	}
	return true;
}

static bool copy_sections(struct module_file *file)
{
	u64 budget = file->code->image.size; /* sections may claim the same bytes */

	file->contents = calloc(file->elf->section_count, sizeof(*file->contents));
	if (!file->contents)
		return false;
	for (size_t i = 1; i < file->elf->section_count; i++) {
		const struct elf_section *section = &file->elf->sections[i];

		if (!file->addresses[i] || !section->size || section->size > budget)
			continue;

		struct bytes bytes = file->code == file->elf ?
					     elf_file_section_data(file->elf, section) :
					     elf_file_named_data(file->code, section->name);

		if (bytes.size != section->size)
			continue;
		budget -= bytes.size;
		file->contents[i] = malloc(bytes.size);
		if (!file->contents[i])
			return false;
		memcpy(file->contents[i], bytes.data, bytes.size);
	}
	return true;
}

static bool relocate(struct module_file *file, struct kernel_image *image)
{
	struct linker linker = { .file = file, .image = image };
	bool enough_memory = copy_sections(file);

	for (size_t i = 0; enough_memory && i < file->code->section_count; i++) {
		if (file->code->sections[i].type == SHT_RELA)
			enough_memory = apply_relocations(&linker, &file->code->sections[i]);
	}
	table_deinit(&linker.targets);
	return enough_memory;
}

size_t module_file_read_code(struct module_file *file, struct kernel_image *image, u64 address,
			     void *code, size_t size)
{
	size_t section = module_file_section_at(file, address);

	if (!section || !file->code ||
	    (file->code->machine != EM_X86_64 && file->code->machine != EM_AARCH64))
		return 0;
	if (once_begin(&file->relocated)) {
		if (!relocate(file, image))
			catalog_note_out_of_memory(image->object.catalog);
		once_end(&file->relocated);
	}
	if (!file->contents || !file->contents[section])
		return 0;

	u64 within = address - file->addresses[section];

	size = MIN(size, file->elf->sections[section].size - within);
	memcpy(code, file->contents[section] + within, size);
	return size;
}
