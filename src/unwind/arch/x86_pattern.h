/* Recognizes x86 instructions by their bytes. */
#pragma once

#include "base/common.h"

/* A string of instruction bytes; each `?` matches any byte. */
struct pattern {
	const char *bytes;
	u8 size;
};

#define PATTERN(text)                  \
	{                              \
		text, sizeof(text) - 1 \
	}

static inline bool pattern_matches(const struct pattern *pattern, const u8 *code, size_t size)
{
	if (size < pattern->size)
		return false;
	for (size_t i = 0; i < pattern->size; i++) {
		if (pattern->bytes[i] != '?' && (u8)pattern->bytes[i] != code[i])
			return false;
	}
	return true;
}
