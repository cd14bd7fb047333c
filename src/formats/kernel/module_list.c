#include "formats/kernel/module_list.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/elf/elf_file.h"

#define MAX_LIST_SIZE (16 * MIB)
#define MAX_NOTE_SIZE (4 * KIB)

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS [(TAINTS)]" */
static bool parse_line(struct text line, struct text *name, struct loaded_module *module)
{
	const int unused_columns = 3;

	*name = text_word(&line);
	if (!text_decimal(&line, &module->size))
		return false;
	for (int i = 0; i < unused_columns; i++)
		text_word(&line);
	return text_hex(&line, &module->address);
}

static int compare_modules(const void *left, const void *right)
{
	const struct loaded_module *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address) :
					  strcmp(a->name, b->name);
}

struct error *module_list_parse(struct module_list *list, struct bytes contents, const char *path)
{
	struct text text = text_from_file(contents), line, name;
	size_t number = 0;

	while (text_next_line(&text, &line, &number)) {
		struct loaded_module module;

		if (!parse_line(line, &name, &module))
			return error_create(ERROR_CORRUPT, "%s: line %zu is not a line of %s", path,
					    number, RUNNING_MODULES);
		TRY_ALLOC(module.name = arena_copy(&list->arena, name.at, text_length(name)));
		TRY_ALLOC(vector_push(&list->modules, module));
	}
	vector_sort(&list->modules, compare_modules);
	return NULL;
}

struct error *module_list_read(struct module_list *list, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};

	TRY(file_read(path, MAX_LIST_SIZE, &contents));
	return module_list_parse(list, buffer_bytes(&contents), path);
}

void module_list_deinit(struct module_list *list)
{
	vector_deinit(&list->modules);
	arena_deinit(&list->arena);
}

void module_name_from_path(const char *path, struct buffer *name)
{
	const char *file = base_name(path);

	file += *file == '[';

	const char *extension = strstr(file, ".ko");
	const char *end = extension ? extension : file + strcspn(file, "]");

	for (; file < end; file++)
		buffer_char(name, *file == '-' ? '_' : *file);
}

struct build_id running_module_build_id(const char *name)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	CLEANUP(buffer_deinit) struct buffer note = {};

	buffer_printf(&path, "/sys/module/%s/notes/.note.gnu.build-id", name);
	error_destroy(file_read(buffer_terminate(&path), MAX_NOTE_SIZE, &note));
	return elf_notes_build_id(buffer_bytes(&note), false);
}
