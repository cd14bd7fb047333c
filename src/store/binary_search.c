#include "store/binary_search.h"

#include <stdio.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/cache/cache.h"
#include "store/cache/label.h"
#include "store/damage.h"
#include "store/fingerprint.h"
#include "store/held_files.h"
#include "store/rivals.h"
#include "store/vdso.h"
#include "store/zip_member.h"

struct finder {
	struct search search;
	const struct first_mapping *mapping;
	u32 tag;
	const char *member_name; /* from a path "ZIP!/MEMBER" */
	bool is_by_path;	 /* the candidate is from the cache's directory for the path */

	struct rival weighed; /* the candidate in hand */
	rivals rivals;
	VECTOR(struct elf_file *) unmapped; /* they have the ID, but are not the mapped file */
};

static struct finder *finder_of(struct search *search)
{
	return container_of(search, struct finder, search);
}

static bool has_real_id(const struct object_identity *identity)
{
	return identity->build_id.size && local_id_kind(&identity->build_id) == LOCAL_ID_NONE;
}

static struct error *open_binary(struct candidate *candidate)
{
	struct finder *finder = finder_of(candidate->search);
	struct error *error = candidate_open_elf(candidate);

	finder->weighed = (struct rival){};
	if (!error || candidate->fd < 0 || error->code == ERROR_OS ||
	    error->code == ERROR_NO_MEMORY)
		return error;

	struct error *zip_error = finder->member_name ?
					  zip_open_named(candidate, finder->member_name) :
					  zip_open_at(candidate, finder->mapping->offset,
						      &finder->weighed.member_offset);

	if (!zip_error && !candidate->elf)
		return error;
	error_destroy(error);
	return zip_error;
}

static enum tie tie_of(const struct finder *finder, const struct candidate *candidate)
{
	const struct file_query *query = &finder->search.query;
	const struct stat *status = &candidate->status;

	if (!candidate->elf->has_code)
		return TIE_NO_CODE;
	if (candidate->provenance == PROVENANCE_HELD)
		return TIE_CERTAIN;
	if (candidate->provenance == PROVENANCE_USER)
		return TIE_USER;

	const struct origin *origin = origin_of(query->store);
	enum likeness inode = evidence_compare_inodes(query->identity, candidate);
	bool is_timed = origin->ended.tv_sec && !origin->elsewhere;

	if (is_timed && is_later(status->st_mtim, origin->ended))
		return TIE_DOUBTFUL;
	/* perf's entries are hard links, so this may be one of those. */
	if (inode == LIKENESS_SAME && origin->ended.tv_sec &&
	    !is_later(status->st_mtim, origin->ended))
		return TIE_CERTAIN;
	if (candidate->provenance == PROVENANCE_CACHE)
		return finder->is_by_path ? TIE_CACHED_BY_PATH : TIE_CACHED;
	if (origin->elsewhere || inode == LIKENESS_OTHER ||
	    (is_timed && is_later(status->st_ctim, origin->ended)))
		return TIE_DOUBTFUL;
	return TIE_LIKELY;
}

static void set_aside(struct finder *finder, struct candidate *candidate)
{
	if (vector_push(&finder->unmapped, candidate->elf))
		candidate->elf = NULL;
	else
		store_note_out_of_memory(finder->search.query.store);
}

/* For a file that has passed by its build ID. */
static struct verdict weigh_contents(struct finder *finder, struct candidate *candidate,
				     struct verdict verdict)
{
	struct fingerprint print =
		finder->tag ? fingerprint_of(candidate->elf) : (struct fingerprint){};
	enum tag_match match = fingerprint_match_tag(&print, finder->tag);
	const char *damage = match == TAG_SAME ? NULL : cached_damage(candidate);
	struct rival *rival = &finder->weighed;

	if (damage)
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "%s", damage);
	rival->fit = mapping_fit(finder->mapping, candidate->elf);
	rival->tie = match == TAG_SAME ? TIE_CERTAIN : tie_of(finder, candidate);
	if (match == TAG_OTHER_CODE ||
	    (match == TAG_OTHER_FUNCTIONS && candidate->provenance != PROVENANCE_USER)) {
		set_aside(finder, candidate);
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH,
				      "it has the build ID, but not the recorded %s",
				      match == TAG_OTHER_CODE ? "code at its offset" : "functions");
	}
	if (rival->fit == FIT_SHIFTED && rival->tie != TIE_CERTAIN) {
		set_aside(finder, candidate);
		return verdict_refuse(UNKNOWN_BUILD_ID_MISMATCH,
				      "it has the build ID, but its code lies at another offset");
	}
	return verdict;
}

static struct verdict weigh(struct search *search, struct candidate *candidate)
{
	struct finder *finder = finder_of(search);
	struct first_mapping mapping = *finder->mapping;

	if (candidate->provenance == PROVENANCE_LABEL && cached_damage(candidate))
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "%s", cached_damage(candidate));
	mapping.offset -= finder->weighed.member_offset;

	struct verdict verdict = evidence_weigh(&search->query, &mapping, candidate);

	if (verdict.trust == TRUST_REFUSED || !has_real_id(search->query.identity) ||
	    search->query.identity->kind == OBJECT_VDSO)
		return verdict;
	return weigh_contents(finder, candidate, verdict);
}

static bool keep(struct search *search, struct candidate *candidate)
{
	struct finder *finder = finder_of(search);
	const struct elf_file *file = finder->weighed.file = candidate->elf;

	finder->weighed.trust = search->trust;
	if (vector_push(&finder->rivals, finder->weighed))
		candidate->elf = NULL;
	else
		store_note_out_of_memory(search->query.store);
	if (!has_real_id(search->query.identity) || search->query.identity->kind == OBJECT_VDSO)
		return true;
	return finder->weighed.tie == TIE_CERTAIN && elf_file_section_of_type(file, SHT_SYMTAB) &&
	       elf_file_has_section(file, ".debug_info");
}

/* The ID that the kernel gave, or failing that the judgement of the kernel, decides. */
static void try_running_vdso(struct search *search)
{
	const struct object_identity *identity = search->query.identity;
	const struct build_id *id = &identity->build_id;
	const struct origin *origin = origin_of(search->query.store);
	enum unknown_reason reason = UNKNOWN_FILE_MISSING;
	const char *refusal = NULL;
	struct candidate vdso = {};

	error_destroy(vdso_open_running(&vdso.elf));
	if (!vdso.elf) {
		refusal = "not found";
	} else if (id->size) {
		refusal = build_id_matches(id, &vdso.elf->build_id) ? NULL :
								      "it has another build ID";
		reason = UNKNOWN_BUILD_ID_MISMATCH;
	} else if (origin->kernel == LIKENESS_OTHER) {
		refusal = origin->difference;
		reason = origin_reason(origin);
	} else if (identity->guest || identity->instance) {
		refusal = "it serves another kind of process";
	}
	query_note_attempt(&search->query, "the running kernel's vdso", refusal);
	search->trust =
		id->size || origin->kernel == LIKENESS_SAME ? TRUST_PROVEN : TRUST_UNVERIFIED;
	if (refusal)
		search->refusal = reason;
	else
		keep(search, &vdso);
	elf_file_close(vdso.elf);
}

static bool is_running_vdso(struct search *search)
{
	CLEANUP(elf_file_cleanup) struct elf_file *vdso = NULL;

	if (search->query.store->options.symfs || origin_of(search->query.store)->elsewhere)
		return false;
	error_destroy(vdso_open_running(&vdso));
	return vdso && build_id_matches(&search->query.identity->build_id, &vdso->build_id);
}

/* A process that still runs shows its files, even in a container or deleted. */
static void search_process(struct search *search, const struct first_mapping *mapping)
{
	char root[sizeof("/proc/2147483647/root")];
	struct stat status;

	snprintf(root, sizeof(root), "/proc/%d/root", mapping->pid);
	if (mapping->pid <= 0 || stat(root, &status) ||
	    origin_of(search->query.store)->boot == LIKENESS_OTHER)
		return;
	search_path(search, PROVENANCE_GUESS, "%s%s", root, search->query.identity->path);
	search->done |= finder_of(search)->rivals.count != 0;
	search_path(search, PROVENANCE_GUESS, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
		    mapping->pid, mapping->start, mapping->start + mapping->length);
}

static void search_by_path(struct finder *finder)
{
	struct search *search = &finder->search;
	const struct store *store = search->query.store;
	bool is_users = store->options.symfs || store->options.trust_paths;
	enum provenance provenance = is_users ? PROVENANCE_USER : PROVENANCE_RECORDED_PATH;
	const char *path = search->query.identity->path,
		   *member = strstr(path, ZIP_MEMBER_SEPARATOR);

	if (path[0] == '/' || store->options.symfs || !store->recording)
		search_recorded_path(search, provenance, "%s", path);
	if (finder->rivals.count)
		return;
	if (ends_with(path, DELETED_SUFFIX))
		search_recorded_path(search, is_users ? PROVENANCE_USER : PROVENANCE_GUESS, "%.*s",
				     (int)(strlen(path) - strlen(DELETED_SUFFIX)), path);
	if (member && path[0] == '/') {
		finder->member_name = member + strlen(ZIP_MEMBER_SEPARATOR);
		search_recorded_path(search, provenance, "%.*s", (int)(member - path), path);
		finder->member_name = NULL;
	}
}

/* perf makes an entry for each path that an ID was seen at, and links only to the last. */
static void search_cache_by_path(struct finder *finder)
{
	const struct file_query *query = &finder->search.query;
	CLEANUP(buffer_deinit) struct buffer path = {};

	finder->is_by_path = true;
	for (size_t i = 0; i < query->store->cache_count; i++) {
		const struct cache_key key = { query->store->caches[i], query->identity->build_id,
					       query->identity->path };

		if (cache_find_unlinked(&key, &path))
			search_path(&finder->search, PROVENANCE_CACHE, "%s", path.data);
	}
	finder->is_by_path = false;
}

static void search_everywhere(struct finder *finder)
{
	struct search *search = &finder->search;
	const struct object_identity *identity = search->query.identity;
	const struct store_options *options = &search->query.store->options;
	AUTO_CLOSE int held = held_files_open(options->held, identity);
	bool is_vdso = identity->kind == OBJECT_VDSO;

	if (held >= 0)
		search_path(search, PROVENANCE_HELD, "/proc/self/fd/%d", held);
	/* The original comes first: of two that agree, a copy is the likelier to be damaged. */
	if (has_real_id(identity) && !is_vdso) {
		search_by_path(finder);
		search_cache(search, &identity->build_id, CACHE_ELF);
		search_cache_by_path(finder);
	} else if (is_vdso && is_running_vdso(search)) {
		try_running_vdso(search);
	} else {
		search_cache(search, &identity->build_id, is_vdso ? CACHE_VDSO : CACHE_ELF);
		search_by_path(finder);
	}
	if (finder->rivals.count)
		return;
	if (is_vdso)
		try_running_vdso(search);
	else if (identity->path[0] == '/' && !options->symfs)
		search_process(search, finder->mapping);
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
			search_path(search, PROVENANCE_LABEL, "%s", path.data);
	}
	return search->done ? label : (struct build_id){};
}

struct found_binary binary_search(struct file_query query, const struct first_mapping *mapping,
				  u32 tag)
{
	static const struct judge judge = { open_binary, weigh, keep, .absence = "not found",
					    .notes_cache_misses = true };
	const struct store_options *options = &query.store->options;
	struct finder finder = { { query, &judge }, mapping, tag };
	struct found_binary found = { .id = query.identity->build_id };

	if (!options->trust_paths && !options->symfs &&
	    evidence_id_is_of_successor(&query, mapping)) {
		query_note_attempt(&query, query.identity->path,
				   "it replaced the mapped file during the recording");
		return (struct found_binary){ .refusal = UNKNOWN_FILE_CHANGED };
	}
	if (!found.id.size)
		found.id = search_label(&finder.search);
	if (!finder.rivals.count)
		search_everywhere(&finder);
	found.refusal = finder.search.refusal;
	if (finder.rivals.count)
		rivals_choose(&query, &finder.rivals, &found);
	vector_for_each(file, &finder.unmapped)
		rivals_admit_for_names(&query, *file, &found);
	vector_deinit(&finder.unmapped);
	vector_deinit(&finder.rivals);
	return found;
}

void found_binary_deinit(struct found_binary *binary)
{
	vector_for_each(copy, &binary->copies)
		elf_file_close(*copy);
	vector_deinit(&binary->copies);
	elf_file_close(TAKE(binary->file));
}
