/*
 * Where the cache keeps a file that its recording gives no ID: under a label made of what tells
 * that recording from all others. Only `archive` and `buildid-cache --add` store there, and only
 * files that passed the rule of evidence.
 */
#pragma once

#include "formats/perfdata/recording.h"

/* `inode` tells apart files that had one path; it may be 0. None for a NULL recording. */
struct build_id recording_label(const struct recording *recording, const char *path, u64 inode);
