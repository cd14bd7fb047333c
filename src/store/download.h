/*
 * Files from debuginfod servers: how long they are waited for, and whether their answers hold. The
 * store's `debuginfod_urls` only turns it on. Any thread may call.
 */
#pragma once

#include "store/debuginfod.h"
#include "store/search.h"

/* For the store. NULL when memory runs out. */
struct downloads *downloads_create(struct store *store);
void downloads_destroy(struct downloads *downloads);

/*
 * The path of a file that has the ID, which lives as long as the store; or NULL. It blocks, asks
 * once for each file, and reports progress and trouble itself. Call it when local files fall short.
 */
const char *download_file(struct store *store, const struct build_id *id, enum download_kind kind);

/* The same for a source file of that build, by the absolute path that its DWARF gives. */
const char *download_source(struct store *store, const struct build_id *id, const char *path);

/* Downloads the file as a candidate, unless the search is done. */
void search_download(struct search *search, const struct build_id *id, enum download_kind kind);
