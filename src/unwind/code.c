#include "unwind/code.h"

bool code_address_find(const struct code_map *map, const struct unwind_arch *arch, u64 address,
		       bool is_return, struct code_address *here)
{
	u8 mode = address & arch->mode_bits;

	*here = (struct code_address){ .arch = arch, .is_return = is_return, .mode = mode };
	/* A call can be the last instruction of a mapping. */
	if (!map->find(map->context, address - mode - is_return, &here->binary, &here->offset))
		return false;
	here->offset += is_return;
	return true;
}

bool code_read_u16(const struct code_address *here, s64 distance, u16 *instruction)
{
	u8 code[sizeof(*instruction)] = {};
	bool whole = code_read(here, distance, code, sizeof(code));

	*instruction = load_u16(code, HOST_BIG_ENDIAN);
	return whole;
}

bool code_read_u32(const struct code_address *here, s64 distance, u32 *instruction)
{
	u8 code[sizeof(*instruction)] = {};
	bool whole = code_read(here, distance, code, sizeof(code));

	*instruction = load_u32(code, HOST_BIG_ENDIAN);
	return whole;
}

const char *code_function(const struct code_address *here, u64 *distance)
{
	const char *function = here->binary.ops->find_function(
		here->binary.handle, here->offset - here->is_return, distance);

	*distance += here->is_return;
	return function;
}

bool code_entry_distance(const struct code_address *here, u64 *distance)
{
	const struct binary *binary = &here->binary;
	const struct frame_index *index =
		binary->ops->frame_index(binary->handle, FRAME_SECTION_EH);
	struct fde fde;
	u64 address;

	if (!index ||
	    !binary->ops->file_address(binary->handle, here->offset - here->is_return, &address) ||
	    !frame_index_find(index, address, &fde))
		return false;
	*distance = address + here->is_return - fde.start;
	return true;
}

bool code_is_generated(const struct code_address *here)
{
	enum binary_kind kind = code_binary_kind(here);

	if (kind == BINARY_JIT_MEMORY || kind == BINARY_JIT_FILE)
		return true;

	u64 distance;
	const char *function = code_function(here, &distance);

	/* V8 generates these when it is built, and links them in without unwind tables. */
	return function && starts_with(function, "Builtins_");
}

bool code_is_go(const struct code_address *here)
{
	return here->file && here->file->is_go;
}

const struct elf_section *code_plt(const struct code_address *here)
{
	for (size_t i = 0; here->file && i < here->file->section_count; i++) {
		const struct elf_section *section = &here->file->sections[i];

		if (here->address - section->address < section->size && elf_section_is_plt(section))
			return section;
	}
	return NULL;
}
