/* Where names may come from, and in how much detail. Strings are borrowed and may be NULL. */
#pragma once

#include "base/buffer.h"
#include "base/log.h"

struct symbol_options {
	const struct log *log;

	const char *symfs;
	const char *build_id_directory;	      /* the cache, usually ~/.debug */
	const char *const *debug_directories; /* besides /usr/lib/debug; ends with NULL */
	const char *debuginfod_urls;
	struct held_files *held; /* what a recorder in this process has opened */

	const char *kallsyms, *vmlinux;
	const char *guest_kallsyms, *guest_vmlinux, *guest_modules;

	/* Which frames to leave out of a stack that has generated code. `name` may be NULL. */
	bool (*hides_frame)(const char *path, const char *name);
	/* Appends what to call generated code. Code that gets the same name counts as one. */
	void (*renames_generated)(const char *name, struct buffer *out);

	bool symfs_flat; /* match files in it by base name */
	bool trust_paths;
	bool ignore_vmlinux;
	bool no_demangle;
	bool parameter_lists; /* in C++ and D names */
	bool inline_frames;
	bool source_lines;
	bool source_columns; /* and discriminators */
};
