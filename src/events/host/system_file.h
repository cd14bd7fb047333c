/*
 * The small text files and the folders of /proc and /sys. Many are optional, so one that cannot be
 * read is simply absent. Any thread may call, with an arena of its own.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* The contents, trimmed; NULL if absent. */
const char *system_text(struct arena *arena, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* A decimal number, or `fallback`. */
s64 system_number(s64 fallback, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* The names in a folder that start with no dot, sorted and ending with NULL. Never NULL. */
const char *const *system_names(struct arena *arena, const char *path_format, ...)
	PRINTF_LIKE(2, 3);

/* In lines of "KEY: value": the first value of `key`; empty if there is none or `lines` is NULL. */
struct text system_field(const char *lines, const char *key);

/* The number that such a value starts with, or 0. */
u64 system_field_number(const char *lines, const char *key);

/* A file of /proc/sys/kernel. */
static inline s64 kernel_setting(const char *name, s64 fallback)
{
	return system_number(fallback, "/proc/sys/kernel/%s", name);
}
