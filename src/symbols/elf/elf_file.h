/*
 * An open ELF file of either class and byte order. Its tables are read once, on opening; after that
 * any thread may use it. Bytes that it hands out live until it is closed.
 */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "base/arch.h"
#include "base/build_id.h"
#include "base/error.h"

struct elf_segment {
	u32 type, flags;
	u64 offset, address, file_size, memory_size;
};

struct elf_section {
	const char *name;
	u32 type, link, info;
	u64 flags, address, offset, size, alignment, entry_size;
};

struct elf_symbol {
	const char *name;
	u64 value, size;
	u32 section;
	u8 type, binding, visibility;
};

struct elf_file {
	const char *path;
	struct stat status; /* zeros if it came from memory */
	struct bytes image; /* the whole file, expanded if it was compressed */
	enum arch arch;
	u16 type, machine;
	bool is_64bit, swap;
	struct build_id build_id;
	struct elf_segment *segments;
	struct elf_section *sections;
	size_t segment_count, section_count;
};

/* A file compressed with xz, zstd or gzip is recognized by its contents, and expanded. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **file);
/* `fd` stays the caller's; `path` is for messages. */
MUST_CHECK struct error *elf_file_open_fd(int fd, const char *path, struct elf_file **file);
/* Copies `image`. */
MUST_CHECK struct error *elf_file_open_memory(struct bytes image, const char *name,
					      struct elf_file **file);
void elf_file_close(struct elf_file *file);

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* Expanded once if compressed. Empty for NULL, SHT_NOBITS and a section outside the file. */
struct bytes elf_file_section_data(struct elf_file *file, const struct elf_section *section);

/* Entries of a SHT_SYMTAB or SHT_DYNSYM section; false past the last. */
bool elf_file_symbol(struct elf_file *file, const struct elf_section *table, size_t index,
		     struct elf_symbol *symbol);

/* Through the PT_LOAD segment that holds it. */
bool elf_file_offset_to_address(const struct elf_file *file, u64 offset, u64 *address);

/* From `address` to the end of its segment's bytes in the file; empty if there are none. */
struct bytes elf_file_bytes_at(const struct elf_file *file, u64 address);

/* These read notes and nothing else. A file without an ID gives none, and no error. */
MUST_CHECK struct error *elf_read_build_id(int fd, const char *path, struct build_id *id);
struct build_id elf_notes_build_id(struct bytes notes, bool swap);
