/* Where the files of a recorded kernel may lie. Any thread may call. */
#pragma once

#include "store/kernel_files.h"
#include "symbols/kernel/sources.h"

/* A path to free, which need not exist; NULL if this recording has no source of that kind. */
char *kallsyms_place(struct kernel_image *image, enum source_kind kind);

/* Each tries its places from the fullest kind of file to the barest. */
void search_vmlinux_places(const struct kernel_search *search);

/* `path` is the recorded one, or "[name]". */
void search_module_places(const struct kernel_search *search, const char *path, const char *name);
