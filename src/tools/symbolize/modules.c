#include "tools/symbolize/modules.h"

#include <ctype.h>

#include "symbols/file_object.h"

/* The search only notes that a file did not serve. Opening it again tells why, in full. */
static struct error *explain_absence(const char *name, bool is_build_id)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;

	if (is_build_id)
		return error_create(ERROR_NOT_FOUND, "found no file with the build ID %s", name);
	TRY(elf_file_open(name, &file));
	return error_create(ERROR_UNSUPPORTED, "%s has no code, symbols or DWARF", name);
}

static struct error *open_module(struct modules *modules, struct module *module, bool is_build_id)
{
	const char *name = module->name;
	struct object *object;

	TRY(symbolizer_object(modules->catalog, is_build_id ? NULL : name,
			      is_build_id ? name : NULL, &object));
	module->file = file_object_layout(object);
	if (!module->file)
		return explain_absence(name, is_build_id);
	module->object = object;
	return symbolizer_preload(object, modules->jobs);
}

static struct error *add_module(struct modules *modules, const char *name, bool is_build_id)
{
	struct module *module = arena_alloc(&modules->arena, sizeof(*module));
	char *shown = arena_string(&modules->arena, name);

	TRY_ALLOC(module && shown);
	for (char *at = shown; is_build_id && *at; at++)
		*at = (char)toupper((u8)*at);
	*module = (struct module){ .name = shown };
	TRY_ALLOC(vector_push(&modules->lists[is_build_id], module));
	module->fault = open_module(modules, module, is_build_id);
	TRY_ALLOC(!modules->catalog->out_of_memory &&
		  (!module->fault || module->fault->code != ERROR_NO_MEMORY));
	return NULL;
}

struct error *modules_get(struct modules *modules, struct text name, bool is_build_id,
			  struct module **module, bool *is_new)
{
	struct interner *names = &modules->names[is_build_id];
	u32 number = interner_add(names, name.at, text_length(name));

	TRY_ALLOC(number != INTERNER_NONE);
	*is_new = number == modules->lists[is_build_id].count;
	if (*is_new)
		TRY(add_module(modules, (const char *)names->keys.items[number].data, is_build_id));
	*module = modules->lists[is_build_id].items[number];
	return NULL;
}

void modules_deinit(struct modules *modules)
{
	for (size_t i = 0; i < ARRAY_SIZE(modules->lists); i++) {
		vector_for_each(module, &modules->lists[i]) {
			error_destroy((*module)->fault);
			symbol_files_deinit(&(*module)->symbol_files);
		}
		vector_deinit(&modules->lists[i]);
		interner_deinit(&modules->names[i]);
	}
	arena_deinit(&modules->arena);
}
