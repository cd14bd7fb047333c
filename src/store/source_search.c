#include "store/source_search.h"

#include <md5.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/text.h"
#include "store/download.h"

#define LARGEST_SOURCE (64 * MIB)

struct text_search {
	struct search search;
	const struct source_claim *claim;
	struct buffer weighed; /* the candidate's text */
	enum source_state weighed_state;
	struct buffer *text; /* the best so far */
	enum source_state state;
};

/* The GNU assembler stores a checksum as one number, and so backwards on most machines. */
static bool has_checksum(const struct buffer *text, const u8 *checksum)
{
	u8 digest[SOURCE_CHECKSUM_SIZE];
	bool backwards = true;
	MD5_CTX context;

	MD5Init(&context);
	MD5Update(&context, (const u8 *)text->data, text->size);
	MD5Final(digest, &context);
	for (size_t i = 0; i < sizeof(digest); i++)
		backwards &= digest[i] == checksum[sizeof(digest) - 1 - i];
	return backwards || memcmp(digest, checksum, sizeof(digest)) == 0;
}

/* It reads no more than the file says that it holds, since some files in /proc never end. */
static bool read_text(const struct store *store, const struct candidate *candidate,
		      struct buffer *text)
{
	u64 size = candidate->status.st_size;
	struct error *error;

	text->size = 0;
	if (!size || size > LARGEST_SOURCE)
		return false;
	if (!buffer_reserve(text, size + 1)) {
		store_note_out_of_memory(store);
		return false;
	}
	error = file_read_at(candidate->fd, candidate->path, 0, text->data, size, &text->size);
	error_destroy(error);
	return !error && !memchr(text->data, '\0', text->size);
}

static enum source_state state_of(struct text_search *self, const struct candidate *candidate)
{
	const struct store *store = self->search.query.store;

	if (!read_text(store, candidate, &self->weighed))
		return SOURCE_UNREADABLE;
	if (self->claim->checksum)
		return has_checksum(&self->weighed, self->claim->checksum) ? SOURCE_VERIFIED :
									     SOURCE_CHANGED;
	/* A server hands out a build's own sources, and their time is that of the download. */
	if (candidate->provenance == PROVENANCE_CACHE ||
	    !is_later(candidate->status.st_mtim, self->claim->built))
		return SOURCE_UNCHANGED;
	return candidate->provenance == PROVENANCE_USER || store->options.trust_paths ?
		       SOURCE_DOUBTFUL :
		       SOURCE_NEWER;
}

static struct verdict weigh(struct search *search, struct candidate *candidate)
{
	struct text_search *self = container_of(search, struct text_search, search);
	enum source_state state = self->weighed_state = state_of(self, candidate);

	if (state >= SOURCE_DOUBTFUL)
		return verdict_admit(state == SOURCE_VERIFIED ? TRUST_PROVEN : TRUST_UNVERIFIED);
	self->state = MAX(self->state, state);
	if (state == SOURCE_UNREADABLE)
		return verdict_refuse(UNKNOWN_FILE_UNREADABLE, "empty, too large, or not text");
	return verdict_refuse(UNKNOWN_FILE_CHANGED, state == SOURCE_NEWER ?
							    "newer than the program" :
							    "its checksum is another");
}

static bool keep(struct search *search, struct candidate *candidate UNUSED)
{
	struct text_search *self = container_of(search, struct text_search, search);

	if (self->weighed_state > self->state) {
		struct buffer worse = *self->text;

		*self->text = self->weighed;
		self->weighed = worse;
		self->state = self->weighed_state;
	}
	return self->state > SOURCE_DOUBTFUL;
}

static const char *strip_folders(const char *path, unsigned int count)
{
	for (path += strspn(path, "/"); count && strchr(path, '/'); count--) {
		path = strchr(path, '/');
		path += strspn(path, "/");
	}
	return path;
}

static void search_maps(struct search *search, const char *maps, const char *path)
{
	for (struct text rest = text_from_string(maps), map, old;
	     text_next_field(&rest, ',', &map);) {
		if (!text_next_field(&map, '=', &old))
			continue;

		size_t length = text_length(old) - (text_length(old) && old.end[-1] == '/');

		if (strncmp(path, old.at, length) == 0 && path[length] == '/')
			search_path(search, PROVENANCE_USER, "%.*s%s", (int)text_length(map),
				    map.at, path + length);
	}
}

enum source_state source_search(struct file_query query, const struct source_options *options,
				const struct source_claim *claim, struct buffer *text)
{
	static const struct judge judge = { candidate_open, weigh, keep };
	struct text_search self = { { query, &judge }, claim, .text = text };
	struct search *search = &self.search;

	if (options->maps)
		search_maps(search, options->maps, claim->path);
	if (options->prefix)
		search_path(search, PROVENANCE_USER, "%s/%s", options->prefix,
			    strip_folders(claim->path, options->prefix_strip));
	if (query.store->options.symfs)
		search_recorded_path(search, PROVENANCE_USER, "%s", claim->path);
	search_path(search, PROVENANCE_RECORDED_PATH, "%s", claim->path);
	if (!search->done && claim->path[0] == '/') {
		const char *copy = download_source(query.store, &claim->build_id, claim->path);

		if (copy)
			search_path(search, PROVENANCE_CACHE, "%s", copy);
	}
	buffer_deinit(&self.weighed);
	return self.state ?: search->refusal ? SOURCE_UNREADABLE : SOURCE_MISSING;
}
