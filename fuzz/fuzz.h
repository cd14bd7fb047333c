/*
 * What the fuzz targets share. Each runs on one thread, in the folder that make-seeds filled with
 * the programs that its seeds refer to.
 */
#pragma once

#include "formats/elf/elf_file.h"
#include "symbols/catalog.h"

/* Each target defines this. */
void fuzz(struct bytes input);

/* Stops the fuzzer if the target's own set-up failed. */
void fuzz_require(struct error *error);

/* Consumes an error, which is a fine answer to bad input. True if there was none. */
bool fuzz_accepted(struct error *error);

/* Reads all of a string, so that a sanitizer sees it. NULL is allowed. */
void fuzz_touch(const char *text);

/* A folder of this process's own. */
const char *fuzz_folder(void);

/* Writes the one file in that folder, and returns its path. `name` is the same in every call. */
const char *fuzz_save(const char *name, struct bytes contents);

/* A catalog without a recording, which finds files in that folder alone. */
struct catalog *fuzz_catalog(void);
struct object *fuzz_file_object(struct catalog *catalog, const char *path);

/* Asks an object all that it can tell about an offset. */
void fuzz_probe(struct object *object, u64 offset);

/* Visits a bounded number of places, spread over the sections that hold code. */
typedef void fuzz_visitor(void *context, const struct elf_section *section, u64 offset);
void fuzz_visit_code(const struct elf_file *file, fuzz_visitor *visit, void *context);

/* The first byte of `input` chooses one of the command lines, and the rest is its recording. */
void fuzz_command(struct bytes input, const char *const *lines, size_t count);
