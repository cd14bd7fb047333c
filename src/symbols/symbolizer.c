#include "symbols/symbolizer.h"

#include "base/parallel.h"
#include "symbols/elf/program_symbols.h"
#include "symbols/file_object.h"

struct error *symbolizer_create(const struct symbol_options *options, struct catalog **catalog)
{
	struct symbol_options own = *options;

	/* Each path comes from the caller, who thereby points at it. */
	own.trust_paths = true;
	return catalog_create(&own, NULL, catalog);
}

struct error *symbolizer_object(struct catalog *catalog, const char *path, const char *build_id,
				struct object **object)
{
	struct object_identity identity = { .kind = OBJECT_FILE,
					    .path = path ? path : "[unknown]" };
	AUTO_FREE char *absolute = path && path[0] != '/' ? realpath(path, NULL) : NULL;

	if (!path && !build_id)
		return error_create(ERROR_USAGE, "an object needs a path or a build ID");
	if (build_id && !build_id_parse(build_id, MIN(strlen(build_id), 2 * (size_t)BUILD_ID_MAX),
					&identity.build_id))
		return error_create(ERROR_USAGE, "'%s' is not a build ID in hex", build_id);
	if (absolute)
		identity.path = absolute;
	return file_object_get(catalog, &identity, object);
}

/* Those that take longest to expand come first. NULL stands for the symbols. */
static const char *const preloaded[] = {
	".debug_info",	 NULL, ".debug_str", ".debug_line", ".debug_rnglists", ".debug_ranges",
	".debug_abbrev",
};

static struct error *preload(void *object, size_t index, UNUSED size_t thread)
{
	struct elf_file *file = file_object_file(object, NEED_DWARF);

	if (!preloaded[index])
		file_object_symbols(object);
	else if (file)
		elf_file_named_data(file, preloaded[index]);
	return NULL;
}

struct error *symbolizer_preload(struct object *object, unsigned int jobs)
{
	return parallel_for(ARRAY_SIZE(preloaded), jobs, preload, object);
}

static bool wants_source(const struct object *object)
{
	return object->catalog->options.inline_frames || object->catalog->options.source_lines;
}

static void find_at_address(struct object *object, u64 address, struct symbolization *result)
{
	file_object_match(object, address, &result->symbol);
	if (wants_source(object))
		file_object_find_details(object, address, &result->frames, &result->details);
}

/* Each section of a relocatable file starts at zero, so an address alone says nothing there. */
static void find_in_section(struct object *object, const struct elf_file *file, const char *name,
			    u64 offset, struct symbolization *result)
{
	struct dwarf *dwarf = wants_source(object) ? file_object_dwarf(object) : NULL;
	const struct elf_section *section = elf_file_section(file, name);
	u64 address;

	if (section)
		program_symbols_match_in_section(file_object_symbols(object),
						 section - file->sections, offset, &result->symbol);
	if (dwarf && dwarf_section_address(dwarf, name, offset, &address))
		dwarf_find_details(dwarf, address, &result->frames, &result->details);
}

static void find_in_file(struct query query, const struct elf_file *file,
			 struct symbolization *result)
{
	const struct elf_section *section =
		query.section ? elf_file_section(file, query.section) : NULL;

	if (file->type == ET_REL)
		find_in_section(query.object, file, query.section ?: ".text", query.value, result);
	else if (!query.section)
		find_at_address(query.object, query.value, result);
	else if (section && query.value < section->size)
		find_at_address(query.object, section->address + query.value, result);
}

struct error *symbolizer_find_code(struct query query, struct symbolization *result)
{
	const struct elf_file *file =
		query.kind == QUERY_ADDRESS ? file_object_layout(query.object) : NULL;

	result->symbol = (struct symbol_match){ .reason = UNKNOWN_NO_SYMBOL };
	result->frames.count = result->details.list.count = 0;
	if (file) {
		find_in_file(query, file, result);
	} else {
		/* Without a file this finds nothing, but gives the reason. */
		object_find_symbol(query.object, query.value, &result->symbol);
		if (wants_source(query.object))
			object_find_source(query.object, query.value, &result->frames);
	}
	TRY_ALLOC(vector_extend(&result->details.list, result->frames.count));
	TRY_ALLOC(!query.object->catalog->out_of_memory);
	return NULL;
}

void symbolization_deinit(struct symbolization *result)
{
	vector_deinit(&result->frames);
	vector_deinit(&result->details.list);
}

struct error *symbolizer_find_locals(struct object *object, u64 address, source_locals *found)
{
	struct dwarf *dwarf = file_object_dwarf(object);

	found->count = 0;
	if (dwarf && (file_object_layout(object)->type != ET_REL ||
		      dwarf_section_address(dwarf, ".text", address, &address)))
		dwarf_find_locals(dwarf, address, found);
	TRY_ALLOC(!object->catalog->out_of_memory);
	return NULL;
}

struct error *symbolizer_find_data(struct object *object, u64 address, struct symbol_match *symbol,
				   struct source_declaration *declaration)
{
	struct dwarf *dwarf = file_object_dwarf(object);

	*symbol = (struct symbol_match){};
	*declaration = (struct source_declaration){};
	program_symbols_match(file_object_symbols(object), address, symbol);
	if (dwarf && symbol->name)
		*declaration = dwarf_find_variable(dwarf, address - symbol->offset);
	TRY_ALLOC(!object->catalog->out_of_memory);
	return NULL;
}
