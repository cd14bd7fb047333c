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
/* Tools leave a blank or stray symbol here and there, but not this many. */
#define MOST_BLANK_SYMBOLS 8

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

static struct function_walk walk_functions(struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");

	return (struct function_walk){ file, elf_file_section_of_type(file, SHT_SYMTAB),
				       1 + (text ? text->size / CODE_PER_STRIDE : 0) };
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

static bool is_cut_short(const struct elf_file *file)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (section->type != SHT_NOBITS && section->type != SHT_NULL && section->size &&
		    !elf_file_stored_size(file, section))
			return true;
	}

	/* The section headers come last, so they are the first to go. */
	size_t place =
		file->is_64bit ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff);
	struct cursor header =
		cursor_over(file_image_range(&file->image, place, elf_word_size(file)), file->swap);

	return elf_word(file, &header) && !elf_file_section_of_type(file, SHT_STRTAB);
}

static bool has_damaged_symbols(struct elf_file *file)
{
	struct function_walk walk = walk_functions(file);
	const struct elf_symbol *symbol = &walk.symbol;
	size_t blank = 0, astray = 0, nameless = 0, functions = 0;

	while (walk.table && elf_file_symbol(file, walk.table, walk.next++, &walk.symbol)) {
		bool is_blank = symbol->section == SHN_UNDEF && symbol->type == STT_NOTYPE &&
				symbol->binding == STB_LOCAL;

		blank = is_blank ? blank + 1 : 0;
		if (blank > MOST_BLANK_SYMBOLS ||
		    (is_blank && walk.next > MAX(walk.table->info, 1)))
			return true;
		astray += symbol->section >= file->section_count &&
			  symbol->section < ELF_SPECIAL_SECTION(0);
		if (is_sampled(&walk)) {
			functions++;
			nameless += !*symbol->name;
		}
	}
	return astray > MOST_BLANK_SYMBOLS || nameless > MIN(functions / 2, MOST_BLANK_SYMBOLS);
}

/* Each of these begins with a length, a number or a compression's header. */
static bool has_blank_dwarf(const struct elf_file *file)
{
	static const char *const names[] = { ".debug_info", ".debug_abbrev", ".debug_line" };
	static const u8 zeros[sizeof(u64)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct elf_section *section = elf_file_section(file, names[i]);

		if (elf_file_stored_size(file, section) < sizeof(zeros))
			continue;

		struct bytes start = file_image_range(&file->image, section->offset, sizeof(zeros));

		if (start.size && !memcmp(start.data, zeros, sizeof(zeros)))
			return true;
	}
	return false;
}

const char *file_damage_to_symbols(struct elf_file *file)
{
	if (is_cut_short(file))
		return "it is cut short";
	return has_damaged_symbols(file) ? "its symbol table is damaged" : NULL;
}

const char *file_damage(struct elf_file *file)
{
	return file_damage_to_symbols(file) ?:
					      (has_blank_dwarf(file) ? "its DWARF is damaged" : NULL);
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
