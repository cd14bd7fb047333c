#include "store/file_set.h"

#include <libdeflate.h>
#include <stdio.h>

#include "store/cache/cache.h"
#include "store/cache/label.h"
#include "store/download.h"
#include "store/origin.h"
#include "store/places.h"
#include "store/vdso.h"

#define DELETED_SUFFIX " (deleted)"
#define LARGEST_PROC_PATH sizeof("/proc/2147483647/map_files/ffffffffffffffff-ffffffffffffffff")

struct set_search {
	struct search search;
	struct file_set *set;
	enum lead lead;
	/* From the binary's .gnu_debuglink. */
	const char *link_name;
	u32 link_crc;
};

static struct verdict weigh_primary(struct search *search, struct elf_file *file, int fd)
{
	const struct set_search *own = container_of(search, struct set_search, search);

	return evidence_weigh(search->object, &own->set->sighting, file, fd, own->lead);
}

static struct verdict weigh_further(struct search *search, struct elf_file *file, UNUSED int fd)
{
	const struct set_search *own = container_of(search, struct set_search, search);
	const struct build_id *id = &own->set->id;

	if (own->link_name && !build_id_matches(id, &file->build_id) &&
	    libdeflate_crc32(0, file->image.data, file->image.size) == own->link_crc)
		return (struct verdict){ .standing = STANDING_PROVEN };
	if (own->link_name && !file->build_id.size)
		return (struct verdict){ .reason = UNKNOWN_FILE_CHANGED,
					 .explanation = "its CRC is not the debug link's" };
	return evidence_weigh_id(id, file);
}

/* The ID that the kernel gave, or failing that the judgement of the kernel, decides. */
static void try_running_vdso(struct search *search)
{
	struct object *object = search->object;
	const struct build_id *id = &object->identity.build_id;
	const struct origin *origin = origin_of(object->catalog);
	const char *place = "the running kernel's vdso", *refusal = NULL;
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;

	error_destroy(vdso_open_running(&file));
	if (!file)
		refusal = "not found";
	else if (id->size)
		refusal = build_id_matches(id, &file->build_id) ? NULL : "it has another build ID";
	else if (origin->kernel == LIKENESS_OTHER)
		refusal = origin->difference;
	else if (object->identity.guest || object->identity.instance)
		refusal = "it serves another kind of process";
	if (refusal) {
		object_note_attempt(object, place, "%s", refusal);
		search->refusal = id->size ? UNKNOWN_BUILD_ID_MISMATCH : UNKNOWN_OTHER_MACHINE;
		return;
	}
	object_note_attempt(object, place, NULL);
	search->found = TAKE(file);
	search->standing =
		id->size || origin->kernel == LIKENESS_SAME ? STANDING_PROVEN : STANDING_UNVERIFIED;
}

/* A process that still runs shows its files, even in a container or deleted. */
static void search_process(struct search *search, const struct sighting *sighting)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	char process[LARGEST_PROC_PATH];
	struct stat status;

	snprintf(process, sizeof(process), "/proc/%d/root", sighting->pid);
	if (search->found || sighting->pid <= 0 || stat(process, &status) ||
	    origin_of(search->object->catalog)->boot == LIKENESS_OTHER)
		return;
	buffer_printf(&path, "%s%s", process, search->object->identity.path);
	search_built_path(search, &path);
	snprintf(process, sizeof(process), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, sighting->pid,
		 sighting->start, sighting->start + sighting->length);
	search_path(search, process);
}

static void search_primary(struct set_search *own)
{
	struct search *search = &own->search;
	const struct object_identity *identity = &search->object->identity;
	const struct symbol_options *options = &search->object->catalog->options;
	bool is_vdso = identity->kind == OBJECT_VDSO;
	const char *path = identity->path;

	search_cache(search, &identity->build_id, is_vdso ? CACHE_VDSO : CACHE_ELF);
	own->set->is_from_cache = search->found;
	own->lead = options->symfs || options->trust_paths ? LEAD_POINTED : LEAD_PATH;
	if (path[0] == '/' || options->symfs || !search->object->catalog->recording)
		search_recorded_path(search, "%s", path);
	if (own->lead == LEAD_PATH)
		own->lead = LEAD_GUESS;
	if (ends_with(path, DELETED_SUFFIX))
		search_recorded_path(search, "%.*s", (int)(strlen(path) - strlen(DELETED_SUFFIX)),
				     path);
	own->lead = LEAD_GUESS;
	if (is_vdso && !search->found)
		try_running_vdso(search);
	else if (path[0] == '/' && !options->symfs)
		search_process(search, &own->set->sighting);
}

/* An archive holds the files that its recording has no ID for under labels. */
static struct build_id search_label(struct set_search *own)
{
	struct object *object = own->search.object;
	const struct object_identity *identity = &object->identity;
	struct build_id label =
		recording_label(object->catalog->recording, identity->path, identity->inode);
	const char *member = identity->kind == OBJECT_VDSO ? CACHE_VDSO : CACHE_ELF;
	CLEANUP(buffer_deinit) struct buffer path = {};

	if (!cache_find(object->catalog->options.build_id_directory, &label, member, &path))
		return (struct build_id){};
	own->lead = LEAD_POINTED;
	search_path(&own->search, path.data);
	return own->search.found ? label : (struct build_id){};
}

static void find_primary(struct file_set *set)
{
	struct object *object = set->object;
	const struct symbol_options *options = &object->catalog->options;
	struct set_search own = { .search = { .object = object, .weigh = weigh_primary },
				  .set = set };

	if (!once_begin(&set->primary_once))
		return;
	if (!options->trust_paths && !options->symfs && evidence_id_is_of_successor(object)) {
		object_note_attempt(object, object->identity.path,
				    "it replaced the mapped file during the recording");
		set->refusal = UNKNOWN_FILE_CHANGED;
	} else {
		set->id = object->identity.build_id;
		if (!set->id.size)
			set->id = search_label(&own);
		if (!own.search.found)
			search_primary(&own);
		set->primary = own.search.found;
		set->refusal = own.search.refusal;
		if (set->primary && set->primary->build_id.size)
			set->id = set->primary->build_id;
		object->unverified = own.search.standing == STANDING_UNVERIFIED;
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

/* Takes in what the search found, and lets it go on unless nothing more is to be gained. */
static bool lacks_more(struct set_search *own)
{
	struct file_set *set = own->set;
	CLEANUP(elf_file_cleanup) struct elf_file *file = TAKE(own->search.found);

	if (!vector_reserve(&set->others, set->others.count + 1))
		catalog_note_out_of_memory(set->object->catalog);
	else if (offer(set, file))
		set->others.items[set->others.count++] = TAKE(file);
	return !set->local[NEED_SYMBOLS] || !has_debug_info(set->local[NEED_DWARF]);
}

static void read_debug_link(struct set_search *own, struct elf_file *binary)
{
	struct bytes link = elf_file_named_data(binary, ".gnu_debuglink");
	const char *name = elf_string(link, 0);
	struct cursor crc =
		cursor_from(link, align_up(strlen(name) + 1, sizeof(u32)), binary->swap);

	own->link_crc = cursor_u32(&crc);
	own->link_name = *name && !crc.failed ? name : NULL;
}

/* The places where tools and distributions put a debug file, going by its binary's path. */
static void search_by_name(struct set_search *own, const char *path)
{
	struct search *search = &own->search;
	const char *name = own->link_name ? own->link_name : base_name(path);
	int length = directory_length(path);

	if (lacks_more(own) && strcmp(name, base_name(path)) != 0)
		search_recorded_path(search, "%.*s%s", length, path, name);
	if (lacks_more(own))
		search_recorded_path(search, "%.*s.debug/%s", length, path, name);
	if (lacks_more(own))
		search_recorded_path(search, DEBUG_DIRECTORY "%.*s%s", length, path, name);
	if (lacks_more(own))
		search_recorded_path(search, DEBUG_DIRECTORY "%s.debug", path);
	if (lacks_more(own) && starts_with(path, "/usr/"))
		search_recorded_path(search, DEBUG_DIRECTORY "%s", path + strlen("/usr"));
}

static void search_further(struct set_search *own)
{
	struct search *search = &own->search;
	struct file_set *set = own->set;
	const char *path = set->object->identity.path;

	/* The copy in the cache may be poorer than the file itself. */
	if (set->is_from_cache && path[0] == '/' && set->primary->build_id.size &&
	    (lacks_more(own) || !set->local[NEED_CODE]))
		search_recorded_path(search, "%s", path);
	lacks_more(own);
	if (set->local[NEED_CODE])
		read_debug_link(own, set->local[NEED_CODE]);
	if (lacks_more(own))
		search_cache(search, &set->id, CACHE_DEBUG);
	if (lacks_more(own))
		search_debug_directory(search, &set->id);
	if ((path[0] == '/' || !set->object->catalog->recording) &&
	    (own->link_name || set->id.size))
		search_by_name(own, path);
	lacks_more(own);
}

static void find_local(struct file_set *set)
{
	struct set_search own = { .search = { .object = set->object, .weigh = weigh_further },
				  .set = set };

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
	struct set_search own = { .search = { .object = set->object, .weigh = weigh_further },
				  .set = set };

	if (once_begin(&slot->once)) {
		search_path(&own.search, download_file(set->object->catalog, &set->id, kind));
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
