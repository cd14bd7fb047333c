#include "store/file_set.h"

#include <libdeflate.h>

#include "store/cache/cache.h"
#include "store/damage.h"
#include "store/download.h"
#include "store/fingerprint.h"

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

static void find_binary(struct file_set *set)
{
	const struct found_binary *binary = &set->binary;

	if (!once_begin(&set->binary_once))
		return;
	set->binary = binary_search(set->query, &set->mapping, set->tag);
	set->id = binary->file && binary->file->build_id.size ? binary->file->build_id : binary->id;
	*set->unverified = binary->trust == TRUST_UNVERIFIED;
	once_end(&set->binary_once);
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
	return elf_file_stored_size(file, elf_file_section_of_type(file, SHT_SYMTAB));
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

static bool has_link_crc(const struct set_search *own, const struct elf_file *file)
{
	struct bytes contents = file_image_whole(&file->image);

	return libdeflate_crc32(0, contents.data, contents.size) == own->link_crc;
}

/* For a file with the build ID, which other programs and rewritten copies may have too. */
static struct verdict weigh_contents(const struct set_search *own,
				     const struct candidate *candidate)
{
	struct file_set *set = own->set;
	struct elf_file *binary = set->binary.file, *file = candidate->elf;
	const char *damage = candidate->provenance == PROVENANCE_CACHE ? file_damage(file) : NULL;

	if (damage)
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "%s", damage);
	if (binary && !files_agree(binary, file))
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH,
				      "it has the build ID, but describes other code");
	if (binary && set->binary.has_lookalike && own->link_name && !has_link_crc(own, file))
		return verdict_refuse(
			UNKNOWN_BUILD_ID_MISMATCH,
			"several programs have its build ID, and its CRC is not the debug link's");
	if (binary && binary->has_code)
		return verdict_admit(TRUST_PROVEN);

	struct fingerprint print = set->tag ? fingerprint_of(file) : (struct fingerprint){};

	if (fingerprint_match_tag(&print, set->tag) == TAG_OTHER_CODE ||
	    mapping_fit(&set->mapping, file) == FIT_SHIFTED)
		return verdict_refuse(
			UNKNOWN_BUILD_ID_MISMATCH,
			"it has the build ID, but not the recorded code at its offset");
	return verdict_admit(TRUST_PROVEN);
}

static struct verdict weigh_further(struct search *search, struct candidate *candidate)
{
	const struct set_search *own = set_search_of(search);
	const struct elf_file *file = candidate->elf;
	const struct build_id *id = &own->set->id;

	if (build_id_matches(id, &file->build_id))
		return weigh_contents(own, candidate);
	if (own->link_name && has_link_crc(own, file))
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

	search->done = has_all_names(set);
	if (set->local[NEED_CODE])
		read_debug_link(own, set->local[NEED_CODE]);
	search_cache(search, &set->id, CACHE_DEBUG);
	search_debug_directory(search, &set->id);
	if ((path[0] == '/' || !set->query.store->recording) && (own->link_name || set->id.size))
		search_by_name(own, path);
}

/*
 * Only a wrong binary was found. Debug files are as likely to be that one's, and nothing shows it.
 */
static bool is_misleading(const struct file_set *set)
{
	return !set->binary.file && set->binary.has_lookalike;
}

static void find_local(struct file_set *set)
{
	struct set_search own = { { set->query, &further_judge }, set };

	find_binary(set);
	if (once_begin(&set->local_once)) {
		offer(set, set->binary.file);
		vector_for_each(copy, &set->binary.copies)
			offer(set, *copy);
		if (!is_misleading(set))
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
	find_binary(set);
	if (need == NEED_CODE && fitness(set->binary.file, need))
		return set->binary.file;
	find_local(set);

	struct elf_file *local = set->local[need];

	if (need == NEED_DWARF ? has_debug_info(local) : !!local)
		return local;

	if (need != NEED_CODE && is_misleading(set) && !download(set, DOWNLOAD_EXECUTABLE))
		return NULL;

	struct elf_file *file =
		download(set, need == NEED_CODE ? DOWNLOAD_EXECUTABLE : DOWNLOAD_DEBUGINFO);

	return fitness(file, need) > fitness(local, need) ? file : local;
}

struct build_id file_set_build_id(struct file_set *set)
{
	find_binary(set);
	return set->binary.member_offset ? set->binary.id : set->id;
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
	found_binary_deinit(&set->binary);
	elf_file_close(set->downloaded_binary.file);
	elf_file_close(set->downloaded_debug.file);
}
