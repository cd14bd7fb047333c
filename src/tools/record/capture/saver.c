#include "tools/record/capture/saver.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/local_id.h"
#include "store/cache/kernel_cache.h"
#include "store/live_process.h"
#include "symbols/file_object.h"
#include "tools/record/capture/mapped_file.h"

/* One warning is enough for a cache that is full or read-only. */
static void report(struct capture *capture, struct error *error)
{
	if (error && error->code == ERROR_OS && atomic_exchange(&capture->cache_failed, true))
		log_verbose(capture->options.log, "%s", error->message);
	else if (error)
		log_warning(capture->options.log, "%s", error->message);
	error_destroy(error);
}

static const struct build_id *identity_of(struct capture *capture, struct captured_file *file)
{
	struct stat status;

	if (file->build_id.size)
		return &file->build_id;
	if (file->content_id.size || file->fd < 0)
		return &file->content_id;
	report(capture, local_id_of_file(file->fd, file->path, &file->content_id));
	/* What was written since is not what ran. */
	if (fstat(file->fd, &status) < 0 || timespec_nanoseconds(status.st_mtim) != file->modified)
		file->content_id = (struct build_id){};
	return &file->content_id;
}

struct hash_job {
	struct captured_file *file;
	struct change change;
	char path[];
};

static void amend_with_hash(void *context, void *argument)
{
	struct capture *capture = context;
	struct hash_job *job = argument;
	const struct build_id *id = identity_of(capture, job->file);

	if (id->size)
		capture_amend(capture, &job->change, id);
	capture->outstanding--;
	free(job);
}

void saver_amend_with_hash(struct capture *capture, struct captured_file *file,
			   const struct change *change)
{
	size_t path_size = strlen(change->mapping.path) + 1;
	struct hash_job *job = malloc(sizeof(*job) + path_size);

	if (!job)
		return;
	job->file = file;
	job->change = *change;
	job->change.mapping.path = memcpy(job->path, change->mapping.path, path_size);
	capture->outstanding++;
	job_queue_submit(&capture->saver_thread, amend_with_hash, capture, job);
}

static struct error *save_companion(void *context, const struct used_file *used)
{
	struct cache_key key = *(const struct cache_key *)context;
	const struct elf_file *file = used->file;

	if (used->role == ROLE_SUPPLEMENT)
		key = (struct cache_key){ key.root, file->build_id, file->path };
	if (used->role == ROLE_BINARY || !key.id.size || starts_with(file->path, key.root))
		return NULL;
	return cache_add_bytes(&key, used->member ?: CACHE_DEBUG, file->image);
}

/* Searches as a reader would, but under `root` if that is not NULL. */
static struct error *save_companions(struct cache_key key, const char *root)
{
	struct symbol_options options = { .symfs = root, .build_id_directory = key.root };
	struct object_identity identity = { .kind = OBJECT_FILE,
					    .path = key.name,
					    .build_id = key.id };
	CLEANUP(buffer_deinit) struct buffer path = {};
	struct catalog *catalog;
	struct object *object;

	if (cache_find(key.root, &key.id, CACHE_DEBUG, &path))
		return NULL;
	TRY(catalog_create(&options, NULL, &catalog));

	struct error *error = file_object_get(catalog, &identity, &object) ?:
				      file_object_visit_files(object, save_companion, &key);

	catalog_destroy(catalog);
	return error;
}

static struct error *save_binary(const struct cache_key *key, const struct captured_file *file)
{
	char root[sizeof("/proc/self/fd/2147483647")];
	struct stat status;

	TRY(cache_add(key, file->fd, file->path));
	if (file->mode == CPU_MODE_KERNEL)
		return NULL;
	snprintf(root, sizeof(root), "/proc/self/fd/%d", file->root_fd);
	if (file->root_fd >= 0 && fstat(file->fd, &status) == 0 &&
	    !path_leads_to(file->path, &status))
		TRY(save_companions(*key, root));
	return save_companions(*key, NULL);
}

static void close_file(struct captured_file *file)
{
	file_close(&file->fd);
	file_close(&file->root_fd);
	elf_file_close(TAKE(file->image));
}

static void save(void *context, void *argument)
{
	struct capture *capture = context;
	struct captured_file *file = argument;
	struct cache_key key = { capture->options.cache, *identity_of(capture, file), file->path };

	if (key.id.size)
		report(capture, file->image ?
					cache_add_bytes(&key, CACHE_VDSO, file->image->image) :
					save_binary(&key, file));
	close_file(file);
}

void saver_save(struct capture *capture, struct captured_file *file)
{
	job_queue_submit(&capture->saver_thread, save, capture, file);
}

static void discard(UNUSED void *context, void *argument)
{
	struct captured_file *file = argument;

	close_file(file);
	free(file->path);
	free(file);
}

void saver_discard(struct capture *capture, struct captured_file *file)
{
	job_queue_submit(&capture->saver_thread, discard, capture, file);
}

struct jit_job {
	struct build_id label;
	int fd;
	char path[];
};

static void save_jit(void *context, void *argument)
{
	struct capture *capture = context;
	struct jit_job *job = argument;
	struct cache_key key = { capture->options.cache, job->label, job->path };

	report(capture, cache_add(&key, job->fd, job->path));
	file_close(&job->fd);
	free(job);
}

void saver_save_jit(struct capture *capture, const struct jit_file *file)
{
	size_t path_size = strlen(file->path) + 1;
	struct jit_job *job = malloc(sizeof(*job) + path_size);

	if (!job)
		return;
	job->label = file->label;
	job->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	memcpy(job->path, file->path, path_size);
	job_queue_submit(&capture->saver_thread, save_jit, capture, job);
}

static void save_kallsyms(void *context, UNUSED void *argument)
{
	struct capture *capture = context;

	report(capture,
	       cache_add_running_kallsyms(capture->options.cache, &capture->kernel.build_id,
					  capture->kernel.start));
}

void saver_save_kallsyms(struct capture *capture)
{
	if (capture->options.cache && capture->kernel.build_id.size)
		job_queue_submit(&capture->kallsyms_thread, save_kallsyms, capture, NULL);
}
