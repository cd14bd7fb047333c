/* Where names may come from, and in how much detail. Strings are borrowed and may be NULL. */
#pragma once

#include "base/log.h"

struct symbol_options {
	const struct log *log;

	const char *symfs;
	bool symfs_flat;		      /* match files in it by base name */
	const char *build_id_directory;	      /* the cache, usually ~/.debug */
	const char *const *debug_directories; /* besides /usr/lib/debug; ends with NULL */
	const char *debuginfod_urls;
	bool trust_paths;
	struct held_files *held; /* what a recorder in this process has opened */

	const char *kallsyms, *vmlinux;
	bool ignore_vmlinux;
	const char *guest_kallsyms, *guest_vmlinux, *guest_modules;

	bool no_demangle;
	bool parameter_lists; /* in C++ and Rust names */
	bool inline_frames;
	bool source_lines;
	bool source_columns; /* and discriminators */
};
