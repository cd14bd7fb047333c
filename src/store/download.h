/*
 * Files from debuginfod servers, through libdebuginfod. It is loaded on first use, and takes the
 * servers and its other settings from the environment; the store's `debuginfod_urls` only turns
 * it on. Any thread may call.
 */
#pragma once

#include "store/search.h"

/* For the store. NULL when memory runs out. */
struct downloads *downloads_create(struct store *store);
void downloads_destroy(struct downloads *downloads);

enum download_kind {
	DOWNLOAD_DEBUGINFO,  /* symbols and DWARF: a separate debug file, vmlinux or a dwz file */
	DOWNLOAD_EXECUTABLE, /* code and unwind tables */
	DOWNLOAD_KIND_COUNT,
};

/*
 * The path of a file that has the ID, which lives as long as the store; or NULL. It blocks, asks
 * once for each file, and reports progress and trouble itself. Call it when local files fall short.
 */
const char *download_file(struct store *store, const struct build_id *id, enum download_kind kind);

/* Downloads the file as a candidate, unless the search is done. */
void search_download(struct search *search, const struct build_id *id, enum download_kind kind);
