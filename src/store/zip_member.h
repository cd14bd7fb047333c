/* Libraries that are mapped from inside a zip or APK. Any thread may call. */
#pragma once

#include "store/search.h"

/* simpleperf writes the path of such a library as "ZIP!/MEMBER". */
#define ZIP_MEMBER_SEPARATOR "!/"

/* Whether the name is a zip's, so that each mapping may be of another library. */
bool is_zip_name(const char *path);

/*
 * These give an open candidate the member as its `elf`. If it is no zip, they leave that NULL, and
 * give no error. The first takes the member that holds an offset, and says where that begins.
 */
MUST_CHECK struct error *zip_open_at(struct candidate *candidate, u64 offset, u64 *member_offset);
MUST_CHECK struct error *zip_open_named(struct candidate *candidate, const char *name);
