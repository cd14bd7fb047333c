#include "store/download.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interner.h"
#include "base/local_id.h"
#include "base/own_descriptors.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "formats/elf/elf_file.h"
#include "store/cache/layout.h"

#define LIBRARY_NAME "libdebuginfod.so.1"
#define MSEC_PER_SEC 1000
/* How long all servers may stay silent; the library would wait 90 seconds, three times over. */
#define FIRST_PATIENCE_MS 5000
/* The same once a server has been silent, while another one answers. */
#define LATER_PATIENCE_MS 1500
/* With several servers, this many silences without one file mean that all are dead. */
#define SILENCES_OF_SEVERAL 12
/* A transfer that has begun may stall this many times as long. */
#define STALL_FACTOR 6
#define PROGRESS_INTERVAL_MS 100

static const char *const kind_names[] = { "debuginfo", "executable" };

struct library {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find[DOWNLOAD_KIND_COUNT];
	typeof(debuginfod_set_progressfn) *set_progress;
	typeof(debuginfod_set_user_data) *set_user_data;
	typeof(debuginfod_get_user_data) *get_user_data;
	typeof(debuginfod_get_url) *get_url;
};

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
	u64 received, shown_at_ms;
	bool failed, lied;
};

struct transfer {
	struct downloads *downloads;
	const struct build_id *id;
	enum download_kind kind;
	u64 patience_ms, last_change_ms;
	long received;
	bool timed_out;
	int result; /* 0 or a negative errno */
	char *path;
};

/* Written once: the progress callback has no other way to the library. */
static struct library loaded_library;

static void load_library(void)
{
	static const struct shared_function functions[] = {
		SHARED_FUNCTION(struct library, begin, "debuginfod_begin"),
		SHARED_FUNCTION(struct library, end, "debuginfod_end"),
		SHARED_FUNCTION(struct library, find[DOWNLOAD_DEBUGINFO],
				"debuginfod_find_debuginfo"),
		SHARED_FUNCTION(struct library, find[DOWNLOAD_EXECUTABLE],
				"debuginfod_find_executable"),
		SHARED_FUNCTION(struct library, set_progress, "debuginfod_set_progressfn"),
		SHARED_FUNCTION(struct library, set_user_data, "debuginfod_set_user_data"),
		SHARED_FUNCTION(struct library, get_user_data, "debuginfod_get_user_data"),
		SHARED_FUNCTION(struct library, get_url, "debuginfod_get_url"),
		{},
	};
	struct library library;
	struct error *error = shared_library_load(LIBRARY_NAME, functions, &library);

	if (!error)
		loaded_library = library;
	error_destroy(error);
}

static u64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((u64)now.tv_sec * NSEC_PER_SEC + now.tv_nsec) / (NSEC_PER_SEC / MSEC_PER_SEC);
}

/* The library's own time-out, where the user has set one, is ours too. */
static u64 choose_patience(void)
{
	const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);

	if (!setting)
		return FIRST_PATIENCE_MS;

	long seconds = strtol(setting, NULL, 10);

	return (u64)(seconds > 0 ? MIN(seconds, INT32_MAX) : INT32_MAX) * MSEC_PER_SEC;
}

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
	downloads->patience_ms = choose_patience();
	downloads->most_silences =
		names_several(store->options.debuginfod_urls) ? SILENCES_OF_SEVERAL : 1;
	return downloads;
}

static bool has_library(struct downloads *downloads)
{
	static pthread_once_t library_once = PTHREAD_ONCE_INIT;

	if (once_begin(&downloads->loaded)) {
		pthread_once(&library_once, load_library);
		if (!loaded_library.begin)
			log_warning(downloads->store->options.log,
				    "nothing is downloaded, since " LIBRARY_NAME
				    " is missing or too old");
		once_end(&downloads->loaded);
	}
	return loaded_library.begin;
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

static void show_progress(struct downloads *downloads, u64 more_bytes, u64 now)
{
	pthread_mutex_lock(&downloads->lock);
	downloads->received += more_bytes;
	if (now - downloads->shown_at_ms >= PROGRESS_INTERVAL_MS) {
		downloads->shown_at_ms = now;
		log_progress(downloads->store->options.log,
			     "downloading from debuginfod: %u under way, %u done, %.1f MiB",
			     downloads->active, downloads->fetched,
			     (double)downloads->received / MIB);
	}
	pthread_mutex_unlock(&downloads->lock);
}

/* Called at least once a second. Until a server has answered, `done` counts calls, not bytes. */
static int watch_transfer(debuginfod_client *client, long done, long total UNUSED)
{
	struct transfer *transfer = loaded_library.get_user_data(client);
	bool answered = loaded_library.get_url(client);
	long more = answered ? MAX(done - transfer->received, 0) : 0;
	u64 now = now_ms();

	if (answered && done != transfer->received) {
		transfer->received = done;
		transfer->last_change_ms = now;
	}
	show_progress(transfer->downloads, more, now);
	if (now - transfer->last_change_ms >= transfer->patience_ms * (answered ? STALL_FACTOR : 1))
		transfer->timed_out = true;
	return transfer->timed_out;
}

/* False once the servers have been silent without ever sending a file. */
static bool begin_transfer(struct transfer *transfer)
{
	struct downloads *downloads = transfer->downloads;

	pthread_mutex_lock(&downloads->lock);

	bool worth_asking = downloads->silences < downloads->most_silences || downloads->fetched;

	transfer->patience_ms = downloads->silences ?
					MIN(downloads->patience_ms, LATER_PATIENCE_MS) :
					downloads->patience_ms;
	transfer->last_change_ms = now_ms();
	downloads->active += worth_asking;
	pthread_mutex_unlock(&downloads->lock);
	return worth_asking;
}

/* The client's descriptors are this thread's alone, so it cannot be kept for the next transfer. */
static void run_transfer(void *context)
{
	struct transfer *transfer = context;
	const struct library *library = &loaded_library;
	debuginfod_client *client = library->begin();

	transfer->result = -ENOMEM;
	if (!client)
		return;
	library->set_user_data(client, transfer);
	library->set_progress(client, watch_transfer);

	AUTO_CLOSE int fd = library->find[transfer->kind](client, transfer->id->bytes,
							  transfer->id->size, &transfer->path);

	transfer->result = MIN(fd, 0);
	library->end(client);
}

static void end_transfer(const struct transfer *transfer)
{
	int result = transfer->result;
	struct downloads *downloads = transfer->downloads;
	const struct store_options *options = &downloads->store->options;
	/* The library's own time-out may have come before ours. */
	bool silent = result < 0 && now_ms() - transfer->last_change_ms >= transfer->patience_ms;
	/* The other two are files that the user's limits turned down. */
	bool failed =
		silent || (result < 0 && result != -ENOENT && result != -EFBIG && result != -ETIME);

	pthread_mutex_lock(&downloads->lock);
	if (--downloads->active == 0)
		log_progress(options->log, "%s", "");
	if (failed && !downloads->failed)
		log_warning(options->log, "debuginfod at %s: %s; some files may be missing",
			    options->debuginfod_urls,
			    silent ? "no answer in time (" DEBUGINFOD_TIMEOUT_ENV_VAR
				     " sets the seconds)" :
				     strerror(-result));
	downloads->failed |= failed;
	/* A quick refusal costs nothing, and may concern one server or one file. */
	downloads->silences += silent;
	/* A file from the library's own cache says nothing of the servers. */
	downloads->fetched += result >= 0 && transfer->received;
	pthread_mutex_unlock(&downloads->lock);
}

static void find_library_cache(struct buffer *path)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *home = getenv("HOME");
	const char *caches = getenv("XDG_CACHE_HOME");

	if (chosen) {
		buffer_string(path, chosen);
		return;
	}
	buffer_printf(path, "%s/.debuginfod_client_cache", home ? home : "");
	if (access(buffer_terminate(path), F_OK) == 0)
		return;
	path->size = 0;
	if (caches && *caches)
		buffer_printf(path, "%s/debuginfod_client", caches);
	else
		buffer_printf(path, "%s/.cache/debuginfod_client", home ? home : "");
}

/* The size of a file in the library's cache, where an empty one stands for a miss; or -1. */
static off_t find_in_library_cache(const struct build_id *id, enum download_kind kind,
				   struct buffer *path)
{
	char text[BUILD_ID_TEXT_SIZE];
	struct stat status;

	find_library_cache(path);
	buffer_printf(path, "/%s/%s", build_id_format(id, text), kind_names[kind]);
	return lstat(buffer_terminate(path), &status) ? -1 : status.st_size;
}

/* Before 0.189 the library takes a cancelled request for a miss, and remembers it for minutes. */
static void forget_miss(const struct build_id *id, enum download_kind kind)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	if (find_in_library_cache(id, kind, &path) == 0)
		unlink(path.data);
}

/* Earlier downloads still serve when the servers are given up. */
static char *find_earlier(const struct build_id *id, enum download_kind kind)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct build_id found;

	if (find_in_library_cache(id, kind, &path) <= 0 || !elf_probe_build_id(path.data, &found) ||
	    !build_id_matches(id, &found))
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

static char *fetch(struct downloads *downloads, const struct build_id *id, enum download_kind kind)
{
	struct transfer transfer = { .downloads = downloads, .id = id, .kind = kind };

	if (!begin_transfer(&transfer))
		return find_earlier(id, kind);
	/* In each query, 0.188 closes a descriptor twice; by then it may be another thread's. */
	call_with_own_descriptors(run_transfer, &transfer);
	end_transfer(&transfer);

	AUTO_FREE char *path = transfer.path;

	if (transfer.result < 0 && transfer.timed_out)
		forget_miss(id, kind);
	return transfer.result == 0 && verify(downloads, id, path) ? TAKE(path) : NULL;
}

static struct download *get_download(struct downloads *downloads, const struct build_id *id,
				     enum download_kind kind)
{
	struct {
		struct build_id id;
		u8 kind;
	} key = { *id, kind };
	struct download *download = NULL;

	pthread_mutex_lock(&downloads->lock);

	u32 number = interner_add(&downloads->keys, &key, sizeof(key));

	if (number != INTERNER_NONE && vector_extend(&downloads->by_key, (size_t)number + 1)) {
		if (!downloads->by_key.items[number])
			downloads->by_key.items[number] = calloc(1, sizeof(*download));
		download = downloads->by_key.items[number];
	}
	pthread_mutex_unlock(&downloads->lock);
	return download;
}

const char *download_file(struct store *store, const struct build_id *id, enum download_kind kind)
{
	if (!store->downloads || !id->size || local_id_kind(id) != LOCAL_ID_NONE)
		return NULL;

	struct downloads *downloads = store->downloads;
	struct download *download = get_download(downloads, id, kind);

	if (!download) {
		store_note_out_of_memory(store);
		return NULL;
	}
	if (has_library(downloads) && once_begin(&download->once)) {
		struct build_id wanted = *id;

		do
			download->path = fetch(downloads, &wanted, kind);
		while (!download->path && build_id_unpad(&wanted));
		once_end(&download->once);
	}
	return download->path;
}

void search_download(struct search *search, const struct build_id *id, enum download_kind kind)
{
	const char *path = search->done ? NULL : download_file(search->query.store, id, kind);

	if (path)
		search_path(search, PROVENANCE_GUESS, "%s", path);
}
