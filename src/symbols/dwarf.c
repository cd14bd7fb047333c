#include "symbols/dwarf.h"

#include "base/sort.h"
#include "formats/dwarf/declarations.h"
#include "formats/dwarf/scopes.h"
#include "store/dwarf_companions.h"
#include "symbols/catalog.h"
#include "symbols/demangle.h"

struct decoded_unit {
	struct split_unit *split;
	struct line_table lines;
	struct scope_tree scopes;
	struct decoded_unit *next;
};

struct dwarf {
	struct catalog *catalog;
	struct dwarf_listener listener;
	struct unit_file file;
	struct companions companions;

	/* From addresses to the offsets of units: those in .debug_aranges, and the others. */
	struct once listed_once, unlisted_once;
	address_ranges listed, unlisted;
	struct table is_listed;

	_Atomic(struct decoded_unit *) decoded; /* all of them, to free */
	struct once variables_once;
	variables variables;

	pthread_mutex_t strings_lock;
	struct interner strings;
	struct table readable_names; /* by the address of the mangled one */
};

static void check_memory(struct dwarf *dwarf, bool enough)
{
	if (!enough)
		catalog_note_out_of_memory(dwarf->catalog);
}

static void note_loss(struct dwarf_listener *listener, struct error *loss)
{
	catalog_note_out_of_memory(container_of(listener, struct dwarf, listener)->catalog);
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
	dwarf->catalog = object->catalog;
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
	vector_deinit(&dwarf->listed);
	vector_deinit(&dwarf->unlisted);
	table_deinit(&dwarf->is_listed);
	vector_deinit(&dwarf->variables);
	interner_deinit(&dwarf->strings);
	table_deinit(&dwarf->readable_names);
	free(dwarf);
}

/* One unit's part of .debug_aranges. */
static bool read_address_set(struct dwarf *dwarf, struct cursor *section)
{
	const u8 *start = section->at;
	u8 offset_size;
	struct cursor set = dwarf_take_contribution(section, &offset_size);

	cursor_u16(&set); /* version */

	u64 unit = cursor_uint(&set, offset_size);
	u8 size = cursor_u8(&set), segment_size = cursor_u8(&set);

	if (set.failed || segment_size || (size != sizeof(u32) && size != sizeof(u64)))
		return true;
	cursor_skip(&set, align_up(set.at - start, 2 * size) - (set.at - start));
	while (cursor_left(&set)) {
		u64 address = cursor_uint(&set, size), end = address + cursor_uint(&set, size);

		if (address < end && address >= dwarf->file.lowest_code_address &&
		    (!vector_push(&dwarf->listed, (struct address_range){ address, end, unit }) ||
		     !table_insert(&dwarf->is_listed, unit)))
			return false;
	}
	return true;
}

static const address_ranges *listed_units(struct dwarf *dwarf)
{
	if (once_begin(&dwarf->listed_once)) {
		struct cursor section = dwarf_cursor(&dwarf->file.sections, DEBUG_ARANGES, 0);

		while (cursor_left(&section))
			check_memory(dwarf, read_address_set(dwarf, &section));
		check_memory(dwarf, range_map_finish(&dwarf->listed));
		once_end(&dwarf->listed_once);
	}
	return &dwarf->listed;
}

/* Clang writes no .debug_aranges, and a program may mix its units with GCC's. */
static const address_ranges *unlisted_units(struct dwarf *dwarf)
{
	if (once_begin(&dwarf->unlisted_once)) {
		unit_file_survey(&dwarf->file);
		vector_for_each(start, &dwarf->file.starts) {
			const struct unit *unit = table_find(&dwarf->is_listed, *start) ?
							  NULL :
							  unit_at(&dwarf->file, *start);

			if (!unit)
				continue;
			check_memory(dwarf,
				     unit_add_ranges(unit, &unit->root, *start, &dwarf->unlisted));
			elf_file_release(dwarf->file.sections.elf, unit->bytes);
		}
		check_memory(dwarf, range_map_finish(&dwarf->unlisted));
		once_end(&dwarf->unlisted_once);
	}
	return &dwarf->unlisted;
}

static struct unit *unit_of_address(struct dwarf *dwarf, u64 address)
{
	const struct address_range *range = range_map_find(listed_units(dwarf), address);

	if (!range)
		range = range_map_find(unlisted_units(dwarf), address);
	return range ? unit_at(&dwarf->file, range->value) : NULL;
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

static const char *keep(struct dwarf *dwarf, struct buffer *text)
{
	pthread_mutex_lock(&dwarf->strings_lock);

	const char *kept = interner_string(&dwarf->strings, buffer_terminate(text));

	pthread_mutex_unlock(&dwarf->strings_lock);
	check_memory(dwarf, kept && !text->failed);
	return kept;
}

/* A function is inlined in many places, and its name is long: demangle it once. */
static const char *readable_name(struct dwarf *dwarf, const char *raw)
{
	CLEANUP(buffer_deinit) struct buffer readable = {};
	enum demangling style = demangling_of(&dwarf->catalog->options);

	if (!raw || style == DEMANGLE_NOTHING || !may_be_mangled(raw))
		return raw;
	pthread_mutex_lock(&dwarf->strings_lock);

	const char *name = table_get(&dwarf->readable_names, (uintptr_t)raw);

	pthread_mutex_unlock(&dwarf->strings_lock);
	if (name)
		return name;
	name = demangle(raw, style, &readable) ? keep(dwarf, &readable) : raw;
	pthread_mutex_lock(&dwarf->strings_lock);

	struct table_slot *slot = table_insert(&dwarf->readable_names, (uintptr_t)raw);

	if (slot)
		slot->pointer = (void *)name;
	pthread_mutex_unlock(&dwarf->strings_lock);
	check_memory(dwarf, slot);
	return name;
}

static const char *name_of(struct dwarf *dwarf, const struct scope_tree *tree, struct scope *scope)
{
	const char *name = atomic_load(&scope->name);

	if (!name) {
		name = readable_name(dwarf, declaration_raw_name(tree->unit, scope->entry));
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
		atomic_store(&file->path, keep(dwarf, &path));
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
		       const struct scope *scope, struct line_part part,
		       struct source_details *details)
{
	struct source_detail detail = { .column = part.column,
					.discriminator = part.discriminator };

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

void dwarf_find_details(struct dwarf *dwarf, u64 address, source_frames *frames,
			struct source_details *details)
{
	struct unit *unit = unit_of_address(dwarf, address);
	const struct decoded_unit *decoded = unit ? decode(dwarf, unit) : NULL;

	if (!decoded)
		return;

	const struct line_row *row = line_table_find(&decoded->lines, address);
	struct scope *scope = scope_tree_find(&decoded->scopes, address);
	struct source_frame frame = {};
	struct line_part part = {};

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
			add_detail(dwarf, decoded, scope, part, details);
		if (!scope || scope->parent == NO_SCOPE)
			return;
		set_file(dwarf, &decoded->lines, scope->call_file, &frame);
		frame.line = scope->call_line;
		part = scope->call_part;
	}
}

void dwarf_find_source(struct dwarf *dwarf, u64 address, source_frames *frames)
{
	dwarf_find_details(dwarf, address, frames, NULL);
}

static const variables *variables_of(struct dwarf *dwarf)
{
	if (once_begin(&dwarf->variables_once)) {
		unit_file_survey(&dwarf->file);
		vector_for_each(start, &dwarf->file.starts) {
			struct unit *unit = unit_at(&dwarf->file, *start);
			const struct decoded_unit *skeleton =
				unit && unit->dwo_id ? decode(dwarf, unit) : NULL;

			if (skeleton && skeleton->split)
				unit = skeleton->split->unit;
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
