#include "store/jit_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/cache/cache.h"
#include "store/cache/label.h"
#include "store/live_process.h"
#include "store/origin.h"

/* File times are coarse, and the samples' clock drifts from the wall clock. */
#define CLOCK_SLACK ((s64)NSEC_PER_SEC)
/* What a recorder may take from its last sample to its last write. */
#define FINISHING_TIME (10 * (s64)NSEC_PER_SEC)
#define NOT_KNOWN INT64_MAX

struct finder {
	struct jit_file *file;
	const struct symbol_options *options;
	const struct recording *recording;
	const struct origin *origin;
	bool pid_in_use, is_alive; /* by any process; by the recorded one */
	struct live_process live;
	struct buffer path;
};

struct build_id jit_object_cache_id(const struct object *object)
{
	const struct object_identity *identity = &object->identity;

	if (identity->build_id.size)
		return identity->build_id;
	return recording_label(object->catalog->recording, base_name(identity->path), 0);
}

/* By the wall clock, and rather too early than too late. NOT_KNOWN if nothing says. */
static s64 estimate_birth(const struct finder *finder)
{
	const struct environment *recorded = &finder->recording->environment;
	u64 born = finder->file->born, ended = timespec_nanoseconds(finder->origin->ended);
	s64 by_boot = NOT_KNOWN, by_end = NOT_KNOWN;

	if (finder->is_alive)
		return finder->live.started;
	if (recorded->has_clock_data && born)
		return recorded->wall_clock_ns + (born - recorded->sample_clock_ns);
	if (finder->origin->boot != LIKENESS_OTHER)
		by_boot = boot_time() + born;
	if (ended && recorded->last_sample_time)
		by_end = ended - (recorded->last_sample_time - born) - FINISHING_TIME;
	/* Either can be late: a copy renews the recording's end, and clocks drift after a boot. */
	return MIN(by_boot, by_end);
}

static bool is_trusted_owner(const struct finder *finder, uid_t owner)
{
	if (owner == 0 || owner == geteuid() || finder->recording->options.force)
		return true;
	if (finder->is_alive)
		return owner == finder->live.user || owner == finder->live.file_user;
	return owner == finder->recording->owner;
}

/*
 * A recording does not say whose a process was. Once that is gone, a map of another user's is
 * taken for its own only if it was last touched, or given away, before the recording ended.
 */
static bool could_be_own(const struct finder *finder, const struct stat *status)
{
	return !finder->is_alive && finder->recording->environment.last_sample_time &&
	       is_later(finder->recording->modified, status->st_ctim);
}

/* NULL if there is no objection. */
static const char *judge_map(struct finder *finder, const struct stat *status)
{
	s64 modified = timespec_nanoseconds(status->st_mtim), birth = estimate_birth(finder);
	struct stat link;

	if (birth != NOT_KNOWN && (s64)add_saturating(MAX(modified, 0), CLOCK_SLACK) < birth)
		return "it is older than the process";
	if (finder->pid_in_use && !finder->is_alive && modified > finder->live.started)
		return "it belongs to a later process with the same pid";
	if (lstat(finder->path.data, &link) ||
	    (S_ISLNK(link.st_mode) && !is_trusted_owner(finder, link.st_uid)))
		return "it is another user's link";
	if (is_trusted_owner(finder, status->st_uid))
		return NULL;
	finder->file->object.unverified = could_be_own(finder, status);
	return finder->file->object.unverified ? NULL : "it belongs to another user";
}

/* With `is_vouched_for`, the user or the recorder has put the file there. */
static void try_path(struct finder *finder, bool is_vouched_for)
{
	struct jit_file *file = finder->file;
	const char *path = buffer_terminate(&finder->path), *objection = NULL;
	struct stat status;

	finder->path.size = 0;
	if (file->path || finder->path.failed)
		return;
	if (stat(path, &status)) {
		object_note_attempt(&file->object, path, "%s",
				    errno == EACCES ? "permission denied" : "not found");
		return;
	}
	if (!S_ISREG(status.st_mode))
		objection = "it is not a regular file";
	else if (!is_vouched_for && !file->is_dump && !finder->options->trust_paths)
		objection = judge_map(finder, &status);
	if (objection) {
		file->reason = UNKNOWN_JIT_MAP_UNTRUSTED;
		object_note_attempt(&file->object, path, "%s", objection);
		return;
	}
	object_note_attempt(&file->object, path, NULL);
	file->path = strdup(path);
	finder->path.failed = !file->path;
}

static void try_cache(struct finder *finder)
{
	struct build_id id = jit_object_cache_id(&finder->file->object);
	CLEANUP(buffer_deinit) struct buffer under_symfs = {};

	if (finder->options->symfs)
		buffer_printf(&under_symfs, "%s/.debug", finder->options->symfs);

	const char *roots[] = { under_symfs.size ? buffer_terminate(&under_symfs) : NULL,
				finder->options->build_id_directory };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (id.size && cache_find(roots[i], &id, CACHE_ELF, &finder->path))
			try_path(finder, true);
		finder->path.size = 0;
	}
}

static void try_symfs(struct finder *finder)
{
	const char *path = finder->file->object.identity.path;

	if (!finder->options->symfs)
		return;
	buffer_printf(&finder->path, "%s/%s", finder->options->symfs,
		      finder->options->symfs_flat ? base_name(path) : path + strspn(path, "/"));
	try_path(finder, true);
}

/* The file as the process sees it, under the pid that it knows itself by. */
static void try_live_process(struct finder *finder)
{
	const struct jit_file *file = finder->file;

	if (!finder->is_alive)
		return;
	if (finder->live.has_other_root)
		buffer_printf(&finder->path, "/proc/%" PRId32 "/root", file->pid);
	if (file->is_dump)
		buffer_string(&finder->path, file->object.identity.path);
	else
		buffer_printf(&finder->path, "/tmp/perf-%" PRId32 ".map", finder->live.inner_pid);
	try_path(finder, false);
}

static void try_recorded_path(struct finder *finder)
{
	const struct jit_file *file = finder->file;

	if (finder->is_alive && !finder->live.has_other_root && finder->live.inner_pid == file->pid)
		return;
	buffer_string(&finder->path, file->object.identity.path);
	try_path(finder, false);
}

static void look_for_process(struct finder *finder)
{
	const struct timespec ended = finder->origin->ended;

	finder->pid_in_use = finder->origin->boot != LIKENESS_OTHER &&
			     live_process_find(finder->file->pid, &finder->live);
	finder->is_alive = finder->pid_in_use &&
			   (!ended.tv_sec ||
			    finder->live.started - CLOCK_SLACK <= timespec_nanoseconds(ended));
}

bool jit_file_find(struct jit_file *file)
{
	if (!once_begin(&file->found))
		return file->path;

	struct catalog *catalog = file->object.catalog;
	struct finder finder = { .file = file,
				 .options = &catalog->options,
				 .recording = catalog->recording,
				 .origin = origin_of(catalog) };
	bool has_label = file->object.identity.build_id.size;

	file->reason = UNKNOWN_NO_JIT_MAP;
	look_for_process(&finder);
	try_symfs(&finder);
	/* A process that still runs may have written more since the recorder took its copy. */
	try_live_process(&finder);
	if (has_label)
		try_cache(&finder);
	try_recorded_path(&finder);
	if (!has_label)
		try_cache(&finder);
	if (finder.path.failed)
		catalog_note_out_of_memory(catalog);
	buffer_deinit(&finder.path);
	once_end(&file->found);
	return file->path;
}

void jit_file_note_error(struct jit_file *file, struct error *error)
{
	if (error->code == ERROR_NO_MEMORY)
		catalog_note_out_of_memory(file->object.catalog);
	else
		log_warning(file->object.catalog->options.log, "%s", error->message);
	error_destroy(error);
}

const char *jit_object_path(struct object *object)
{
	struct jit_file *file = container_of(object, struct jit_file, object);

	return jit_file_find(file) ? file->path : NULL;
}
