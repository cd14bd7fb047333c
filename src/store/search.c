#include "store/search.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/cache/cache.h"

struct verdict verdict_refuse(enum unknown_reason reason, const char *format, ...)
{
	struct verdict verdict = { .trust = TRUST_REFUSED, .reason = reason };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(verdict.explanation, sizeof(verdict.explanation), format, arguments);
	va_end(arguments);
	return verdict;
}

struct error *candidate_open(struct candidate *candidate)
{
	return file_open_regular(candidate->path, &candidate->fd, &candidate->status);
}

struct error *candidate_open_elf(struct candidate *candidate)
{
	TRY(candidate_open(candidate));
	return elf_file_open_fd(candidate->fd, candidate->path, &candidate->elf);
}

static void candidate_deinit(struct candidate *candidate)
{
	file_close(&candidate->fd);
	elf_file_close(candidate->elf);
}

static void note_reason(struct search *search, enum unknown_reason reason)
{
	if (!search->refusal && reason != UNKNOWN_FILE_MISSING)
		search->refusal = reason;
}

static void note_failure(struct search *search, const char *path, const struct error *error)
{
	bool is_absent = error->errnum == ENOENT || error->errnum == ENOTDIR;

	if (is_absent && search->judge->absence)
		query_note_attempt(&search->query, path, search->judge->absence);
	else
		query_note_error(&search->query, path, error);
	if (!is_absent)
		note_reason(search, UNKNOWN_FILE_UNREADABLE);
}

static void weigh(struct search *search, struct candidate *candidate)
{
	struct verdict verdict = search->judge->weigh(search, candidate);

	if (verdict.trust == TRUST_REFUSED) {
		query_note_attempt(&search->query, candidate->path, verdict.explanation);
		note_reason(search, verdict.reason);
		return;
	}
	query_note_attempt(&search->query, candidate->path, NULL);
	if (candidate->elf && candidate->elf->has_lost_sections)
		log_loss(
			search->query.store->options.log,
			"%s is cut at offset %#zx, or damaged: its sections are lost, and with them its symbols and source lines",
			candidate->path, candidate->elf->image.size);
	search->trust = verdict.trust;
	if (search->judge->keep) {
		search->done = search->judge->keep(search, candidate);
	} else {
		search->found = TAKE(candidate->elf);
		search->done = true;
	}
}

static void try_path(struct search *search, enum provenance provenance, struct buffer *path)
{
	CLEANUP(candidate_deinit)
	struct candidate candidate = { buffer_terminate(path), provenance, search, .fd = -1 };

	if (path->failed) {
		store_note_out_of_memory(search->query.store);
		return;
	}

	struct error *error = search->judge->open(&candidate);

	if (error)
		note_failure(search, candidate.path, error);
	else
		weigh(search, &candidate);
	error_destroy(error);
}

void search_path(struct search *search, enum provenance provenance, const char *format, ...)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	va_list arguments;

	if (search->done)
		return;
	va_start(arguments, format);
	buffer_vprintf(&path, format, arguments);
	va_end(arguments);
	try_path(search, provenance, &path);
}

void search_recorded_path(struct search *search, enum provenance provenance, const char *format,
			  ...)
{
	const struct store_options *options = &search->query.store->options;
	CLEANUP(buffer_deinit) struct buffer recorded = {};
	va_list arguments;

	if (search->done)
		return;
	va_start(arguments, format);
	buffer_vprintf(&recorded, format, arguments);
	va_end(arguments);

	const char *path = buffer_terminate(&recorded);

	if (!options->symfs || recorded.failed)
		try_path(search, provenance, &recorded);
	else
		search_path(search, provenance, "%s%s%s", options->symfs,
			    ends_with(options->symfs, "/") ? "" : "/",
			    options->symfs_flat ? base_name(path) : path + strspn(path, "/"));
}

static void search_variants(struct search *search, const char *root, const struct build_id *id,
			    const char *member)
{
	CLEANUP(globfree) glob_t variants = {};

	if (!search->done && !cache_find_variants(root, id, member, &variants))
		store_note_out_of_memory(search->query.store);
	for (size_t i = 0; i < variants.gl_pathc; i++)
		search_path(search, PROVENANCE_CACHE, "%s", variants.gl_pathv[i]);
}

void search_cache(struct search *search, const struct build_id *id, const char *member)
{
	const struct store *store = search->query.store;
	CLEANUP(buffer_deinit) struct buffer path = {};

	for (size_t i = 0; id->size && i < store->cache_count && !search->done; i++) {
		if (cache_find(store->caches[i], id, member, &path)) {
			try_path(search, PROVENANCE_CACHE, &path);
		} else if (search->judge->notes_cache_misses) {
			cache_member_path(store->caches[i], id, member, &path);
			query_note_attempt(&search->query, buffer_terminate(&path),
					   search->judge->absence);
		}
		search_variants(search, store->caches[i], id, member);
	}
	if (path.failed)
		store_note_out_of_memory(store);
}

void search_debug_path(struct search *search, const char *format, ...)
{
	const char *const *directory = search->query.store->options.debug_directories;
	CLEANUP(buffer_deinit) struct buffer below = {};
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&below, format, arguments);
	va_end(arguments);

	const char *path = buffer_terminate(&below), *slash = path[0] == '/' ? "" : "/";

	if (below.failed)
		store_note_out_of_memory(search->query.store);
	for (; directory && *directory; directory++)
		search_path(search, PROVENANCE_GUESS, "%s%s%s", *directory, slash, path);
	search_recorded_path(search, PROVENANCE_GUESS, DEBUG_DIRECTORY "%s%s", slash, path);
}

void search_debug_directory(struct search *search, const struct build_id *id)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!id->size || local_id_kind(id) != LOCAL_ID_NONE)
		return;
	build_id_format(id, text);
	search_debug_path(search, "/.build-id/%.2s/%s.debug", text, text + 2);
}
