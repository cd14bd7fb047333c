#include "formats/pe/pe_symbols.h"

#define CLASS_EXTERNAL 2
#define CLASS_STATIC 3
#define TYPE_FUNCTION 0x20
/* In the directory of exports. */
#define OFFSET_OF_NAME_COUNT 24
/* In an arm64 function's entry: whether it holds the length itself, and how wide that is. */
#define ARM64_IS_PACKED 3
#define ARM64_PACKED_LENGTH 0x7ffu
#define ARM64_LENGTH 0x3ffffu

static struct bytes string_bytes(const char *text)
{
	return (struct bytes){ (const u8 *)text, strlen(text) };
}

/* A long name is four zeros and an offset into the strings. */
static struct bytes read_name(const struct pe_headers *headers, const u8 *field)
{
	if (load_u32(field, false))
		return (struct bytes){ field, strnlen((const char *)field, PE_SHORT_NAME_SIZE) };
	return string_bytes(
		elf_string(headers->strings, load_u32(field + sizeof(u32), HOST_BIG_ENDIAN)));
}

bool pe_next_symbol(const struct elf_file *file, const struct pe_headers *headers, u64 *next,
		    struct pe_symbol *symbol)
{
	for (;;) {
		struct cursor entry = pe_cursor(headers->symbols, *next * PE_SYMBOL_SIZE);
		const u8 *field = cursor_take(&entry, PE_SHORT_NAME_SIZE);
		u32 offset = cursor_u32(&entry);
		u16 section = cursor_u16(&entry), type = cursor_u16(&entry);
		u8 class = cursor_u8(&entry);

		*next += 1 + cursor_u8(&entry); /* further entries belong to it */
		if (entry.failed)
			return false;

		struct bytes name = read_name(headers, field);

		if (!section || section >= file->section_count || !name.size || *name.data == '.' ||
		    (class != CLASS_EXTERNAL && class != CLASS_STATIC))
			continue;
		/* On i386, compilers put an underscore before each name. */
		if (file->machine == EM_386 && name.size > 1 && *name.data == '_')
			name = (struct bytes){ name.data + 1, name.size - 1 };
		*symbol = (struct pe_symbol){ name, file->sections[section].address + offset,
					      type == TYPE_FUNCTION, class == CLASS_EXTERNAL };
		return true;
	}
}

static struct cursor cursor_at(const struct elf_file *file, const struct pe_headers *headers,
			       u32 address, u64 skip)
{
	return pe_cursor(elf_file_bytes_at(file, headers->base + address), skip);
}

bool pe_next_export(const struct elf_file *file, const struct pe_headers *headers, u64 *next,
		    struct pe_symbol *symbol)
{
	struct cursor directory =
		pe_cursor(pe_directory(file, headers, PE_EXPORTS), OFFSET_OF_NAME_COUNT);
	u32 count = cursor_u32(&directory), addresses = cursor_u32(&directory);
	struct cursor names = cursor_at(file, headers, cursor_u32(&directory), *next * sizeof(u32));
	struct cursor numbers =
		cursor_at(file, headers, cursor_u32(&directory), *next * sizeof(u16));
	struct cursor name = cursor_at(file, headers, cursor_u32(&names), 0);
	struct cursor address =
		cursor_at(file, headers, addresses, cursor_u16(&numbers) * sizeof(u32));

	*symbol = (struct pe_symbol){ string_bytes(cursor_string(&name)),
				      headers->base + cursor_u32(&address), .is_global = true };
	return (*next)++ < count && !names.failed && !numbers.failed && !address.failed;
}

/* `entry` stands after the function's start. */
static u64 read_function_end(const struct elf_file *file, const struct pe_headers *headers,
			     u32 start, struct cursor entry)
{
	u32 word = cursor_u32(&entry);

	if (file->machine == EM_X86_64)
		return word;

	struct cursor unwinding = cursor_at(file, headers, word, 0);
	u32 instructions = word & ARM64_IS_PACKED ? word >> 2 & ARM64_PACKED_LENGTH :
						    cursor_u32(&unwinding) & ARM64_LENGTH;

	return start + instructions * sizeof(u32);
}

u64 pe_function_end(const struct elf_file *file, const struct pe_headers *headers, u64 start)
{
	struct bytes table = pe_directory(file, headers, PE_FUNCTIONS);
	size_t entry_size = (file->machine == EM_X86_64 ? 3 : 2) * sizeof(u32);
	size_t low = 0, high = table.size / entry_size;
	u64 next_start = UINT64_MAX;

	if (!file->is_64bit)
		return UINT64_MAX;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct cursor entry = pe_cursor(table, middle * entry_size);
		u32 first = cursor_u32(&entry);
		u64 end = headers->base + read_function_end(file, headers, first, entry);

		if (headers->base + first > start) {
			next_start = headers->base + first;
			high = middle;
		} else if (end <= start) {
			low = middle + 1;
		} else {
			return end;
		}
	}
	return next_start;
}
