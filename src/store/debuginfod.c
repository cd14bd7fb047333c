#include "store/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host_clock.h"
#include "base/shared_library.h"

#define PROGRESS_INTERVAL_MS 100
/* A library that calls back at all does so once a second. */
#define CANCELLING_MS 3000

struct library {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_find_executable) *find_executable;
	typeof(debuginfod_find_source) *find_source;
	typeof(debuginfod_set_progressfn) *set_progress;
	typeof(debuginfod_set_user_data) *set_user_data;
	typeof(debuginfod_get_user_data) *get_user_data;
	typeof(debuginfod_get_url) *get_url;
};

/* Shared by the caller and the request's thread. The last to leave frees it. */
struct transfer {
	struct debuginfod_request request;
	atomic_long received;
	atomic_bool answered, cancelled;
	atomic_bool polls; /* the library calls back while it waits, so it can be cancelled */

	pthread_mutex_t lock;
	pthread_cond_t finished;
	unsigned int users;
	int result; /* 0 or a negative errno */
	char *path;

	char source[];
};

/* Written once: the progress callback has no other way to the library. */
static struct library library;

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer knows one descriptor table, and would take these libraries' numbers for ours. */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);

const char *__tsan_default_suppressions(void)
{
	return "called_from_lib:libdebuginfod\ncalled_from_lib:libcurl\n";
}
#endif

static void load_library(void)
{
	static const struct shared_function functions[] = {
		SHARED_FUNCTION(struct library, begin, "debuginfod_begin"),
		SHARED_FUNCTION(struct library, end, "debuginfod_end"),
		SHARED_FUNCTION(struct library, find_debuginfo, "debuginfod_find_debuginfo"),
		SHARED_FUNCTION(struct library, find_executable, "debuginfod_find_executable"),
		SHARED_FUNCTION(struct library, find_source, "debuginfod_find_source"),
		SHARED_FUNCTION(struct library, set_progress, "debuginfod_set_progressfn"),
		SHARED_FUNCTION(struct library, set_user_data, "debuginfod_set_user_data"),
		SHARED_FUNCTION(struct library, get_user_data, "debuginfod_get_user_data"),
		SHARED_FUNCTION(struct library, get_url, "debuginfod_get_url"),
		{},
	};
	struct library loaded;
	struct error *error = shared_library_load(DEBUGINFOD_LIBRARY, functions, &loaded);

	if (!error)
		library = loaded;
	error_destroy(error);
}

bool debuginfod_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_library);
	return library.begin;
}

u64 debuginfod_timeout(void)
{
	const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);

	if (!setting)
		return 0;

	long seconds = strtol(setting, NULL, 10);

	return seconds > 0 ? MIN(seconds, INT32_MAX) : INT32_MAX;
}

void debuginfod_cache_directory(struct buffer *path)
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

s64 debuginfod_find_cached(const struct debuginfod_request *request, struct buffer *path)
{
	char text[BUILD_ID_TEXT_SIZE];
	struct stat status;

	if (request->kind == DOWNLOAD_SOURCE)
		return -1;
	debuginfod_cache_directory(path);
	buffer_printf(path, "/%s/%s", build_id_format(&request->id, text),
		      request->kind == DOWNLOAD_DEBUGINFO ? "debuginfo" : "executable");
	return lstat(buffer_terminate(path), &status) ? -1 : status.st_size;
}

/* Before 0.189 the library takes a cancelled request for a miss, and remembers it for minutes. */
static void forget_miss(const struct debuginfod_request *request)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	if (debuginfod_find_cached(request, &path) == 0)
		unlink(path.data);
}

/*
 * Gives the calling thread a descriptor table of its own, with nothing of ours in it: 0.188 closes
 * a descriptor twice in each query, and a thread that is left behind must hold no pipe open. These
 * are raw system calls, since sanitizers would apply them to the process's table.
 */
static void leave_descriptor_table(void)
{
	int last_replaced = getenv("DEBUGINFOD_VERBOSE") ? STDOUT_FILENO : STDERR_FILENO;

	/* Containers forbid unshare(), which only Linux before 5.9 needs. */
	if (close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_UNSHARE) && unshare(CLONE_FILES))
		return;

	long null = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= last_replaced; fd++)
		syscall(SYS_dup3, null, fd, 0);
}

/* Until a server has answered, `done` counts calls, and not bytes. */
static int note_progress(debuginfod_client *client, long done, UNUSED long total)
{
	struct transfer *transfer = library.get_user_data(client);

	if (library.get_url(client)) {
		transfer->answered = true;
		transfer->received = MAX(done, 0);
	}
	transfer->polls = true;
	return transfer->cancelled;
}

static int find(debuginfod_client *client, const struct debuginfod_request *request, char **path)
{
	const struct build_id *id = &request->id;

	if (request->kind == DOWNLOAD_SOURCE)
		return library.find_source(client, id->bytes, id->size, request->source, path);
	if (request->kind == DOWNLOAD_EXECUTABLE)
		return library.find_executable(client, id->bytes, id->size, path);
	return library.find_debuginfo(client, id->bytes, id->size, path);
}

/* Call it with the lock held. */
static void leave_transfer(struct transfer *transfer)
{
	bool is_last = --transfer->users == 0;

	pthread_cond_signal(&transfer->finished);
	pthread_mutex_unlock(&transfer->lock);
	if (!is_last)
		return;
	free(transfer->path);
	free(transfer);
}

/* The client's descriptors are this thread's alone, so it cannot be kept for the next request. */
static void *run_transfer(void *argument)
{
	struct transfer *transfer = argument;
	int result = -ENOMEM;
	char *path = NULL;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	leave_descriptor_table();

	debuginfod_client *client = library.begin();

	if (client) {
		library.set_user_data(client, transfer);
		library.set_progress(client, note_progress);
		result = find(client, &transfer->request, &path);
		library.end(client);
	}
	if (result >= 0)
		syscall(SYS_close, result);
	else if (transfer->cancelled)
		forget_miss(&transfer->request);
	pthread_mutex_lock(&transfer->lock);
	transfer->result = MIN(result, 0);
	transfer->path = path;
	leave_transfer(transfer);
	return NULL;
}

static u64 now_ms(void)
{
	return host_clock(CLOCK_MONOTONIC) / NSEC_PER_MSEC;
}

static bool is_finished_within(struct transfer *transfer, u64 milliseconds)
{
	u64 end = (now_ms() + milliseconds) * NSEC_PER_MSEC;
	const struct timespec deadline = { end / NSEC_PER_SEC, end % NSEC_PER_SEC };

	while (transfer->users > 1 && pthread_cond_clockwait(&transfer->finished, &transfer->lock,
							     CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	return transfer->users == 1;
}

static struct debuginfod_outcome await(struct transfer *transfer,
				       const struct debuginfod_wait *wait, u64 began)
{
	struct debuginfod_outcome outcome = {};
	u64 last_change = began;
	bool finished = false;

	while (!finished && !outcome.timed_out) {
		finished = is_finished_within(transfer, PROGRESS_INTERVAL_MS);

		u64 received = transfer->received, now = now_ms();

		wait->progress(wait->context, received - MIN(received, outcome.received));
		if (received != outcome.received)
			last_change = now;
		outcome.received = received;
		/* The library's own time-out may have come before ours, and counts the same. */
		outcome.timed_out = now - last_change >=
				    (transfer->answered ? wait->stall_ms : wait->answer_ms);
	}
	transfer->cancelled = true;
	if (transfer->polls)
		finished = is_finished_within(transfer, CANCELLING_MS);
	outcome.errnum = finished ? -transfer->result : ETIMEDOUT;
	outcome.timed_out &= outcome.errnum != 0;
	if (!outcome.errnum)
		outcome.path = TAKE(transfer->path);
	return outcome;
}

struct debuginfod_outcome debuginfod_fetch(const struct debuginfod_request *request,
					   const struct debuginfod_wait *wait)
{
	size_t source_size = strlen(request->source) + 1;
	struct transfer *transfer = calloc(1, sizeof(*transfer) + source_size);
	pthread_t thread;

	if (!transfer)
		return (struct debuginfod_outcome){ .errnum = ENOMEM };
	transfer->request = *request;
	transfer->request.source = memcpy(transfer->source, request->source, source_size);
	transfer->users = 2;

	/* Before the library's own clock starts, so that its time-out is never the earlier. */
	u64 began = now_ms();
	int failure = pthread_create(&thread, NULL, run_transfer, transfer);

	if (failure) {
		free(transfer);
		return (struct debuginfod_outcome){ .errnum = failure };
	}
	pthread_mutex_lock(&transfer->lock);

	struct debuginfod_outcome outcome = await(transfer, wait, began);
	bool finished = transfer->users == 1;

	leave_transfer(transfer);
	if (finished)
		pthread_join(thread, NULL);
	else
		pthread_detach(thread);
	return outcome;
}
