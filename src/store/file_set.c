#include "store/file_set.h"

#include <libdeflate.h>
#include <stdio.h>

#include "store/cache/cache.h"
#include "store/cache/label.h"
#include "store/download.h"
#include "store/origin.h"
#include "store/search.h"
#include "store/vdso.h"

#define DELETED_SUFFIX " (deleted)"

struct set_search {
	struct search search;
	struct file_set *set;
	/* From the binary's .gnu_debuglink. */
	const char *link_name;
	u32 link_crc;
};

static struct set_search *set_search_of(struct search *search)
{
	return container_of(search, struct set_search, search);
}

static struct verdict weigh_primary(struct search *search, struct candidate *candidate)
{
	return evidence_weigh(&search->query, &set_search_of(search)->set->mapping, candidate);
}

static const struct judge primary_judge = { candidate_open_elf, weigh_primary,
					    .absence = "not found", .notes_cache_misses = true };

/* The ID that the kernel gave, or failing that the judgement of the kernel, decides. */
static void try_running_vdso(struct search *search)
{
	const struct object_identity *identity = search->query.identity;
	const struct build_id *id = &identity->build_id;
	const struct origin *origin = origin_of(search->query.store);
	const char *refusal = NULL;
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;

	error_destroy(vdso_open_running(&file));
	if (!file)
		refusal = "not found";
	else if (id->size)
		refusal = build_id_matches(id, &file->build_id) ? NULL : "it has another build ID";
	else if (origin->kernel == LIKENESS_OTHER)
		refusal = origin->difference;
	else if (identity->guest || identity->instance)
		refusal = "it serves another kind of process";
	query_note_attempt(&search->query, "the running kernel's vdso", refusal);
	if (refusal) {
		search->refusal = id->size ? UNKNOWN_BUILD_ID_MISMATCH : UNKNOWN_OTHER_MACHINE;
		return;
	}
	search->found = TAKE(file);
	search->trust =
		id->size || origin->kernel == LIKENESS_SAME ? TRUST_PROVEN : TRUST_UNVERIFIED;
}

/* A process that still runs shows its files, even in a container or deleted. */
static void search_process(struct search *search, const struct first_mapping *mapping)
{
	char root[sizeof("/proc/2147483647/root")];
	struct stat status;

	snprintf(root, sizeof(root), "/proc/%d/root", mapping->pid);
	if (search->done || mapping->pid <= 0 || stat(root, &status) ||
	    origin_of(search->query.store)->boot == LIKENESS_OTHER)
		return;
	search_path(search, PROVENANCE_GUESS, "%s%s", root, search->query.identity->path);
	search_path(search, PROVENANCE_GUESS, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
		    mapping->pid, mapping->start, mapping->start + mapping->length);
}

static void search_primary(struct set_search *own)
{
	struct search *search = &own->search;
	const struct object_identity *identity = search->query.identity;
	const struct store *store = search->query.store;
	bool is_vdso = identity->kind == OBJECT_VDSO;
	bool is_users = store->options.symfs || store->options.trust_paths;
	const char *path = identity->path;

	search_cache(search, &identity->build_id, is_vdso ? CACHE_VDSO : CACHE_ELF);
	own->set->is_from_cache = search->found;
	if (path[0] == '/' || store->options.symfs || !store->recording)
		search_recorded_path(search, is_users ? PROVENANCE_USER : PROVENANCE_RECORDED_PATH,
				     "%s", path);
	if (ends_with(path, DELETED_SUFFIX))
		search_recorded_path(search, is_users ? PROVENANCE_USER : PROVENANCE_GUESS, "%.*s",
				     (int)(strlen(path) - strlen(DELETED_SUFFIX)), path);
	if (is_vdso && !search->found)
		try_running_vdso(search);
	else if (path[0] == '/' && !store->options.symfs)
		search_process(search, &own->set->mapping);
}

/* An archive holds the files that its recording has no ID for under labels. */
static struct build_id search_label(struct search *search)
{
	const struct object_identity *identity = search->query.identity;
	const struct store *store = search->query.store;
	struct build_id label = recording_label(store->recording, identity->path, identity->inode);
	const char *member = identity->kind == OBJECT_VDSO ? CACHE_VDSO : CACHE_ELF;
	CLEANUP(buffer_deinit) struct buffer path = {};

	for (size_t i = 0; i < store->cache_count; i++) {
		if (cache_find(store->caches[i], &label, member, &path))
			search_path(search, PROVENANCE_USER, "%s", path.data);
	}
	return search->found ? label : (struct build_id){};
}

static void find_primary(struct file_set *set)
{
	const struct store_options *options = &set->query.store->options;
	struct set_search own = { { set->query, &primary_judge }, set };

	if (!once_begin(&set->primary_once))
		return;
	if (!options->trust_paths && !options->symfs && evidence_id_is_of_successor(&set->query)) {
		query_note_attempt(&set->query, set->query.identity->path,
				   "it replaced the mapped file during the recording");
		set->refusal = UNKNOWN_FILE_CHANGED;
	} else {
		set->id = set->query.identity->build_id;
		if (!set->id.size)
			set->id = search_label(&own.search);
		if (!own.search.found)
			search_primary(&own);
		set->primary = own.search.found;
		set->refusal = own.search.refusal;
		if (set->primary && set->primary->build_id.size)
			set->id = set->primary->build_id;
		*set->unverified = own.search.trust == TRUST_UNVERIFIED;
	}
	once_end(&set->primary_once);
}

/* How well a file meets a need; zero for not at all. */
static u64 fitness(const struct elf_file *file, enum file_need need)
{
	if (!file)
		return 0;
	if (need == NEED_CODE)
		return file->has_code;
	if (need == NEED_DWARF)
		return elf_file_has_section(file, ".debug_info") ?
			       2 :
			       elf_file_has_section(file, ".debug_frame");

	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);

	return table ? elf_file_range(file, table->offset, table->size).size : 0;
}

static bool offer(struct file_set *set, struct elf_file *file)
{
	bool wanted = false;

	for (enum file_need need = 0; need < NEED_COUNT; need++) {
		if (fitness(file, need) > fitness(set->local[need], need)) {
			set->local[need] = file;
			wanted = true;
		}
	}
	return wanted;
}

static bool has_debug_info(const struct elf_file *file)
{
	return file && elf_file_has_section(file, ".debug_info");
}

static bool has_all_names(const struct file_set *set)
{
	return set->local[NEED_SYMBOLS] && has_debug_info(set->local[NEED_DWARF]);
}

static struct verdict weigh_further(struct search *search, struct candidate *candidate)
{
	const struct set_search *own = set_search_of(search);
	const struct elf_file *file = candidate->elf;
	const struct build_id *id = &own->set->id;

	if (own->link_name && !build_id_matches(id, &file->build_id) &&
	    libdeflate_crc32(0, file->image.data, file->image.size) == own->link_crc)
		return verdict_admit(TRUST_PROVEN);
	if (own->link_name && !file->build_id.size)
		return verdict_refuse(UNKNOWN_FILE_CHANGED, "its CRC is not the debug link's");
	return evidence_weigh_id(id, file);
}

static bool keep_further(struct search *search, struct candidate *candidate)
{
	struct file_set *set = set_search_of(search)->set;

	if (!vector_reserve(&set->others, set->others.count + 1))
		store_note_out_of_memory(search->query.store);
	else if (offer(set, candidate->elf))
		set->others.items[set->others.count++] = TAKE(candidate->elf);
	return has_all_names(set);
}

static const struct judge further_judge = { candidate_open_elf, weigh_further, keep_further,
					    .absence = "not found", .notes_cache_misses = true };
static const struct judge download_judge = { candidate_open_elf, weigh_further,
					     .absence = "not found" };

static void read_debug_link(struct set_search *own, struct elf_file *binary)
{
	struct bytes link = elf_file_named_data(binary, ".gnu_debuglink");
	const char *name = elf_string(link, 0);
	struct cursor crc =
		cursor_from(link, align_up(strlen(name) + 1, sizeof(u32)), binary->swap);

	own->link_crc = cursor_u32(&crc);
	own->link_name = *name && !crc.failed ? name : NULL;
}

/* Where tools and distributions put a debug file, going by its binary's path. */
static void search_by_name(struct set_search *own, const char *path)
{
	struct search *search = &own->search;
	const char *name = own->link_name ? own->link_name : base_name(path);
	int length = directory_length(path);

	if (strcmp(name, base_name(path)) != 0)
		search_recorded_path(search, PROVENANCE_GUESS, "%.*s%s", length, path, name);
	search_recorded_path(search, PROVENANCE_GUESS, "%.*s.debug/%s", length, path, name);
	search_debug_path(search, "%.*s%s", length, path, name);
	search_debug_path(search, "%s.debug", path);
	if (starts_with(path, "/usr/"))
		search_debug_path(search, "%s", path + strlen("/usr"));
}

static void search_further(struct set_search *own)
{
	struct search *search = &own->search;
	struct file_set *set = own->set;
	const char *path = set->query.identity->path;

	/* The copy in the cache may be poorer than the file itself. */
	search->done = has_all_names(set) && set->local[NEED_CODE];
	if (set->is_from_cache && path[0] == '/' && set->primary->build_id.size)
		search_recorded_path(search, PROVENANCE_GUESS, "%s", path);
	search->done = has_all_names(set);
	if (set->local[NEED_CODE])
		read_debug_link(own, set->local[NEED_CODE]);
	search_cache(search, &set->id, CACHE_DEBUG);
	search_debug_directory(search, &set->id);
	if ((path[0] == '/' || !set->query.store->recording) && (own->link_name || set->id.size))
		search_by_name(own, path);
}

static void find_local(struct file_set *set)
{
	struct set_search own = { { set->query, &further_judge }, set };

	find_primary(set);
	if (once_begin(&set->local_once)) {
		offer(set, set->primary);
		search_further(&own);
		once_end(&set->local_once);
	}
}

static struct elf_file *download(struct file_set *set, enum download_kind kind)
{
	typeof(set->downloaded_binary) *slot =
		kind == DOWNLOAD_EXECUTABLE ? &set->downloaded_binary : &set->downloaded_debug;
	struct set_search own = { { set->query, &download_judge }, set };

	if (once_begin(&slot->once)) {
		search_download(&own.search, &set->id, kind);
		slot->file = own.search.found;
		once_end(&slot->once);
	}
	return slot->file;
}

struct elf_file *file_set_get(struct file_set *set, enum file_need need)
{
	find_primary(set);
	if (need == NEED_CODE && fitness(set->primary, need))
		return set->primary;
	find_local(set);

	struct elf_file *local = set->local[need];

	if (need == NEED_DWARF ? has_debug_info(local) : !!local)
		return local;

	struct elf_file *file =
		download(set, need == NEED_CODE ? DOWNLOAD_EXECUTABLE : DOWNLOAD_DEBUGINFO);

	return fitness(file, need) > fitness(local, need) ? file : local;
}

struct build_id file_set_build_id(struct file_set *set)
{
	find_primary(set);
	return set->id;
}

struct elf_file *file_set_layout(struct file_set *set)
{
	struct elf_file *file = NULL;

	for (enum file_need need = NEED_CODE; need < NEED_COUNT && !file; need++)
		file = file_set_get(set, need);
	return file;
}

void file_set_deinit(struct file_set *set)
{
	vector_for_each(file, &set->others)
		elf_file_close(*file);
	vector_deinit(&set->others);
	elf_file_close(set->primary);
	elf_file_close(set->downloaded_binary.file);
	elf_file_close(set->downloaded_debug.file);
}
