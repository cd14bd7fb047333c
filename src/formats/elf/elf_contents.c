/* Reading what an open ELF file holds: sections, symbols, relocations and loadable bytes. */
#include "base/decompress.h"
#include "formats/elf/elf_file.h"

#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define ZDEBUG_MAGIC "ZLIB"

const char *elf_string(struct bytes table, u64 offset)
{
	if (offset >= table.size)
		return "";
	/* The usual case, which does not touch the string's own page. */
	if (!table.data[table.size - 1])
		return (const char *)table.data + offset;

	struct cursor cursor = cursor_from(table, offset, false);

	return cursor_string(&cursor);
}

static bool is_zdebug(const struct elf_section *section)
{
	return starts_with(section->name, ".zdebug_");
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (!strcmp(section->name, name) ||
		    (is_zdebug(section) && *name &&
		     !strcmp(section->name + strlen(".z"), name + 1)))
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, u32 type)
{
	for (size_t i = 0; i < file->section_count; i++) {
		if (file->sections[i].type == type)
			return &file->sections[i];
	}
	return NULL;
}

u64 elf_file_stored_size(const struct elf_file *file, const struct elf_section *section)
{
	bool is_stored = section && section->type != SHT_NOBITS &&
			 file_image_holds(&file->image, section->offset, section->size);

	return is_stored ? section->size : 0;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
	return elf_file_stored_size(file, elf_file_section(file, name));
}

static enum compression read_compression_header(const struct elf_file *file,
						const struct elf_section *section,
						struct cursor *cursor, u64 *size)
{
	if (!(section->flags & SHF_COMPRESSED)) {
		const u8 *magic = cursor_take(cursor, strlen(ZDEBUG_MAGIC));

		cursor->swap = !HOST_BIG_ENDIAN;
		*size = cursor_u64(cursor);
		return magic && !memcmp(magic, ZDEBUG_MAGIC, strlen(ZDEBUG_MAGIC)) ?
			       COMPRESSION_ZLIB :
			       COMPRESSION_NONE;
	}

	u32 type = cursor_u32(cursor);

	if (file->is_64bit)
		cursor_u32(cursor); /* reserved */
	*size = elf_word(file, cursor);
	elf_word(file, cursor); /* alignment */
	if (type == COMPRESS_ZSTD)
		return COMPRESSION_ZSTD;
	return type == ELFCOMPRESS_ZLIB ? COMPRESSION_ZLIB : COMPRESSION_NONE;
}

/* Returns what went wrong, or NULL. */
static const char *expand_section(struct elf_file *file, const struct elf_section *section,
				  struct bytes stored, struct bytes *expanded)
{
	struct cursor cursor = cursor_over(stored, file->swap);
	u64 size;
	enum compression compression = read_compression_header(file, section, &cursor, &size);

	if (cursor.failed || compression == COMPRESSION_NONE)
		return "is compressed in an unknown way";
	if (!size)
		return NULL;
	/* Sections may overlap, so their sum has a limit too. */
	if (size > decompress_limit(stored.size) ||
	    atomic_fetch_add(&file->expanded_size, size) + size >
		    decompress_limit(file->image.size))
		return "would expand out of all proportion";

	AUTO_FREE u8 *contents = malloc(size);

	if (!contents)
		return "does not fit in memory";
	if (!decompress_exact(compression, cursor_bytes(&cursor, cursor_left(&cursor)), contents,
			      size))
		return "is damaged, and cannot be expanded";
	*expanded = (struct bytes){ TAKE(contents), size };
	return NULL;
}

struct bytes elf_file_section_place(struct elf_file *file, const struct elf_section *section)
{
	if (!section || section->type == SHT_NOBITS)
		return (struct bytes){};

	struct bytes stored = file_image_place(&file->image, section->offset, section->size);
	struct elf_expansion *expansion = &file->expansions[section - file->sections];

	if (!(section->flags & SHF_COMPRESSED) &&
	    (section->type != SHT_PROGBITS || !is_zdebug(section)))
		return stored;
	if (once_begin(&expansion->once)) {
		expansion->failure = expand_section(
			file, section, file_image_fill(&file->image, stored), &expansion->contents);
		once_end(&expansion->once);
	}
	return expansion->contents;
}

struct bytes elf_file_section_data(struct elf_file *file, const struct elf_section *section)
{
	return file_image_fill(&file->image, elf_file_section_place(file, section));
}

struct error *elf_file_check_section(struct elf_file *file, const struct elf_section *section)
{
	if (!section || section->type == SHT_NOBITS || !section->size ||
	    elf_file_section_place(file, section).size)
		return NULL;

	const char *failure = elf_file_stored_size(file, section) ?
				      file->expansions[section - file->sections].failure :
				      "reaches past the end of the file";

	if (!failure)
		return NULL;
	return error_create(ERROR_CORRUPT, "%s: section %s, at offset %#" PRIx64 " of the file, %s",
			    file->path, section->name, section->offset, failure);
}

static struct cursor table_entry(struct elf_file *file, const struct elf_section *table,
				 size_t index, size_t size)
{
	return cursor_from(elf_file_section_data(file, table), (u64)index * size, file->swap);
}

static u32 symbol_section(struct elf_file *file, const struct elf_section *table, size_t index,
			  u16 number)
{
	if (number < SHN_LORESERVE)
		return number;
	if (number != SHN_XINDEX)
		return ELF_SPECIAL_SECTION(number);

	/* Linkers put the table of large indexes right after the symbols. */
	const struct elf_section *indexes = table + 1;

	if (indexes == file->sections + file->section_count || indexes->type != SHT_SYMTAB_SHNDX)
		return SHN_UNDEF;

	struct cursor cursor = table_entry(file, indexes, index, sizeof(u32));

	return cursor_u32(&cursor);
}

bool elf_file_symbol(struct elf_file *file, const struct elf_section *table, size_t index,
		     struct elf_symbol *symbol)
{
	struct cursor cursor = table_entry(file, table, index,
					   file->is_64bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	u32 name = cursor_u32(&cursor);

	if (!file->is_64bit) {
		symbol->value = cursor_u32(&cursor);
		symbol->size = cursor_u32(&cursor);
	}

	u8 info = cursor_u8(&cursor), other = cursor_u8(&cursor);
	u16 section = cursor_u16(&cursor);

	if (file->is_64bit) {
		symbol->value = cursor_u64(&cursor);
		symbol->size = cursor_u64(&cursor);
	}
	if (cursor.failed || table->link >= file->section_count)
		return false;
	symbol->name = elf_string(elf_file_section_data(file, &file->sections[table->link]), name);
	symbol->type = ELF64_ST_TYPE(info);
	symbol->binding = ELF64_ST_BIND(info);
	symbol->visibility = ELF64_ST_VISIBILITY(other);
	symbol->section = symbol_section(file, table, index, section);
	return true;
}

bool elf_file_relocation(struct elf_file *file, const struct elf_section *table, size_t index,
			 struct elf_relocation *relocation)
{
	bool has_addend = table->type == SHT_RELA;
	struct cursor cursor =
		table_entry(file, table, index, elf_word_size(file) * (has_addend ? 3 : 2));

	relocation->address = elf_word(file, &cursor);

	u64 info = elf_word(file, &cursor);

	relocation->symbol = file->is_64bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
	relocation->type = file->is_64bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
	relocation->addend = has_addend ? elf_word(file, &cursor) : 0;
	return !cursor.failed;
}

bool elf_file_offset_to_address(const struct elf_file *file, u64 offset, u64 *address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

struct bytes elf_file_bytes_at(const struct elf_file *file, u64 address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];
		u64 skip = address - segment->address;

		if (segment->type == PT_LOAD && skip < segment->file_size)
			return file_image_up_to(&file->image, add_saturating(segment->offset, skip),
						segment->file_size - skip);
	}
	return (struct bytes){};
}
