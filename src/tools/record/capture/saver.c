#include "tools/record/capture/saver.h"

#include <stdio.h>

#include "base/local_id.h"
#include "base/table.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/twins.h"
#include "store/held_files.h"
#include "symbols/file_object.h"
#include "tools/record/capture/mapped_file.h"
#include "tools/record/job_queue.h"

/* A recording that adds this much to the cache says so. */
#define NOTABLE_GROWTH (100 * MIB)

struct job {
	job_function *run;
	struct saver_file file;
	struct elf_file *vdso;
	char path[];
};

struct saver {
	struct capture_services services;
	struct job_queue files_thread, kallsyms_thread;
	VECTOR(struct job *) postponed; /* until the recording ends, for lack of descriptors */
	struct build_id kernel_id;
	u64 kernel_start;
	atomic_bool cache_failed;

	/* The files' thread's. */
	struct table hashes; /* by version */
	struct arena arena;
	u64 added;
};

/* One warning is enough for a cache that is full or read-only. */
static void report(struct saver *saver, struct error *error)
{
	const struct log *log = saver->services.options->log;

	if (error && error->code == ERROR_OS && atomic_exchange(&saver->cache_failed, true))
		log_verbose(log, "%s", error->message);
	else if (error)
		log_warning(log, "%s", error->message);
	error_destroy(error);
}

static void release(struct saver *saver, struct saver_file *file)
{
	allowance_close(saver->services.allowance, &file->fd);
	allowance_close(saver->services.allowance, &file->root_fd);
}

static void run_job(void *context, void *argument)
{
	struct job *job = argument;

	job->run(context, job);
	release(context, &job->file);
	elf_file_close(job->vdso);
	free(job);
}

/* Takes over what the file and `vdso` hold. False when memory runs out. */
static bool submit(struct saver *saver, job_function *run, struct saver_file file,
		   struct elf_file *vdso)
{
	size_t path_size = strlen(file.change.mapping.path) + 1;
	struct job *job = malloc(sizeof(*job) + path_size);

	if (!job) {
		release(saver, &file);
		elf_file_close(vdso);
		return false;
	}
	*job = (struct job){ run, file, vdso };
	job->file.change.mapping.path = memcpy(job->path, file.change.mapping.path, path_size);
	if (!saver->services.allowance->is_exhausted || !vector_push(&saver->postponed, job))
		job_queue_submit(&saver->files_thread, run_job, saver, job);
	return true;
}

static struct cache_key key_of(struct saver *saver, const struct job *job, struct build_id id)
{
	return (struct cache_key){ saver->services.options->cache, id, job->path, &saver->added };
}

/* The job's descriptor, or else one in `reopened`; -1 if the file is gone. */
static int descriptor_of(const struct job *job, struct mapped_file *reopened)
{
	const struct change *change = &job->file.change;

	if (job->file.fd >= 0)
		return job->file.fd;
	/* A module may be compressed. The cache checks its ID; kallsyms names it anyway. */
	if (change->mode == CPU_MODE_KERNEL)
		error_destroy(file_open_regular(job->path, &reopened->fd, NULL));
	else if (!mapped_file_open(&change->mapping, 0, false, reopened))
		return -1;
	return reopened->fd;
}

/* None if the file is gone, or was written to since it was mapped: that is not what ran. */
static struct build_id hash_of(struct saver *saver, const struct job *job)
{
	struct table_slot *slot = table_insert(&saver->hashes, job->file.version);
	CLEANUP(mapped_file_close) struct mapped_file reopened = { .fd = -1 };
	struct build_id id = {};
	struct stat status;

	if (slot && slot->pointer)
		return *(const struct build_id *)slot->pointer;

	int fd = descriptor_of(job, &reopened);
	const struct cache_key key = key_of(saver, job, id);

	if (fd >= 0 && !(id = cache_recall_hash(&key, fd)).size)
		report(saver, local_id_of_file(fd, job->path, &id));
	if (fd < 0 || fstat(fd, &status) || mapped_file_version(&status) != job->file.version)
		return (struct build_id){};
	if (slot)
		slot->pointer = arena_copy(&saver->arena, &id, sizeof(id));
	if (saver->services.options->held)
		held_files_add(saver->services.options->held,
			       &(struct mmap_record){ .path = job->path, .build_id = id }, fd);
	return id;
}

static void amend_with_hash(void *context, void *argument)
{
	struct saver *saver = context;
	const struct job *job = argument;
	struct build_id id = hash_of(saver, job);

	if (id.size)
		amendments_add(saver->services.amendments, &job->file.change, &id, 0);
	saver->services.amendments->outstanding--;
}

void saver_amend_with_hash(struct saver *saver, const struct saver_file *file)
{
	saver->services.amendments->outstanding++;
	if (!submit(saver, amend_with_hash, *file, NULL))
		saver->services.amendments->outstanding--;
}

static struct error *save_companion(void *context, const struct used_file *used)
{
	struct cache_key key = *(const struct cache_key *)context;
	const struct elf_file *file = used->file;

	if (used->role == ROLE_SUPPLEMENT)
		key = (struct cache_key){ key.root, used->id, file->path, key.added };
	if (used->role == ROLE_BINARY || !key.id.size || cache_relative_path(key.root, file->path))
		return NULL;
	if (!used->member && build_id_matches(&key.id, &file->build_id))
		return cache_add_path(&key, file->path);
	return cache_add_bytes(&key, used->member ?: CACHE_DEBUG, file_image_whole(&file->image));
}

/* Searches as a reader would, but under `root` if that is not NULL. */
static struct error *save_companions(struct cache_key key, const struct job *job, const char *root)
{
	struct symbol_options options = { .symfs = root, .build_id_directory = key.root };
	struct object_identity identity = { .kind = OBJECT_FILE,
					    .path = key.name,
					    .build_id = key.id };
	struct catalog *catalog;
	struct object *object;

	TRY(catalog_create(&options, NULL, &catalog));

	struct error *error =
		file_object_get_mapped(catalog, &identity, &job->file.change.mapping, &object) ?:
			file_object_visit_files(object, save_companion, &key);

	catalog_destroy(catalog);
	return error;
}

static struct error *save_binary(const struct cache_key *key, const struct job *job, int fd)
{
	char root[sizeof("/proc/self/fd/2147483647")];

	TRY(cache_add_lean(key, fd, job->path));
	if (job->file.change.mode == CPU_MODE_KERNEL)
		return NULL;
	snprintf(root, sizeof(root), "/proc/self/fd/%d", job->file.root_fd);
	if (job->file.root_fd >= 0)
		TRY(save_companions(*key, job, root));
	return save_companions(*key, job, NULL);
}

static void save_file(void *context, void *argument)
{
	struct saver *saver = context;
	const struct job *job = argument;
	const struct cache_key key = key_of(
		saver, job, job->file.build_id.size ? job->file.build_id : hash_of(saver, job));
	CLEANUP(mapped_file_close) struct mapped_file reopened = { .fd = -1 };
	int fd = key.id.size ? descriptor_of(job, &reopened) : -1;

	if (fd >= 0)
		report(saver, save_binary(&key, job, fd));
	else if (job->file.change.mode != CPU_MODE_KERNEL && !cache_holds(key.root, &key.id))
		log_because(saver->services.options->log, LOG_WARNING, REASON_FILE_NOT_SAVED,
			    "%s was gone or unreadable before it could be saved%s", job->path,
			    job->file.lacked_descriptor || saver->services.allowance->is_exhausted ?
				    " (`ulimit -n` left no descriptor to hold it)" :
				    "");
}

void saver_save(struct saver *saver, const struct saver_file *file)
{
	submit(saver, save_file, *file, NULL);
}

static struct saver_file named_file(const char *path, const struct build_id *id, int fd)
{
	return (struct saver_file){
		.change.mapping.path = path, .build_id = *id, .fd = fd, .root_fd = -1
	};
}

static void save_vdso(void *context, void *argument)
{
	const struct job *job = argument;
	const struct cache_key key = key_of(context, job, job->file.build_id);

	report(context, cache_add_bytes(&key, CACHE_VDSO, file_image_whole(&job->vdso->image)));
}

void saver_save_vdso(struct saver *saver, const char *name, struct elf_file *image)
{
	submit(saver, save_vdso, named_file(name, &image->build_id, -1), image);
}

static void save_jit(void *context, void *argument)
{
	struct saver *saver = context;
	const struct job *job = argument;
	const struct cache_key key = key_of(saver, job, job->file.build_id);
	struct error *error = cache_add(&key, job->file.fd, job->path);

	if (error)
		jit_ledger_note_unsaved(saver->services.options->ledger,
					job->file.change.mapping.pid);
	report(saver, error);
}

void saver_save_jit(struct saver *saver, s32 pid, const char *path, const struct build_id *label,
		    int fd)
{
	struct saver_file file = named_file(path, label, fd);

	file.change.mapping.pid = pid;
	if (!submit(saver, save_jit, file, NULL))
		jit_ledger_note_unsaved(saver->services.options->ledger, pid);
}

void saver_note_kernel(struct saver *saver, const struct mmap_record *text)
{
	saver->kernel_id = text->build_id;
	saver->kernel_start = text->start;
}

static void save_kallsyms(void *context, UNUSED void *argument)
{
	struct saver *saver = context;
	const char *cache = saver->services.options->cache;

	if (cache && saver->kernel_id.size)
		report(saver,
		       cache_add_running_kallsyms(cache, &saver->kernel_id, saver->kernel_start));
}

void saver_save_kallsyms(struct saver *saver)
{
	if (!saver->services.allowance->is_exhausted)
		job_queue_submit(&saver->kallsyms_thread, save_kallsyms, saver, NULL);
}

struct saver *saver_create(const struct capture_services *services)
{
	struct saver *saver = calloc(1, sizeof(*saver));

	if (saver)
		saver->services = *services;
	return saver;
}

void saver_wait(struct saver *saver)
{
	job_queue_wait(&saver->files_thread, 0);
}

void saver_destroy(struct saver *saver)
{
	if (!saver)
		return;

	const struct capture_options *options = saver->services.options;

	job_queue_deinit(&saver->files_thread);
	job_queue_deinit(&saver->kallsyms_thread);
	vector_for_each(job, &saver->postponed)
		run_job(saver, *job);
	if (saver->services.allowance->is_exhausted)
		save_kallsyms(saver, NULL);
	if (saver->added >= NOTABLE_GROWTH)
		log_because(options->log, LOG_NOTE, REASON_CACHE_GREW,
			    "this recording added %" PRIu64 " MiB to %s", saver->added / MIB,
			    options->cache);
	vector_deinit(&saver->postponed);
	table_deinit(&saver->hashes);
	arena_deinit(&saver->arena);
	free(saver);
}
