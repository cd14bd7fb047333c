/*
 * The ELF files that have passed the rule of evidence for one object. Paths are searched in a
 * fixed order and only as far as a need demands, so the answers do not depend on who asks first.
 * Any thread may call. All zeros but for the first three members is ready for use.
 */
#pragma once

#include "store/binary_search.h"

/* The best file for each need is found separately, so a poor copy never hides a fuller one. */
enum file_need {
	NEED_CODE, /* loadable contents: code, .eh_frame, .ARM.exidx */
	NEED_SYMBOLS,
	NEED_DWARF, /* .debug_info, .debug_line, .debug_frame */
	NEED_COUNT,
};

struct file_set {
	struct file_query query;
	struct first_mapping mapping;
	bool *unverified; /* the object's; set with `binary` */
	_Atomic u32 tag;  /* it comes with a later record than the first, but before any sample */

	/* The file at hand that stands for the mapped one. */
	struct once binary_once;
	struct found_binary binary;
	struct build_id id; /* of its debug files: its own, or else as recorded */

	/* The best at hand, without downloads. */
	struct once local_once;
	struct elf_file *local[NEED_COUNT];
	VECTOR(struct elf_file *) others;

	struct {
		struct once once;
		struct elf_file *file;
	} downloaded_binary, downloaded_debug;
};

void file_set_deinit(struct file_set *set);

/* NULL if there is none. For NEED_SYMBOLS, the file with the fullest .symtab. */
struct elf_file *file_set_get(struct file_set *set, enum file_need need);

/* The mapped file's. Downloads nothing. */
struct build_id file_set_build_id(struct file_set *set);

/* A file whose segments say where offsets lie: the binary, or failing that a debug file. */
struct elf_file *file_set_layout(struct file_set *set);

/* Why file_set_layout() gave none. */
static inline enum unknown_reason file_set_refusal(const struct file_set *set)
{
	return set->binary.refusal ? set->binary.refusal : UNKNOWN_FILE_MISSING;
}
