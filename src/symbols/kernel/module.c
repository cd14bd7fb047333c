#include "symbols/kernel/module.h"

#include <stdio.h>

#include "formats/kernel/module_list.h"
#include "store/kernel_paths.h"
#include "symbols/embedded.h"
#include "symbols/kernel/module_file.h"

#define MODULE_NAME_SIZE 64

struct kernel_module {
	struct object object;
	struct kernel_image *image;
	char name[MODULE_NAME_SIZE], bracketed_name[MODULE_NAME_SIZE + sizeof("[]")];
	bool is_listed;		   /* in the build ID table */
	struct module_range range; /* `end` is 0 if it was not recorded */
	u64 base;		   /* the address of offset zero */

	struct once loaded;
	const struct kallsyms_source *source; /* NULL if none lists it where it was */
	struct kernel_files files;
	struct module_file file;
	enum unknown_reason reason; /* set if nothing gives names */
};

static struct kernel_module *module_of(const struct object *object)
{
	return container_of(object, struct kernel_module, object);
}

/* A module can be rebuilt and loaded again, and then tends to get the address that it had. */
static bool was_replaced(const struct kernel_module *module)
{
	const struct build_id *recorded = &module->object.identity.build_id;
	struct build_id running = running_module_build_id(module->name);

	return recorded->size && running.size && !build_id_matches(recorded, &running);
}

static void choose_source(struct kernel_module *module)
{
	for (enum source_kind kind = 0; kind < SOURCE_COUNT && !module->source; kind++) {
		const struct kallsyms_source *source = kallsyms_source(module->image, kind);

		if (!source)
			continue;
		if (!kallsyms_source_confirms(module->image, source, &module->range)) {
			bool listed = kallsyms_module(source->table, module->name);

			object_note_attempt(&module->object, source->path, "%s",
					    !source->same_boot ? "it is from another boot" :
					    listed ? "it has the module at another address" :
						     "it does not list the module");
			if (listed || !source->same_boot)
				module->reason = UNKNOWN_OTHER_BOOT;
		} else if (kind == SOURCE_RUNNING && was_replaced(module)) {
			object_note_attempt(&module->object, source->path,
					    "another build of the module is loaded now");
			module->reason = UNKNOWN_BUILD_ID_MISMATCH;
		} else {
			module->source = source;
		}
	}
}

static void find_files(struct kernel_module *module)
{
	struct file_query query = object_query(&module->object);
	struct build_id id = module->object.identity.build_id;

	if (!id.size && module->source && module->source->kind == SOURCE_RUNNING)
		id = running_module_build_id(module->name);
	kernel_find_module(query, id, module->name, &module->files);
	if (!module->files.symbols &&
	    (!module->source || module->object.catalog->options.source_lines))
		kernel_download(query, id, &module->files);
}

/* Where the two disagree, one is of another build; a matching build ID says which. */
static struct error *place_file(struct kernel_module *module)
{
	struct object *object = &module->object;
	struct elf_file *file = module->files.symbols;
	bool agrees = true;

	TRY(module_file_init(&module->file, object, &module->files));
	if (module->source)
		TRY(module_file_place_as_listed(&module->file, module->source->table, module->name,
						&agrees));
	if (!agrees && !build_id_matches(&object->identity.build_id, &file->build_id)) {
		object_note_attempt(object, file->path, "its functions do not lie as %s has them",
				    module->source->path);
		module_file_deinit(&module->file);
		return NULL;
	}
	if (!agrees) {
		object_note_attempt(object, module->source->path, "it lists another build");
		module->source = NULL;
	}
	if (!module->source) {
		module_file_place_as_loaded(&module->file, module->range.start);
		object->unverified =
			!object->identity.build_id.size && !object->catalog->options.symfs;
	}
	return module_file_finish(&module->file);
}

static void load_module(struct kernel_module *module)
{
	choose_source(module);
	find_files(module);

	struct error *error = module->files.symbols ? place_file(module) : NULL;

	if (error) {
		catalog_note_out_of_memory(module->object.catalog);
		module_file_deinit(&module->file);
		error_destroy(error);
	}
	if (module->source)
		object_note_attempt(&module->object, module->source->path, NULL);
	if (module->source || module->file.elf)
		module->reason = UNKNOWN_NONE;
	else if (module->files.reason)
		module->reason = module->files.reason;
	else if (!module->reason)
		module->reason = kallsyms_sources_reason(module->image);
}

static struct kernel_module *loaded(struct object *object)
{
	struct kernel_module *module = module_of(object);

	if (once_begin(&module->loaded)) {
		load_module(module);
		once_end(&module->loaded);
	}
	return module;
}

/* adrp x16, PAGE; add x16, x16, OFFSET; br x16 */
static bool is_arm64_veneer(struct kernel_module *module, u64 address)
{
	static const u32 masks[] = { 0x9f00001f, 0xffc003ff, 0xffffffff };
	static const u32 patterns[] = { 0x90000010, 0x91000210, 0xd61f0200 };
	const struct recording *recording = module->object.catalog->recording;
	u8 code[sizeof(patterns)];

	if (!recording || recording->environment.arch != ARCH_ARM64)
		return false;
	for (u64 back = 0; back < sizeof(code); back += sizeof(u32)) {
		bool matches =
			kallsyms_source_read(module->image, module->source->kind, address - back,
					     code, sizeof(code)) == sizeof(code);

		for (size_t i = 0; matches && i < ARRAY_SIZE(patterns); i++)
			matches = (load_u32(code + i * sizeof(u32), HOST_BIG_ENDIAN) & masks[i]) ==
				  patterns[i];
		if (matches)
			return true;
	}
	return false;
}

/* The loader puts stubs for far calls after the last function, and lists no symbol for them. */
static void find_listed_symbol(struct kernel_module *module, u64 address,
			       struct symbol_match *match)
{
	struct kallsyms_match found;

	match->reason = UNKNOWN_NO_SYMBOL;
	if (!kallsyms_find_loaded(module->source->table, address, module->range.end, &found))
		return;
	if (strcmp(found.owner, module->name) != 0) {
		/* The recorded size counts data that lies elsewhere, and so reaches too far. */
		if (module->range.end)
			kernel_image_find_unrecorded(module->image, address, match);
		return;
	}

	u64 offset = address - found.start;
	u64 size = module_file_function_size(&module->file, found.start);

	/* After a call that does not return, a function's end is a return address of its own. */
	if (size ? offset > size : is_arm64_veneer(module, address))
		return;
	*match = (struct symbol_match){ .name = found.name,
					.offset = offset,
					.size = size ? size : found.size,
					.is_data = found.is_data };
}

static void find_symbol(struct object *object, u64 offset, struct symbol_match *match)
{
	struct kernel_module *module = loaded(object);

	if (module->reason)
		match->reason = module->reason;
	else if (module->source)
		find_listed_symbol(module, module->base + offset, match);
	else
		symbol_table_match(&module->file.symbols, module->base + offset, match);
	if (!match->name && !module->file.elf)
		embedded_match(object, offset, match);
}

static void find_source(struct object *object, u64 offset, source_frames *frames)
{
	struct kernel_module *module = loaded(object);

	module_file_find_source(&module->file, module->base + offset, frames);
}

static size_t read_code(struct object *object, u64 offset, void *code, size_t size)
{
	struct kernel_module *module = loaded(object);
	u64 address = module->base + offset;
	size_t got = 0;

	for (enum source_kind kind = 0; kind < SOURCE_COUNT && !got; kind++) {
		const struct kallsyms_source *source = kallsyms_source(module->image, kind);

		if (source && kallsyms_source_confirms(module->image, source, &module->range) &&
		    (kind != SOURCE_RUNNING || source == module->source))
			got = kallsyms_source_read(module->image, kind, address, code, size);
	}
	return got ? got : module_file_read_code(&module->file, module->image, address, code, size);
}

/* perf shows the path only of a module that the recording's build ID table lists. */
static const char *display_name(struct object *object)
{
	struct kernel_module *module = module_of(object);

	return module->is_listed ? object->identity.path : module->bracketed_name;
}

static const char *file_position(struct object *object, UNUSED u64 *offset)
{
	return object->identity.path[0] == '/' ? object->identity.path : NULL;
}

static void init(struct object *object, const void *argument)
{
	struct kernel_module *module = module_of(object);
	const struct kernel_module *model = argument;

	module->image = model->image;
	module->base = model->base;
	module->source = model->source;
	module->range = (struct module_range){ module->name, model->range.start, model->range.end };
	strncpy(module->name, model->range.name, sizeof(module->name) - 1);
	snprintf(module->bracketed_name, sizeof(module->bracketed_name), "[%s]", module->name);
	module->is_listed = model->is_listed;
}

static void deinit(struct object *object)
{
	module_file_deinit(&module_of(object)->file);
	kernel_files_deinit(&module_of(object)->files);
}

static struct error *get(const struct kernel_module *model, const char *path,
			 const struct build_id *build_id, struct object **object)
{
	static const struct object_class class = {
		.size = sizeof(struct kernel_module),
		.ops = { find_symbol, find_source, read_code, display_name, deinit, file_position },
		.init = init,
	};
	const struct object *kernel = &model->image->object;
	const struct object_identity identity = {
		.kind = OBJECT_MODULE,
		.guest = kernel->identity.guest,
		.path = path,
		.build_id = *build_id,
		.instance =
			hash_u64(hash_u64(model->range.start) + model->range.end) + kernel->index,
	};

	return catalog_get(kernel->catalog, &identity, &class, model, object);
}

struct error *module_get(struct kernel_image *image, const char *path,
			 const struct build_id *build_id, u64 start, u64 end,
			 struct object **object)
{
	CLEANUP(buffer_deinit) struct buffer name = {};

	module_name_from_path(path, &name);

	const struct recording *recording = image->object.catalog->recording;
	const struct build_id *listed =
		recording ? recording_build_id(recording, path, image->object.identity.guest) :
			    NULL;
	const struct kernel_module model = { .image = image,
					     .is_listed = listed,
					     .base = start,
					     .range = { buffer_terminate(&name), start, end } };

	TRY(buffer_check(&name));
	return get(&model, path, listed && !build_id->size ? listed : build_id, object);
}

struct error *module_get_unrecorded(struct kernel_image *image,
				    const struct kallsyms_source *source, const char *name,
				    struct object **object)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	const struct kernel_module model = {
		.image = image,
		.source = source,
		.range = { name, kallsyms_module(source->table, name)->first_code, 0 },
	};

	buffer_printf(&path, "[%s]", name);
	TRY(buffer_check(&path));
	return get(&model, buffer_terminate(&path), &(struct build_id){}, object);
}

const struct module_range *module_range_of(const struct object *object)
{
	return &module_of(object)->range;
}
