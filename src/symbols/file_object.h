/* Objects that a process maps from ELF files, and the vdso. */
#pragma once

#include "store/file_set.h"
#include "store/used_file.h"
#include "symbols/catalog.h"

/* For OBJECT_FILE, OBJECT_VDSO and OBJECT_ANONYMOUS. Touches no file. */
MUST_CHECK struct error *file_object_get(struct catalog *catalog,
					 const struct object_identity *identity,
					 struct object **object);

/*
 * The same, with the record that maps it. That is evidence too, and leads to the process's own view
 * of the file system.
 */
MUST_CHECK struct error *file_object_get_mapped(struct catalog *catalog,
						const struct object_identity *identity,
						const struct mmap_record *mmap,
						struct object **object);

/* NULL if no file passes the rule of evidence, or if the object is of another kind. */
struct elf_file *file_object_file(struct object *object, enum file_need need);

/*
 * The parts of an object of this kind, for look-ups by the addresses that its files use. The file
 * whose segments say where offsets lie, and the DWARF, may be NULL.
 */
struct elf_file *file_object_layout(struct object *object);
struct program_symbols *file_object_symbols(struct object *object);
struct dwarf *file_object_dwarf(struct object *object);

/* As object_ops.find_symbol, at such an address. */
void file_object_match(struct object *object, u64 address, struct symbol_match *match);

/* Likewise for object_ops.find_source. `details` may be NULL; only DWARF gives any. */
struct source_details;
void file_object_find_details(struct object *object, u64 address, source_frames *frames,
			      struct source_details *details);

/* The address that the object's ELF files use for an offset. */
bool file_object_address(struct object *object, u64 offset, u64 *address);

/* Its inverse. */
bool file_object_offset(struct object *object, u64 address, u64 *offset);

/*
 * The recorded ID; failing that, the ID of the file that passes the rule of evidence; else none.
 * Loads no symbols and downloads nothing.
 */
struct build_id file_object_build_id(struct object *object);

/* Visits each file that the object uses, once. The vdso's has only an image. */
MUST_CHECK struct error *file_object_visit_files(struct object *object, used_file_visitor *visit,
						 void *context);

/* State that a layer above keeps with an object, such as unwind rules. Created once. */
void *file_object_attachment(struct object *object, void *(*create)(struct object *object),
			     void (*destroy)(void *attachment));
