/*
 * The core image from its ELF file, moved to where the recording has it. The file is sought when
 * first needed, and addresses are the recorded ones. Any thread may call.
 */
#pragma once

#include "store/kernel_files.h"
#include "symbols/dwarf.h"
#include "symbols/symbol_table.h"

struct kernel_image;

struct vmlinux {
	struct once sought;
	struct kernel_files files;
	struct once download_tried;
	struct kernel_files downloaded;

	struct once indexed;
	struct elf_file *file; /* the one of those that gives names and DWARF; may be NULL */
	u64 shift;	       /* a recorded address, less the linked one */
	struct symbol_table symbols;
	struct dwarf *dwarf;
};

/* The file that the user named, or NULL. */
const char *vmlinux_option(const struct symbol_options *options, bool guest);

/* Fails if the user named one that does not exist. */
MUST_CHECK struct error *vmlinux_check_option(const struct symbol_options *options, bool guest);

/* Whether one is at hand. */
bool vmlinux_has_symbols(struct kernel_image *image);

/* The same after asking debuginfod, the last resort: the file has hundreds of megabytes. */
bool vmlinux_download(struct kernel_image *image);

bool vmlinux_find_symbol(struct kernel_image *image, u64 address, struct symbol_match *match);
bool vmlinux_find_range(struct kernel_image *image, u64 address, struct margins *margins);
void vmlinux_find_source(struct kernel_image *image, u64 address, source_frames *frames);
size_t vmlinux_read_code(struct kernel_image *image, u64 address, void *code, size_t size);
u64 vmlinux_address_of(struct kernel_image *image, const char *name);

/* The file's path, or NULL. Turns the address into a position in it. */
const char *vmlinux_file_position(struct kernel_image *image, u64 *address);

void vmlinux_deinit(struct vmlinux *vmlinux);
