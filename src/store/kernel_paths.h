/*
 * Where the files of a recorded kernel may lie. Each search adds to `files` what that still lacks,
 * and tries its paths from the fullest kind of file to the barest. `build_id` may be none. Any
 * thread may call.
 */
#pragma once

#include "store/kernel_files.h"

/* The one file that the user named. */
void kernel_find_given(struct file_query query, struct build_id build_id, const char *path,
		       struct kernel_files *files);

/* `listed_path` is the kernel's name in the recording's build ID table, or NULL. */
void kernel_find_vmlinux(struct file_query query, struct build_id build_id, const char *listed_path,
			 struct kernel_files *files);

/* The identity's path is the recorded one, or "[name]". */
void kernel_find_module(struct file_query query, struct build_id build_id, const char *name,
			struct kernel_files *files);

/* From debuginfod, for either. */
void kernel_download(struct file_query query, struct build_id build_id, struct kernel_files *files);
