#include "store/fingerprint.h"

#include <endian.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/table.h"

/* Code is hashed whole up to the size of all samples together. */
#define CODE_SAMPLES 64
#define CODE_SAMPLE_SIZE KIB
/* One function in N is looked at, where N grows by one for this much code. */
#define CODE_PER_STRIDE (4 * MIB)

/* A tag's bits, from the lowest: TAG_IS_USUAL, whether there is a .symtab, and two hashes. */
#define TAG_HAS_FUNCTIONS 2u
#define TAG_HASH_BITS 11
#define TAG_CODE_MASK (((1u << TAG_HASH_BITS) - 1) << 2)
#define TAG_DETAIL_MASK (TAG_CODE_MASK << TAG_HASH_BITS)

/* Never zero. */
static u64 combine(u64 a, u64 b)
{
	const u64 words[] = { htole64(a), htole64(b) };

	return XXH3_64bits(words, sizeof(words)) ?: 1;
}

static u64 hash_code(struct bytes code)
{
	u64 hash = code.size;

	if (code.size <= CODE_SAMPLES * CODE_SAMPLE_SIZE)
		return combine(hash, XXH3_64bits(code.data, code.size));

	size_t step = (code.size - CODE_SAMPLE_SIZE) / (CODE_SAMPLES - 1);

	for (size_t i = 0; i < CODE_SAMPLES; i++)
		hash = combine(hash, XXH3_64bits(code.data + i * step, CODE_SAMPLE_SIZE));
	return hash;
}

static struct fingerprint fingerprint_of_code(const struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	struct fingerprint print = {};

	if (!text)
		return print;
	print.layout = combine(text->address, text->size);
	if (file->has_code) {
		print.code = hash_code(file_image_range(&file->image, text->offset, text->size));
		print.offset = text->offset;
	}
	return print;
}

/* Walks a sample of the functions. It goes by their addresses, so each copy gives the same one. */
struct function_walk {
	struct elf_file *file;
	const struct elf_section *table;
	u64 stride;
	size_t next;
	struct elf_symbol symbol;
};

u64 function_stride(const struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");

	return 1 + (text ? text->size / CODE_PER_STRIDE : 0);
}

static struct function_walk walk_functions(struct elf_file *file)
{
	return (struct function_walk){ file, elf_file_section_of_type(file, SHT_SYMTAB),
				       function_stride(file) };
}

static bool is_sampled(const struct function_walk *walk)
{
	const struct elf_symbol *symbol = &walk->symbol;

	return symbol->type == STT_FUNC && symbol->section != SHN_UNDEF &&
	       (walk->stride == 1 || combine(symbol->value, 0) % walk->stride == 0);
}

static bool next_function(struct function_walk *walk)
{
	while (walk->table &&
	       elf_file_symbol(walk->file, walk->table, walk->next++, &walk->symbol)) {
		if (is_sampled(walk))
			return true;
	}
	return false;
}

static u64 hash_function(const struct elf_symbol *symbol)
{
	return combine(symbol->value, XXH3_64bits(symbol->name, strlen(symbol->name)));
}

/* A sum, since tools reorder the table. */
static u64 hash_functions(struct elf_file *file)
{
	u64 sum = 0;

	for (struct function_walk walk = walk_functions(file); next_function(&walk);)
		sum += hash_function(&walk.symbol);
	return sum;
}

struct fingerprint fingerprint_of(struct elf_file *file)
{
	struct fingerprint print = fingerprint_of_code(file);

	print.functions = hash_functions(file);
	return print;
}

static u64 hash_of_mapped(const struct fingerprint *print)
{
	return combine(combine(print->layout, print->code), print->offset);
}

const char *fingerprint_format(const struct fingerprint *print, char text[FINGERPRINT_TEXT_SIZE])
{
	snprintf(text, FINGERPRINT_TEXT_SIZE, "%016" PRIx64,
		 combine(hash_of_mapped(print), print->functions));
	return text;
}

static bool differ(u64 a, u64 b)
{
	return a && b && a != b;
}

/* True also if memory runs out, as nothing is known against it then. */
static bool has_all_functions(struct elf_file *file, struct elf_file *of)
{
	CLEANUP(table_deinit) struct table known = {};

	for (struct function_walk walk = walk_functions(file); next_function(&walk);) {
		if (!table_insert(&known, hash_function(&walk.symbol)))
			return true;
	}
	for (struct function_walk walk = walk_functions(of); next_function(&walk);) {
		if (!table_find(&known, hash_function(&walk.symbol)))
			return false;
	}
	return true;
}

bool files_agree(struct elf_file *a, struct elf_file *b)
{
	struct fingerprint one = fingerprint_of_code(a), other = fingerprint_of_code(b);

	if (differ(one.layout, other.layout) || differ(one.code, other.code))
		return false;

	u64 functions = hash_functions(a);

	return !functions || !differ(functions, hash_functions(b)) || has_all_functions(a, b) ||
	       has_all_functions(b, a);
}

bool files_map_alike(const struct elf_file *a, const struct elf_file *b)
{
	struct fingerprint one = fingerprint_of_code(a), other = fingerprint_of_code(b);

	return !differ(one.layout, other.layout) && !differ(one.code, other.code) &&
	       !differ(one.offset, other.offset);
}

u32 fingerprint_tag(const struct fingerprint *print)
{
	u64 mapped = hash_of_mapped(print);

	if (!print->code)
		return 0;
	return (print->functions ? TAG_HAS_FUNCTIONS : 0) | (mapped & TAG_CODE_MASK) |
	       (combine(mapped, print->functions) & TAG_DETAIL_MASK);
}

enum tag_match fingerprint_match_tag(const struct fingerprint *print, u32 tag)
{
	struct fingerprint seen = *print;

	tag &= ~TAG_IS_USUAL;
	if (!tag || !print->code)
		return TAG_COMPATIBLE;
	if (fingerprint_tag(print) == tag)
		return TAG_SAME;
	if (!(tag & TAG_HAS_FUNCTIONS)) {
		seen.functions = 0;
		return fingerprint_tag(&seen) == tag ? TAG_COMPATIBLE : TAG_OTHER_CODE;
	}
	if ((fingerprint_tag(print) ^ tag) & TAG_CODE_MASK)
		return TAG_OTHER_CODE;
	return print->functions ? TAG_OTHER_FUNCTIONS : TAG_COMPATIBLE;
}
