/* A build ID as perf.data holds it: at most 20 bytes, the rest of a longer one cut off. */
#pragma once

#include "base/common.h"

#define BUILD_ID_MAX 20
#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX + 1)

struct build_id {
	u8 size;		/* 0: none */
	u8 bytes[BUILD_ID_MAX]; /* zero beyond `size` */
};

/* An ID of nothing but zeros, which some recorders write for "unknown", comes out as none. */
struct build_id build_id_from(const void *bytes, size_t size);

/* False if either is none. Old recordings pad short IDs to 20 bytes with zeros; those match. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

/* Lower-case hex. Returns `text`. */
const char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

MUST_CHECK bool build_id_parse(const char *text, size_t length, struct build_id *id);
