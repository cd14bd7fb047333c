#include "store/dwarf_companions.h"

#include <stdio.h>

#include "store/cache/cache.h"
#include "store/cache/label.h"
#include "store/damage.h"
#include "store/download.h"
#include "store/evidence.h"

#define PACKAGE_INDEX ".debug_cu_index"
/* In version 2 of the index, which GNU tools write, this column holds macros. */
#define FIRST_INDEX_WITH_RNGLISTS 5

/* What .gnu_debugaltlink or .debug_sup says. */
struct supplement_link {
	const char *path;
	struct build_id id;
};

struct companion_search {
	struct search search;
	struct build_id supplement_id;
	const struct unit *skeleton;
};

static struct supplement_link read_debug_sup(struct elf_file *file, bool is_supplement)
{
	struct cursor cursor = cursor_over(elf_file_named_data(file, ".debug_sup"), file->swap);

	cursor_u16(&cursor); /* version */
	if (cursor_u8(&cursor) != is_supplement)
		cursor_fail(&cursor);

	const char *path = cursor_string(&cursor);
	struct bytes checksum = cursor_bytes(&cursor, cursor_uleb128(&cursor));

	return (struct supplement_link){ path, checksum.size ?
						       build_id_from(checksum.data, checksum.size) :
						       (struct build_id){} };
}

static struct supplement_link read_supplement_link(struct elf_file *file)
{
	struct cursor cursor = cursor_over(elf_file_named_data(file, ".gnu_debugaltlink"), false);
	const char *path = cursor_string(&cursor);

	if (cursor.failed)
		return read_debug_sup(file, false);
	return (struct supplement_link){ path, build_id_from(cursor.at, cursor_left(&cursor)) };
}

static struct verdict weigh_supplement(struct search *search, struct candidate *candidate)
{
	struct elf_file *file = candidate->elf;
	const struct build_id *id =
		&container_of(search, struct companion_search, search)->supplement_id;
	struct supplement_link own = read_debug_sup(file, true);

	if (cached_damage(candidate))
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "%s", cached_damage(candidate));
	if (build_id_matches(id, &own.id))
		return verdict_admit(TRUST_PROVEN);
	return evidence_weigh_id(id, file);
}

static const struct judge supplement_judge = { candidate_open_elf, weigh_supplement,
					       .absence = "not found", .notes_cache_misses = true };

/* A relative link starts from the debug file itself, and not from a symbolic link to it. */
static void search_beside(struct search *search, const char *neighbour, const char *name)
{
	AUTO_FREE char *real = realpath(neighbour, NULL);

	if (real)
		search_path(search, PROVENANCE_GUESS, "%.*s%s", directory_length(real), real, name);
}

static struct elf_file *find_supplement(const struct companions *companions)
{
	const char *binary = companions->query.identity->path;
	struct supplement_link link = read_supplement_link(companions->main);
	struct companion_search own = { .search = { companions->query, &supplement_judge },
					.supplement_id = link.id };
	struct search *search = &own.search;

	if (!*link.path)
		return NULL;
	search_cache(search, &link.id, CACHE_DEBUG);
	search_cache(search, &link.id, CACHE_ELF);
	search_debug_directory(search, &link.id);
	if (link.path[0] == '/') {
		search_recorded_path(search, PROVENANCE_GUESS, "%s", link.path);
	} else {
		search_beside(search, companions->main->path, link.path);
		search_recorded_path(search, PROVENANCE_GUESS, "%.*s%s", directory_length(binary),
				     binary, link.path);
	}
	search_download(search, &link.id, DOWNLOAD_DEBUGINFO);
	if (!search->found)
		log_warning(
			companions->query.store->options.log,
			"%s: inlined functions may lack names, as its dwz file %s was not found",
			binary, link.path);
	return search->found;
}

struct unit_file *companions_supplement(struct companions *companions)
{
	if (once_begin(&companions->supplement_once)) {
		companions->supplement.sections.listener = companions->listener;
		companions->supplement.sections.elf = find_supplement(companions);
		once_end(&companions->supplement_once);
	}
	return companions->supplement.sections.elf ? &companions->supplement : NULL;
}

/* They lie in their binary's entry, which an archive labels if there is no ID. */
static void search_binary_entry(struct search *search, const struct companions *companions,
				const char *member)
{
	const struct object_identity *identity = companions->query.identity;
	struct build_id id =
		identity->build_id.size ? identity->build_id : companions->main->build_id;

	if (!id.size)
		id = recording_label(companions->query.store->recording, identity->path,
				     identity->inode);
	search_cache(search, &id, member);
}

/* A package has no ID of its own; each unit in it is checked. */
static struct verdict weigh_package(UNUSED struct search *search, struct candidate *candidate)
{
	if (cached_damage(candidate))
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "%s", cached_damage(candidate));
	if (elf_file_has_section(candidate->elf, PACKAGE_INDEX))
		return verdict_admit(TRUST_PROVEN);
	return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "it is no DWARF package");
}

static const struct judge package_judge = { candidate_open_elf, weigh_package,
					    .absence = "not found", .notes_cache_misses = true };

static struct elf_file *package_of(struct companions *companions)
{
	struct search search = { companions->query, &package_judge };
	const char *path = companions->query.identity->path;

	if (once_begin(&companions->package_once)) {
		search_binary_entry(&search, companions, CACHE_DWP);
		search_recorded_path(&search, PROVENANCE_GUESS, "%s.dwp", path);
		if (strcmp(companions->main->path, path) != 0)
			search_path(&search, PROVENANCE_GUESS, "%s.dwp", companions->main->path);
		search_recorded_path(&search, PROVENANCE_GUESS, DEBUG_DIRECTORY "%s.dwp", path);
		companions->package = search.found;
		once_end(&companions->package_once);
	}
	return companions->package;
}

static struct split_unit *create_split(struct elf_file *elf, const struct unit *skeleton)
{
	struct split_unit *split = calloc(1, sizeof(*split));

	if (!split) {
		dwarf_note_out_of_memory(&skeleton->file->sections);
		return NULL;
	}
	split->file.sections.elf = elf;
	split->file.sections.is_split = true;
	split->file.sections.listener = skeleton->file->sections.listener;
	split->file.skeleton = skeleton;
	return split;
}

/* Consumes `split`, and gives it back if one of its units has the skeleton's ID. */
static struct split_unit *select_unit(struct split_unit *split)
{
	unit_file_survey(&split->file);
	vector_for_each(start, &split->file.starts) {
		split->unit = unit_at(&split->file, *start);
		if (split->unit && split->unit->dwo_id == split->file.skeleton->dwo_id)
			return split;
	}
	split_unit_destroy(split);
	return NULL;
}

/* With type units, a .dwo has several sections of this name. */
static struct split_unit *open_in_dwo(struct elf_file *elf, const struct unit *skeleton)
{
	struct split_unit *split = NULL;

	for (size_t i = elf->section_count; i-- && !split;) {
		if (!ends_with(elf->sections[i].name, "debug_info.dwo"))
			continue;
		split = create_split(elf, skeleton);
		if (!split)
			break;
		dwarf_section_replace(&split->file.sections, DEBUG_INFO,
				      elf_file_section_data(elf, &elf->sections[i]));
		split = select_unit(split);
	}
	return split;
}

/* The row of a unit in a package's index, from one; zero if it is not there. */
static u32 find_row(struct cursor *index, u32 slot_count, u64 id)
{
	const u8 *ids = cursor_take_array(index, slot_count, sizeof(u64));
	const u8 *rows = cursor_take_array(index, slot_count, sizeof(u32));
	u32 mask = slot_count - 1, step = (id >> 32 & mask) | 1;

	for (u32 slot = id & mask, tried = 0; !index->failed && tried < slot_count; tried++) {
		u32 row = load_u32(rows + slot * sizeof(u32), index->swap);

		if (!row || load_u64(ids + slot * sizeof(u64), index->swap) == id)
			return row;
		slot = (slot + step) & mask;
	}
	return 0;
}

static void narrow(struct dwarf_sections *sections, u32 column, bool has_lists, u32 offset,
		   u32 size)
{
	enum dwarf_section section;

	if (column == DW_SECT_INFO)
		section = DEBUG_INFO;
	else if (column == DW_SECT_ABBREV)
		section = DEBUG_ABBREV;
	else if (column == DW_SECT_STR_OFFSETS)
		section = DEBUG_STR_OFFSETS;
	else if (column == DW_SECT_RNGLISTS && has_lists)
		section = DEBUG_RNGLISTS;
	else if (column == DW_SECT_LOCLISTS)
		section = has_lists ? DEBUG_LOCLISTS : DEBUG_LOC;
	else
		return;

	struct cursor whole = dwarf_cursor(sections, section, offset);

	dwarf_section_replace(sections, section, cursor_bytes(&whole, size));
}

static struct split_unit *open_in_package(struct elf_file *package, const struct unit *skeleton)
{
	struct cursor index =
		cursor_over(elf_file_named_data(package, PACKAGE_INDEX), package->swap);
	struct cursor version = cursor_split(&index, sizeof(u32));
	bool has_lists = cursor_u16(&version) >= FIRST_INDEX_WITH_RNGLISTS;
	u64 row_size = (u64)cursor_u32(&index) * sizeof(u32);
	u32 unit_count = cursor_u32(&index), slot_count = cursor_u32(&index);
	u32 row = find_row(&index, slot_count, skeleton->dwo_id);
	struct cursor columns = cursor_split(&index, row_size), offsets = index, sizes = index;

	if (!row || row > unit_count || index.failed)
		return NULL;
	cursor_take_array(&offsets, row - 1, row_size);
	cursor_take_array(&sizes, (u64)unit_count + row - 1, row_size);

	struct split_unit *split = create_split(package, skeleton);

	while (split && cursor_left(&columns))
		narrow(&split->file.sections, cursor_u32(&columns), has_lists, cursor_u32(&offsets),
		       cursor_u32(&sizes));
	return split ? select_unit(split) : NULL;
}

static struct verdict weigh_dwo(struct search *search, struct candidate *candidate)
{
	struct elf_file *file = candidate->elf;
	struct split_unit *split =
		open_in_dwo(file, container_of(search, struct companion_search, search)->skeleton);

	if (!split)
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH, "it is from another compilation");
	split_unit_destroy(split);
	return verdict_admit(TRUST_PROVEN);
}

static const struct judge dwo_judge = { candidate_open_elf, weigh_dwo, .absence = "not found",
					.notes_cache_misses = true };

static struct elf_file *find_dwo(const struct companions *companions, const struct unit *skeleton,
				 const char *name)
{
	struct companion_search own = { .search = { companions->query, &dwo_judge },
					.skeleton = skeleton };
	const char *directory = unit_string(skeleton, skeleton->root.fields[FIELD_DIRECTORY]);
	const char *binary = companions->query.identity->path;
	char member[CACHE_MEMBER_SIZE];

	if (name[0] == '/')
		search_recorded_path(&own.search, PROVENANCE_GUESS, "%s", name);
	else if (directory && directory[0] == '/')
		search_recorded_path(&own.search, PROVENANCE_GUESS, "%s/%s", directory, name);
	if (name[0] != '/' && strchr(name, '/'))
		search_recorded_path(&own.search, PROVENANCE_GUESS, "%.*s%s",
				     directory_length(binary), binary, name);
	search_recorded_path(&own.search, PROVENANCE_GUESS, "%.*s%s", directory_length(binary),
			     binary, base_name(name));
	snprintf(member, sizeof(member), CACHE_DWO_FORMAT, skeleton->dwo_id);
	search_binary_entry(&own.search, companions, member);
	return own.search.found;
}

struct split_unit *split_unit_find(struct companions *companions, const struct unit *skeleton)
{
	const char *name = unit_string(skeleton, skeleton->root.fields[FIELD_DWO_NAME]);

	if (!name)
		return NULL;

	struct elf_file *package = package_of(companions);
	struct split_unit *split = package ? open_in_package(package, skeleton) : NULL;
	CLEANUP(elf_file_cleanup) struct elf_file *dwo = NULL;

	if (!split && (dwo = find_dwo(companions, skeleton, name)) &&
	    (split = open_in_dwo(dwo, skeleton)))
		split->own_file = TAKE(dwo);
	if (!split && !atomic_flag_test_and_set(&companions->warned_of_split_unit))
		log_because(
			companions->query.store->options.log, LOG_WARNING, REASON_SEARCH_FAILED,
			"%s: inline frames are missing, as its .dwo or .dwp files were not found",
			companions->query.identity->path);
	return split;
}

void split_unit_destroy(struct split_unit *split)
{
	if (!split)
		return;
	unit_file_deinit(&split->file);
	elf_file_close(split->own_file);
	free(split);
}

static void split_unit_cleanup(struct split_unit **split)
{
	split_unit_destroy(*split);
}

struct error *companions_visit(struct companions *companions, struct unit_file *file,
			       used_file_visitor *visit, void *context)
{
	const struct unit_file *supplement = companions_supplement(companions);
	char member[CACHE_MEMBER_SIZE];
	bool uses_package = false;

	if (supplement)
		TRY(visit(context,
			  &(struct used_file){ ROLE_SUPPLEMENT, supplement->sections.elf,
					       .id = read_supplement_link(companions->main).id }));
	/* Every skeleton keeps its addresses there, so most files need no look at their units. */
	if (!elf_file_has_section(companions->main, ".debug_addr"))
		return NULL;
	unit_file_survey(file);
	vector_for_each(start, &file->starts) {
		const struct unit *unit = unit_at(file, *start);
		CLEANUP(split_unit_cleanup) struct split_unit *split = NULL;

		if (!unit || !(split = split_unit_find(companions, unit)))
			continue;
		snprintf(member, sizeof(member), CACHE_DWO_FORMAT, unit->dwo_id);
		if (split->own_file)
			TRY(visit(context,
				  &(struct used_file){ ROLE_SPLIT_UNIT, split->own_file, member }));
		else
			uses_package = true;
	}
	if (!uses_package)
		return NULL;
	return visit(context, &(struct used_file){ ROLE_PACKAGE, companions->package, CACHE_DWP });
}

void companions_deinit(struct companions *companions)
{
	unit_file_deinit(&companions->supplement);
	elf_file_close(companions->supplement.sections.elf);
	elf_file_close(companions->package);
}
