/*
 * This folder reads and writes ELF files of either class and byte order. It turns bytes into values
 * and leaves every choice, such as which symbol names an address, to the layers above.
 *
 * An elf_file is an open file. Its tables of segments and sections are read once, on opening
 * (elf_file.c). Symbols, relocations and the contents of sections are read where they lie, and a
 * compressed section is expanded on first use (elf_contents.c). Any thread may use an open file,
 * and the bytes that it hands out live until it is closed. frame_index.h finds unwind entries in
 * it, and elf_writer.h writes the same structures.
 *
 * libelf is not used, as its handles serve one thread each and it lacks zstd before 0.189.
 */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "base/arch.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/file_image.h"
#include "base/once.h"

struct elf_segment {
	u32 type, flags;
	u64 offset, address, physical_address, file_size, memory_size, alignment;
};

struct elf_section {
	const char *name;
	u32 type, link, info;
	u64 flags, address, offset, size, alignment, entry_size;
};

static inline bool elf_section_is_plt(const struct elf_section *section)
{
	return (section->flags & SHF_EXECINSTR) &&
	       (starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt"));
}

/* How SHN_ABS, SHN_COMMON and their like appear in an elf_symbol. */
#define ELF_SPECIAL_SECTION(number) (0xffff0000u | (number))

struct elf_symbol {
	const char *name;
	u64 value, size;
	u32 section; /* an index, or SHN_UNDEF; special values lie beyond all indexes */
	u8 type, binding, visibility;
};

struct elf_relocation {
	u64 address;
	u64 addend; /* zero in SHT_REL, where it stands at the address */
	u32 symbol, type;
};

/* What a compressed section holds. */
struct elf_expansion {
	struct once once;
	struct bytes contents;
	const char *failure; /* why there are none */
};

struct elf_file {
	const char *path;
	struct stat status;	 /* zeros if it came from memory */
	struct file_image image; /* expanded, if the file is compressed */
	enum arch arch;
	u16 type, machine;
	u64 entry;
	bool is_64bit, swap;
	bool has_code; /* a separate debug file has only the layout of its binary */
	struct build_id build_id;
	struct elf_segment *segments;
	struct elf_section *sections;
	size_t segment_count, section_count;
	bool has_lost_sections; /* their table lies outside the file, as when that was cut */
	bool is_go;
	const struct elf_section *go_table; /* NULL if no section is named as Go's function table */

	struct elf_expansion *expansions; /* by section */
	_Atomic size_t expanded_size;
};

/*
 * A file compressed with xz, zstd or gzip is recognized by its contents, and expanded. A PE file
 * opens too; see formats/pe.
 */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **file);
/* `fd` stays the caller's; `path` is for messages. */
MUST_CHECK struct error *elf_file_open_fd(int fd, const char *path, struct elf_file **file);
/* Copies `image`. */
MUST_CHECK struct error *elf_file_open_memory(struct bytes image, const char *name,
					      struct elf_file **file);
void elf_file_close(struct elf_file *file);

static inline void elf_file_cleanup(struct elf_file **file)
{
	elf_file_close(*file);
}

static inline size_t elf_word_size(const struct elf_file *file)
{
	return file->is_64bit ? sizeof(u64) : sizeof(u32);
}

/* An address or offset in the file's class. */
static inline u64 elf_word(const struct elf_file *file, struct cursor *cursor)
{
	return file->is_64bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* The first of that name, or NULL. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, u32 type);

/* How many bytes of the file it takes; 0 for NULL, SHT_NOBITS and a section outside the file. */
u64 elf_file_stored_size(const struct elf_file *file, const struct elf_section *section);

/* Whether a section of that name has contents in this file. */
bool elf_file_has_section(const struct elf_file *file, const char *name);

/* Expanded once if compressed. Empty for NULL, SHT_NOBITS and a section outside the file. */
struct bytes elf_file_section_data(struct elf_file *file, const struct elf_section *section);

/* The same, but the bytes may still have to be filled; see file_image_place(). */
struct bytes elf_file_section_place(struct elf_file *file, const struct elf_section *section);

/* Fails if the section should have contents and gives none. It may be NULL. */
MUST_CHECK struct error *elf_file_check_section(struct elf_file *file,
						const struct elf_section *section);

static inline struct bytes elf_file_named_data(struct elf_file *file, const char *name)
{
	return elf_file_section_data(file, elf_file_section(file, name));
}

/* The string at `offset` of a string table; "" if there is none. */
const char *elf_string(struct bytes table, u64 offset);

/* Entries of a SHT_SYMTAB or SHT_DYNSYM section; false past the last. */
bool elf_file_symbol(struct elf_file *file, const struct elf_section *table, size_t index,
		     struct elf_symbol *symbol);

/* Entries of a SHT_REL or SHT_RELA section; false past the last. */
bool elf_file_relocation(struct elf_file *file, const struct elf_section *table, size_t index,
			 struct elf_relocation *relocation);

/* Through the PT_LOAD segment that holds it. */
bool elf_file_offset_to_address(const struct elf_file *file, u64 offset, u64 *address);

/* From `address` to the end of its segment's bytes in the file; empty if there are none. */
struct bytes elf_file_bytes_at(const struct elf_file *file, u64 address);

/* These read headers and notes, and nothing else. A file without an ID gives none, and no error. */
MUST_CHECK struct error *elf_read_build_id(int fd, const char *path, struct build_id *id);
/* False if `path` is not a readable ELF file. */
bool elf_probe_build_id(const char *path, struct build_id *id);
struct build_id elf_notes_build_id(struct bytes notes, bool swap);
