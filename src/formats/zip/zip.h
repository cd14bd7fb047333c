/*
 * The directory of a zip file, such as an APK. Android's loader and others map libraries straight
 * from members that are stored without compression, so all that is needed is where those lie, which
 * libarchive does not tell. ZIP64 is not read: no such loader takes it.
 */
#pragma once

#include "base/cursor.h"

struct zip_member {
	struct bytes name;
	u64 offset, size; /* of its contents, which lie inside the file */
};

struct zip_walk {
	struct bytes file;
	struct cursor directory;
	u64 prefix; /* the size of what was put before the zip, such as a script */
};

/* Whether the file begins as a zip does. */
bool zip_has_magic(int fd);

/* False if it is no zip. */
bool zip_begin(struct bytes file, struct zip_walk *walk);

/* The next member that is stored as it is. False past the last, and at damage. */
bool zip_next_stored(struct zip_walk *walk, struct zip_member *member);
