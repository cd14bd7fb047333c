/*
 * Tells apart files that have one build ID. patchelf, BOLT and other rewriters keep the ID, and
 * some build systems give all programs the same one.
 *
 * A fingerprint covers what names depend on: the code, where it lies in the file, and the functions
 * in the symbol table. Stripping leaves the first two alone. Of large files it takes samples, so it
 * costs about as much as opening one. Caches and recordings hold these values, so they must not
 * change. Any thread may call.
 */
#pragma once

#include "formats/elf/elf_file.h"

#define FINGERPRINT_TEXT_SIZE sizeof("0123456789abcdef")

/* Each is zero where the file has nothing to say. */
struct fingerprint {
	u64 layout;    /* the address and size of .text, which a debug file keeps too */
	u64 code;      /* its bytes */
	u64 offset;    /* its position in the file */
	u64 functions; /* their names and addresses in .symtab */
};

struct fingerprint fingerprint_of(struct elf_file *file);

static inline bool fingerprint_equals(const struct fingerprint *a, const struct fingerprint *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* One function in this many makes a sample whose cost does not grow with the file. */
u64 function_stride(const struct elf_file *file);

/* Returns `text`. */
const char *fingerprint_format(const struct fingerprint *print, char text[FINGERPRINT_TEXT_SIZE]);

/* Whether both give an address the same name, where both give one. Offsets may differ. */
bool files_agree(struct elf_file *a, struct elf_file *b);

/* Whether both have the same code at the same offsets, as far as they have code. */
bool files_map_alike(const struct elf_file *a, const struct elf_file *b);

/*
 * A tag is a fingerprint in the three spare bytes of a mapping record with a build ID. Zero is
 * none. With TAG_IS_USUAL, it also speaks for the mappings of that path and ID that have no tag.
 */
#define TAG_IS_USUAL 1u

u32 fingerprint_tag(const struct fingerprint *print);

enum tag_match {
	TAG_OTHER_CODE,
	TAG_OTHER_FUNCTIONS,
	TAG_COMPATIBLE, /* one of the two is stripped, or there is no telling */
	TAG_SAME,
};

enum tag_match fingerprint_match_tag(const struct fingerprint *print, u32 tag);
