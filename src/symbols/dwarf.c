#include "symbols/dwarf.h"

#include "base/sort.h"
#include "formats/dwarf/call_sites.h"
#include "formats/dwarf/scopes.h"
#include "formats/dwarf/unit_index.h"
#include "store/dwarf_companions.h"
#include "symbols/dwarf_names.h"

struct decoded_unit {
	struct split_unit *split;
	struct line_table lines;
	struct scope_tree scopes;
	struct decoded_unit *next;
};

struct dwarf {
	struct catalog *catalog;
	const char *object_path;
	struct dwarf_listener listener;
	struct unit_file file;
	struct unit_index index;
	struct companions companions;

	_Atomic(struct decoded_unit *) decoded; /* all of them, to free */
	struct once variables_once, defined_once;
	variables variables;
	struct table defined_functions;

	struct dwarf_names names;
};

static void check_memory(struct dwarf *dwarf, bool enough)
{
	if (!enough)
		catalog_note_out_of_memory(dwarf->catalog);
}

static void note_loss(struct dwarf_listener *listener, struct error *loss)
{
	const struct dwarf *dwarf = container_of(listener, struct dwarf, listener);
	struct catalog *catalog = dwarf->catalog;

	/* A path in the cache does not tell whose the file is. */
	if (!starts_with(loss->message, dwarf->object_path))
		loss = error_wrap(loss, "%s", dwarf->object_path);
	if (loss->code == ERROR_NO_MEMORY)
		catalog_note_out_of_memory(catalog);
	else
		log_loss(catalog->options.log,
			 "%s, so source lines and inline frames may be missing", loss->message);
	error_destroy(loss);
}

static struct unit_file *find_supplement(struct unit_file *file)
{
	return companions_supplement(&container_of(file, struct dwarf, file)->companions);
}

static u64 lowest_code_address(const struct elf_file *file)
{
	u64 lowest = UINT64_MAX;

	for (size_t i = 0; i < file->section_count; i++) {
		if (file->sections[i].flags & SHF_EXECINSTR)
			lowest = MIN(lowest, file->sections[i].address);
	}
	return lowest == UINT64_MAX ? 0 : lowest;
}

struct dwarf *dwarf_create(struct object *object, struct elf_file *file)
{
	struct dwarf *dwarf = calloc(1, sizeof(*dwarf));

	if (!dwarf)
		return NULL;
	dwarf->file.sections.elf = dwarf->companions.main = file;
	dwarf->catalog = dwarf->names.catalog = object->catalog;
	dwarf->object_path = object->identity.path;
	dwarf->listener.note_loss = note_loss;
	dwarf->file.sections.listener = dwarf->companions.listener = &dwarf->listener;
	dwarf->file.find_supplement = find_supplement;
	dwarf->file.lowest_code_address = file->type == ET_REL ? 1 : lowest_code_address(file);
	dwarf->companions.query = object_query(object);
	if (file->type == ET_REL && !dwarf_sections_lay_out(&dwarf->file.sections)) {
		free(dwarf);
		return NULL;
	}
	return dwarf;
}

void dwarf_destroy(struct dwarf *dwarf)
{
	if (!dwarf)
		return;
	for (struct decoded_unit *decoded = dwarf->decoded, *next; decoded; decoded = next) {
		next = decoded->next;
		split_unit_destroy(decoded->split);
		line_table_deinit(&decoded->lines);
		scope_tree_deinit(&decoded->scopes);
		free(decoded);
	}
	unit_file_deinit(&dwarf->file);
	companions_deinit(&dwarf->companions);
	unit_index_deinit(&dwarf->index);
	table_deinit(&dwarf->defined_functions);
	vector_deinit(&dwarf->variables);
	dwarf_names_deinit(&dwarf->names);
	free(dwarf);
}

/* A skeleton keeps the lines, and sometimes a copy of the inlined calls. */
static struct decoded_unit *decode(struct dwarf *dwarf, struct unit *unit)
{
	if (once_begin(&unit->decoded_once)) {
		struct decoded_unit *decoded = unit->decoded = calloc(1, sizeof(*decoded));

		if (decoded) {
			decoded->next = atomic_exchange(&dwarf->decoded, decoded);
			decoded->lines.has_parts = dwarf->catalog->options.source_columns;
			decoded->split = split_unit_find(&dwarf->companions, unit);
		}
		check_memory(dwarf, decoded && line_table_decode(&decoded->lines, unit) &&
					    scope_tree_decode(
						    &decoded->scopes,
						    decoded->split ? decoded->split->unit : unit));
		once_end(&unit->decoded_once);
	}
	return unit->decoded;
}

static const struct decoded_unit *decode_at(struct dwarf *dwarf, u64 address)
{
	struct unit *unit = unit_index_find(&dwarf->index, &dwarf->file, address);

	return unit ? decode(dwarf, unit) : NULL;
}

static const char *name_of(struct dwarf *dwarf, const struct scope_tree *tree, struct scope *scope)
{
	const char *name = atomic_load(&scope->name);

	if (!name) {
		struct declaration function = declaration_read_name(tree->unit, scope->named_by);

		name = dwarf_names_shown(&dwarf->names, tree->unit, &function,
					 scope->parent != NO_SCOPE);
		atomic_store(&scope->name, name);
	}
	return name;
}

static const char *path_of(struct dwarf *dwarf, const struct line_table *lines, u32 number)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct line_file *file = number < lines->files.count ? &lines->files.items[number] : NULL;

	if (!file || !file->name)
		return NULL;
	if (!atomic_load(&file->path)) {
		line_table_path(lines, file, &path);
		atomic_store(&file->path, dwarf_names_keep(&dwarf->names, &path));
	}
	return atomic_load(&file->path);
}

static void set_file(struct dwarf *dwarf, const struct line_table *lines, u32 number,
		     struct source_frame *frame)
{
	frame->file = path_of(dwarf, lines, number);
	frame->checksum = frame->file ? lines->files.items[number].checksum : NULL;
}

static struct source_declaration declared_at(struct dwarf *dwarf,
					     const struct declaration *declaration)
{
	const struct unit *unit = declaration->file_unit;
	/* The numbers of a split unit's files are those of its skeleton. */
	const struct decoded_unit *decoded =
		unit ? decode(dwarf, (struct unit *)(unit->file->skeleton ?: unit)) : NULL;

	return (struct source_declaration){
		.name = declaration->name,
		.file = decoded ? path_of(dwarf, &decoded->lines, declaration->file) : NULL,
		.line = declaration->line,
		.address = declaration->address,
	};
}

static void add_detail(struct dwarf *dwarf, const struct decoded_unit *decoded,
		       const struct scope *scope, struct line_part part, bool is_approximate,
		       struct source_details *details)
{
	struct source_detail detail = { .column = part.column,
					.discriminator = part.discriminator,
					.is_approximate = is_approximate };

	if (decoded->lines.directories.count)
		detail.directory = decoded->lines.directories.items[0];
	if (scope && details->with_declarations) {
		struct declaration declaration =
			declaration_read(decoded->scopes.unit, scope->entry);

		detail.has_linkage_name = declaration.linkage_name;
		detail.function = declared_at(dwarf, &declaration);
	}
	check_memory(dwarf, vector_push(&details->list, detail));
}

/* The entries that the names of a chain of calls come from lie far apart. */
static void prefetch_entries(const struct scope_tree *tree, const struct scope *scope)
{
	for (; scope && !atomic_load(&scope->name); scope = scope_parent(tree, scope))
		prefetch_line(tree->unit->bytes.data + scope->named_by);
}

void dwarf_find_details(struct dwarf *dwarf, u64 address, source_frames *frames,
			struct source_details *details)
{
	const struct decoded_unit *decoded = decode_at(dwarf, address);

	if (!decoded)
		return;

	const struct line_row *exact = line_table_find(&decoded->lines, address), *row = exact;
	struct scope *scope = scope_tree_find(&decoded->scopes, address);
	struct source_frame frame = {};
	struct line_part part = {};

	prefetch_entries(&decoded->scopes, scope);
	if (details && details->skips_line_zero)
		row = line_table_find_numbered(&decoded->lines, address);

	bool is_approximate = row != exact;

	if (row) {
		set_file(dwarf, &decoded->lines, row->file, &frame);
		frame.line = row->line;
		part = line_table_part(&decoded->lines, row);
	} else if (!scope) {
		return;
	}
	for (;; scope = scope_parent(&decoded->scopes, scope)) {
		frame.function = scope ? name_of(dwarf, &decoded->scopes, scope) : NULL;
		check_memory(dwarf, vector_push(frames, frame));
		if (details)
			add_detail(dwarf, decoded, scope, part, is_approximate, details);
		if (!scope || scope->parent == NO_SCOPE)
			return;
		set_file(dwarf, &decoded->lines, scope->call_file, &frame);
		frame.line = scope->call_line;
		part = scope->call_part;
		is_approximate = false;
	}
}

void dwarf_find_source(struct dwarf *dwarf, u64 address, source_frames *frames)
{
	dwarf_find_details(dwarf, address, frames, NULL);
}

/* The entry of the physical function at an address, and its unit; or NULL. */
static const struct unit *find_function(struct dwarf *dwarf, u64 address, u64 *entry)
{
	const struct decoded_unit *decoded = decode_at(dwarf, address);
	const struct address_range *range =
		decoded ? range_map_find(&decoded->scopes.functions, address) : NULL;

	if (!range)
		return NULL;
	*entry = decoded->scopes.scopes.items[range->value].entry;
	return decoded->scopes.unit;
}

const char *dwarf_function_at(struct dwarf *dwarf, u64 address)
{
	u64 entry;
	const struct unit *unit = find_function(dwarf, address, &entry);

	if (!unit)
		return NULL;

	struct declaration function = declaration_read_name(unit, entry);

	return dwarf_names_qualified(&dwarf->names, unit, &function);
}

const char *dwarf_find_callee(struct dwarf *dwarf, u64 return_address)
{
	struct declaration callee;
	u64 caller;
	const struct unit *unit = find_function(dwarf, return_address - 1, &caller);

	if (!unit || !call_site_find(unit, caller, return_address, &callee))
		return NULL;
	return dwarf_names_qualified(&dwarf->names, unit, &callee);
}

/* For a skeleton, this is the split unit with its entries. */
static const struct unit *full_unit_at(struct dwarf *dwarf, u64 offset)
{
	struct unit *unit = unit_at(&dwarf->file, offset);
	const struct decoded_unit *skeleton = unit && unit->dwo_id ? decode(dwarf, unit) : NULL;

	return skeleton && skeleton->split ? skeleton->split->unit : unit;
}

bool dwarf_defines_function(struct dwarf *dwarf, const char *name)
{
	if (once_begin(&dwarf->defined_once)) {
		unit_file_survey(&dwarf->file);
		vector_for_each(start, &dwarf->file.starts) {
			const struct unit *unit = full_unit_at(dwarf, *start);

			check_memory(dwarf, !unit || defined_functions_add(
							     &dwarf->defined_functions, unit));
		}
		once_end(&dwarf->defined_once);
	}
	return table_find(&dwarf->defined_functions, hash_bytes(name, strlen(name)));
}

static const variables *variables_of(struct dwarf *dwarf)
{
	if (once_begin(&dwarf->variables_once)) {
		unit_file_survey(&dwarf->file);
		vector_for_each(start, &dwarf->file.starts) {
			const struct unit *unit = full_unit_at(dwarf, *start);

			check_memory(dwarf, !unit || variables_add(&dwarf->variables, unit));
		}
		check_memory(dwarf, vector_sort_by_key(&dwarf->variables));
		once_end(&dwarf->variables_once);
	}
	return &dwarf->variables;
}

struct source_declaration dwarf_find_variable(struct dwarf *dwarf, u64 address)
{
	const variables *all = variables_of(dwarf);
	const struct variable *variable = vector_floor(all, address, address);

	if (!variable || variable->address != address)
		return (struct source_declaration){};

	struct declaration declaration = declaration_read(variable->unit, variable->entry);

	return declared_at(dwarf, &declaration);
}

void dwarf_find_locals(struct dwarf *dwarf, u64 address, source_locals *found)
{
	u64 function;
	const struct unit *unit = find_function(dwarf, address, &function);
	AUTO_FREE locals list = {};

	if (!unit)
		return;

	const struct scope *scope = scope_tree_find(&decode_at(dwarf, address)->scopes, address);

	check_memory(dwarf, locals_add(&list, unit, function, scope->entry));
	vector_for_each(local, &list) {
		struct declaration declaration = declaration_read(unit, local->entry);
		struct source_local named = { declaration_read(unit, local->function).name,
					      declared_at(dwarf, &declaration), local->slot };

		check_memory(dwarf, vector_push(found, named));
	}
}

bool dwarf_section_address(const struct dwarf *dwarf, const char *name, u64 offset, u64 *address)
{
	const struct dwarf_sections *sections = &dwarf->file.sections;
	const struct elf_section *section = elf_file_section(sections->elf, name);

	if (!section || !sections->addresses || offset >= section->size)
		return false;
	*address = sections->addresses[section - sections->elf->sections] + offset;
	return true;
}

void dwarf_find_source_in_section(struct dwarf *dwarf, const char *name, u64 offset,
				  source_frames *frames)
{
	u64 address;

	if (dwarf_section_address(dwarf, name, offset, &address))
		dwarf_find_source(dwarf, address, frames);
}

struct error *dwarf_visit_companions(struct dwarf *dwarf, used_file_visitor *visit, void *context)
{
	return companions_visit(&dwarf->companions, &dwarf->file, visit, context);
}
