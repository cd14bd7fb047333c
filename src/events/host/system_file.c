#include "events/host/system_file.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/vector.h"

#define TEXT_LIMIT (256 * MIB)

#define FORMAT_PATH(path, format)                                              \
	({                                                                     \
		va_list arguments;                                             \
		va_start(arguments, format);                                   \
		int length = vsnprintf(path, sizeof(path), format, arguments); \
		va_end(arguments);                                             \
		length >= 0 && (size_t)length < sizeof(path);                  \
	})

const char *system_text(struct arena *arena, const char *path_format, ...)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	char path[PATH_MAX];

	if (!FORMAT_PATH(path, path_format))
		return NULL;

	struct error *error = file_read(path, TEXT_LIMIT, &contents);

	if (error) {
		error_destroy(error);
		return NULL;
	}

	struct text text = text_trim(text_from_string(buffer_terminate(&contents)));

	return arena_copy(arena, text.at, text_length(text));
}

s64 system_number(s64 fallback, const char *path_format, ...)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	char path[PATH_MAX], *end;
	const char *text = FORMAT_PATH(path, path_format) ? system_text(&arena, "%s", path) : NULL;

	if (!text)
		return fallback;

	s64 number = strtoll(text, &end, 10);

	return end == text ? fallback : number;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

const char *const *system_names(struct arena *arena, const char *path_format, ...)
{
	static const char *const none[] = { NULL };
	AUTO_FREE VECTOR(const char *) names = {};
	char path[PATH_MAX];
	DIR *folder = FORMAT_PATH(path, path_format) ? opendir(path) : NULL;

	if (!folder)
		return none;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;

		const char *name = arena_string(arena, entry->d_name);

		if (!name || !vector_push(&names, name))
			break;
	}
	closedir(folder);
	vector_sort(&names, compare_names);
	if (!vector_push(&names, NULL))
		return none;
	return arena_copy(arena, names.items, names.count * sizeof(*names.items)) ?: none;
}

struct text system_field(const char *lines, const char *key)
{
	struct text rest = text_from_string(lines ?: ""), line, name;

	while (text_next_line(&rest, &line, NULL)) {
		if (text_next_field(&line, ':', &name) && text_equals(name, key))
			return text_trim(line);
	}
	return text_from_string("");
}

u64 system_field_number(const char *lines, const char *key)
{
	struct text value = system_field(lines, key);
	u64 number;

	return text_decimal(&value, &number) ? number : 0;
}
