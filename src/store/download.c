#include "store/download.h"

#include <errno.h>
#include <unistd.h>

#include "base/interner.h"
#include "base/local_id.h"
#include "base/text.h"
#include "store/cache/layout.h"

#define MSEC_PER_SEC 1000
/* How long all servers may stay silent; the library would wait 90 seconds, three times over. */
#define FIRST_PATIENCE_MS 5000
/* The same once a server has been silent, while another one answers. */
#define LATER_PATIENCE_MS 1500
/* With several servers, this many silences without one file mean that all are dead. */
#define SILENCES_OF_SEVERAL 12
/* A transfer that has begun may stall this many times as long. */
#define STALL_FACTOR 6

struct download {
	struct once once;
	char *path;
};

struct downloads {
	struct store *store;
	struct once loaded;
	u64 patience_ms;

	pthread_mutex_t lock;
	struct interner keys;
	VECTOR(struct download *) by_key;
	unsigned int active, fetched;
	unsigned int silences, most_silences;
	u64 received;
	bool failed, lied;
};

static bool names_several(const char *urls)
{
	struct text rest = text_from_string(urls);

	text_word(&rest);
	return text_length(text_word(&rest));
}

struct downloads *downloads_create(struct store *store)
{
	struct downloads *downloads = calloc(1, sizeof(*downloads));

	if (!downloads)
		return NULL;
	downloads->store = store;
	downloads->patience_ms = debuginfod_timeout() * MSEC_PER_SEC ?: FIRST_PATIENCE_MS;
	downloads->most_silences =
		names_several(store->options.debuginfod_urls) ? SILENCES_OF_SEVERAL : 1;
	return downloads;
}

static bool has_library(struct downloads *downloads)
{
	if (once_begin(&downloads->loaded)) {
		if (!debuginfod_load())
			log_warning(downloads->store->options.log,
				    "nothing is downloaded, since " DEBUGINFOD_LIBRARY
				    " is missing or too old");
		once_end(&downloads->loaded);
	}
	return debuginfod_load();
}

void downloads_destroy(struct downloads *downloads)
{
	if (!downloads)
		return;
	vector_for_each(download, &downloads->by_key) {
		if (*download)
			free((*download)->path);
		free(*download);
	}
	vector_deinit(&downloads->by_key);
	interner_deinit(&downloads->keys);
	free(downloads);
}

static void show_progress(void *context, u64 more_bytes)
{
	struct downloads *downloads = context;
	const struct store_options *options = &downloads->store->options;

	pthread_mutex_lock(&downloads->lock);
	downloads->received += more_bytes;
	if (downloads->received)
		log_progress(options->log,
			     "downloading from debuginfod: %u under way, %u done, %.1f MiB",
			     downloads->active, downloads->fetched,
			     (double)downloads->received / MIB);
	else
		log_progress(options->log, "downloading from debuginfod: waiting for %s",
			     options->debuginfod_urls);
	pthread_mutex_unlock(&downloads->lock);
}

/* False once the servers have been silent without ever sending a file. */
static bool begin_transfer(struct downloads *downloads, struct debuginfod_wait *wait)
{
	pthread_mutex_lock(&downloads->lock);

	bool worth_asking = downloads->silences < downloads->most_silences || downloads->fetched;
	/* Who has set the time-out knows the servers to be slow. */
	u64 patience_ms = downloads->silences && !debuginfod_timeout() ? LATER_PATIENCE_MS :
									 downloads->patience_ms;

	*wait = (struct debuginfod_wait){ patience_ms, patience_ms * STALL_FACTOR, show_progress,
					  downloads };
	downloads->active += worth_asking;
	pthread_mutex_unlock(&downloads->lock);
	return worth_asking;
}

/* The library does not tell a directory that it cannot make from a server that fails. */
static bool warn_of_unusable_directory(const struct log *log)
{
	CLEANUP(buffer_deinit) struct buffer directory = {};

	debuginfod_cache_directory(&directory);
	if (access(buffer_terminate(&directory), W_OK | X_OK) == 0 || directory.failed)
		return false;
	log_warning(log,
		    "nothing is downloaded, since %s cannot be written%s; DEBUGINFOD_CACHE_PATH "
		    "names another directory",
		    directory.data, getenv("HOME") ? "" : " (HOME is not set)");
	return true;
}

static bool warn_of_failure(const struct store_options *options,
			    const struct debuginfod_outcome *outcome)
{
	int errnum = outcome->errnum;

	if (!errnum)
		return false;
	if (warn_of_unusable_directory(options->log))
		return true;
	/* The other two are files that the user's limits turned down. */
	if (!outcome->timed_out && (errnum == ENOENT || errnum == EFBIG || errnum == ETIME))
		return false;
	log_warning(options->log, "debuginfod at %s: %s; some files may be missing",
		    options->debuginfod_urls,
		    outcome->timed_out ? "no answer in time (DEBUGINFOD_TIMEOUT sets the seconds)" :
					 strerror(errnum));
	return true;
}

static void end_transfer(struct downloads *downloads, const struct debuginfod_outcome *outcome)
{
	const struct store_options *options = &downloads->store->options;

	pthread_mutex_lock(&downloads->lock);
	if (--downloads->active == 0)
		log_progress(options->log, "%s", "");
	downloads->failed = downloads->failed || warn_of_failure(options, outcome);
	/* A quick refusal costs nothing, and may concern one server or one file. */
	downloads->silences += outcome->timed_out;
	/* A file from the library's own cache says nothing of the servers. */
	downloads->fetched += outcome->path && outcome->received;
	pthread_mutex_unlock(&downloads->lock);
}

/* Earlier downloads still serve when the servers are given up. */
static char *find_earlier(const struct debuginfod_request *request)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct build_id found;

	if (debuginfod_find_cached(request, &path) <= 0 || !elf_probe_build_id(path.data, &found) ||
	    !build_id_matches(&request->id, &found))
		return NULL;
	return TAKE(path.data);
}

static bool verify(struct downloads *downloads, const struct build_id *id, const char *path)
{
	struct build_id found = {};
	char text[BUILD_ID_TEXT_SIZE];

	if (elf_probe_build_id(path, &found) && build_id_matches(id, &found))
		return true;
	/* The library would serve it from its cache for good, also to other programs. */
	unlink(path);
	pthread_mutex_lock(&downloads->lock);
	log_message(downloads->store->options.log, downloads->lied ? LOG_VERBOSE : LOG_WARNING,
		    "debuginfod sent another file for the build ID %s; it is not used",
		    build_id_format(id, text));
	downloads->lied = true;
	pthread_mutex_unlock(&downloads->lock);
	return false;
}

static char *fetch(struct downloads *downloads, const struct debuginfod_request *request)
{
	struct debuginfod_wait wait;

	if (!begin_transfer(downloads, &wait))
		return find_earlier(request);

	struct debuginfod_outcome outcome = debuginfod_fetch(request, &wait);
	AUTO_FREE char *path = outcome.path;

	end_transfer(downloads, &outcome);
	if (outcome.timed_out)
		return find_earlier(request);
	if (path && request->kind != DOWNLOAD_SOURCE && !verify(downloads, &request->id, path))
		return NULL;
	return TAKE(path);
}

static struct download *get_download(struct downloads *downloads,
				     const struct debuginfod_request *request)
{
	CLEANUP(buffer_deinit) struct buffer key = {};
	struct download *download = NULL;

	buffer_append(&key, &request->id, sizeof(request->id));
	buffer_printf(&key, "%d%s", request->kind, request->source);
	if (key.failed)
		return NULL;
	pthread_mutex_lock(&downloads->lock);

	u32 number = interner_add(&downloads->keys, key.data, key.size);

	if (number != INTERNER_NONE && vector_extend(&downloads->by_key, (size_t)number + 1)) {
		if (!downloads->by_key.items[number])
			downloads->by_key.items[number] = calloc(1, sizeof(*download));
		download = downloads->by_key.items[number];
	}
	pthread_mutex_unlock(&downloads->lock);
	return download;
}

static const char *download_once(struct store *store, struct debuginfod_request request)
{
	struct downloads *downloads = store->downloads;

	if (!downloads || !request.id.size || local_id_kind(&request.id) != LOCAL_ID_NONE)
		return NULL;

	struct download *download = get_download(downloads, &request);

	if (!download) {
		store_note_out_of_memory(store);
		return NULL;
	}
	if (has_library(downloads) && once_begin(&download->once)) {
		do
			download->path = fetch(downloads, &request);
		while (!download->path && build_id_unpad(&request.id));
		once_end(&download->once);
	}
	return download->path;
}

const char *download_file(struct store *store, const struct build_id *id, enum download_kind kind)
{
	return download_once(store, (struct debuginfod_request){ *id, kind, "" });
}

const char *download_source(struct store *store, const struct build_id *id, const char *path)
{
	/* The library refuses any other. */
	if (path[0] != '/')
		return NULL;
	return download_once(store, (struct debuginfod_request){ *id, DOWNLOAD_SOURCE, path });
}

void search_download(struct search *search, const struct build_id *id, enum download_kind kind)
{
	const char *path = search->done ? NULL : download_file(search->query.store, id, kind);

	if (path)
		search_path(search, PROVENANCE_GUESS, "%s", path);
}
