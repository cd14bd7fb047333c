#include "tools/record/capture/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "store/cache/cache.h"
#include "store/live_process.h"
#include "tools/record/capture/mapped_file.h"
#include "tools/record/capture/saver.h"

#define LARGEST_VDSO MIB
#define COMPAT_VDSO_NAME "[vdso32]"

/* What was found behind a mapping: a file, an image, or nothing. */
struct finding {
	struct mapped_file file;
	struct elf_file *image;
};

static void finding_deinit(struct finding *finding)
{
	file_close(&finding->file.fd);
	elf_file_close(finding->image);
}

static struct error *read_vdso(const struct mmap_record *mapping, struct elf_file **image)
{
	size_t size = MIN(mapping->length, LARGEST_VDSO);
	char path[sizeof("/proc/2147483647/mem")];
	AUTO_FREE u8 *bytes = malloc(size);
	AUTO_CLOSE int fd = -1;

	TRY_ALLOC(bytes);
	snprintf(path, sizeof(path), "/proc/%" PRId32 "/mem", mapping->pid);
	TRY(file_open_regular(path, &fd, NULL));
	TRY(file_read_at(fd, path, mapping->start, bytes, size, &size));
	return elf_file_open_memory((struct bytes){ bytes, size }, VDSO_PATH, image);
}

static bool find_vdso(const struct capture *capture, const struct mmap_record *mapping,
		      struct finding *finding)
{
	const struct elf_file *own = capture->vdso;

	if (own && own->is_64bit == (mapping->start > UINT32_MAX))
		error_destroy(elf_file_open_memory(own->image, VDSO_PATH, &finding->image));
	else
		error_destroy(read_vdso(mapping, &finding->image));
	if (finding->image)
		finding->file.build_id = finding->image->build_id;
	return finding->file.build_id.size;
}

static bool find(const struct capture *capture, const struct change *change, s32 parent_pid,
		 struct finding *finding)
{
	const struct mmap_record *mapping = &change->mapping;

	if (strcmp(mapping->path, VDSO_PATH) == 0)
		return find_vdso(capture, mapping, finding);
	if (change->mode != CPU_MODE_KERNEL)
		return mapping->path[0] == '/' &&
		       mapped_file_open(mapping, parent_pid, false, &finding->file);
	/* A module may be compressed. The cache checks its ID; kallsyms names it anyway. */
	if (mapping->path[0] == '/' && mapping->build_id.size)
		error_destroy(file_open_regular(mapping->path, &finding->file.fd, NULL));
	return finding->file.fd >= 0;
}

/* A file is told from others by its path and ID, or else by its inode and last change. */
static u32 number_of(struct captured_files *files, const char *path, const struct build_id *id,
		     const struct stat *status)
{
	CLEANUP(buffer_deinit) struct buffer key = {};
	const u64 version[] = { status->st_dev, status->st_ino, status->st_size,
				status->st_mtim.tv_sec, status->st_mtim.tv_nsec };

	buffer_append(&key, path, strlen(path) + 1);
	if (id->size)
		buffer_append(&key, id->bytes, id->size);
	else
		buffer_append(&key, version, sizeof(version));
	if (key.failed || !vector_extend(&files->list, files->keys.keys.count + 1))
		return INTERNER_NONE;
	return interner_add(&files->keys, key.data, key.size);
}

static struct captured_file *entry_of(struct captured_files *files, const struct change *change,
				      const struct build_id *id, const struct finding *finding)
{
	bool is_compat_vdso = finding->image && !finding->image->is_64bit &&
			      arch_is_64bit(files->capture->options.host->arch);
	const char *path = is_compat_vdso ? COMPAT_VDSO_NAME : change->mapping.path;
	u32 number = number_of(files, path, id, &finding->file.status);

	if (number == INTERNER_NONE)
		return NULL;
	if (files->list.items[number])
		return files->list.items[number];

	struct captured_file *file = malloc(sizeof(*file));
	char *copy = strdup(path);

	if (!file || !copy) {
		free(file);
		free(copy);
		return NULL;
	}
	*file = (struct captured_file){ .path = copy,
					.mode = change->mode,
					.build_id = *id,
					.watched.number = number,
					.fd = -1,
					.root_fd = -1 };
	return files->list.items[number] = file;
}

static void adopt(struct captured_files *files, struct captured_file *file, s32 pid,
		  struct finding *finding)
{
	if (file->watched.opened || !files->capture->options.cache)
		return;
	file->watched.opened = true;
	file->image = TAKE(finding->image);
	file->modified = timespec_nanoseconds(finding->file.status.st_mtim);
	file->fd = finding->file.fd;
	finding->file.fd = -1;
	if (file->fd >= 0 && pid != KERNEL_PID)
		file->root_fd = process_open_root(pid);
	if (file->watched.hit)
		saver_save(files->capture, file);
}

static struct captured_file *get_identified(struct captured_files *files,
					    const struct change *change, s32 parent_pid)
{
	CLEANUP(finding_deinit) struct finding finding = { .file.fd = -1 };
	struct captured_file *file = entry_of(files, change, &change->mapping.build_id, &finding);

	if (file && !file->watched.opened && files->capture->options.cache &&
	    find(files->capture, change, parent_pid, &finding))
		adopt(files, file, change->mapping.pid, &finding);
	return file;
}

/* An inode does not tell builds apart if one was copied over the other. */
static bool was_rewritten(const struct change *change, const struct stat *status)
{
	s64 modified = timespec_nanoseconds(status->st_mtim);

	return modified > change->noted && modified <= (s64)host_clock(CLOCK_REALTIME);
}

static struct captured_file *get_unidentified(struct captured_files *files,
					      const struct change *change, s32 parent_pid)
{
	CLEANUP(finding_deinit) struct finding finding = { .file.fd = -1 };
	struct capture *capture = files->capture;

	if (!find(capture, change, parent_pid, &finding) ||
	    was_rewritten(change, &finding.file.status))
		return NULL;

	const struct build_id *id = &finding.file.build_id;
	/* A hash that the recording does not hold would lead nobody to the cache. */
	bool hashes = capture->options.amends && capture->options.cache;
	struct captured_file *file =
		id->size || hashes ? entry_of(files, change, id, &finding) : NULL;

	if (!file)
		return NULL;
	adopt(files, file, change->mapping.pid, &finding);
	if (!id->size)
		saver_amend_with_hash(capture, file, change);
	else if (capture->options.amends)
		capture_amend(capture, change, id);
	return file;
}

struct captured_file *captured_files_get(struct captured_files *files, const struct change *change,
					 s32 parent_pid)
{
	struct captured_file *file = change->mapping.build_id.size ?
					     get_identified(files, change, parent_pid) :
					     get_unidentified(files, change, parent_pid);

	if (file && files->capture->options.all_are_hit)
		captured_files_hit(files, file);
	if (!file || file->watched.hit)
		return NULL;
	file->watched.users++;
	return file;
}

void captured_files_release(struct captured_files *files, struct captured_file *file)
{
	if (--file->watched.users || file->watched.hit)
		return;
	files->list.items[file->watched.number] = NULL;
	saver_discard(files->capture, file);
}

void captured_files_hit(struct captured_files *files, struct captured_file *file)
{
	if (file->watched.hit)
		return;
	file->watched.hit = true;
	if (file->watched.opened)
		saver_save(files->capture, file);
}

static bool is_tabulated(const struct captured_file *file)
{
	return file && file->watched.hit && file->build_id.size;
}

/* If mappings carry no IDs, the table would give one build's names to all at that path. */
static bool is_ambiguous(const struct captured_files *files, const struct captured_file *file)
{
	if (files->capture->options.amends)
		return false;
	vector_for_each(other, &files->list) {
		if (*other != file && is_tabulated(*other) && !strcmp((*other)->path, file->path))
			return true;
	}
	return false;
}

void captured_files_compose_table(const struct captured_files *files, struct composer *table)
{
	vector_for_each(slot, &files->list) {
		const struct captured_file *file = *slot;

		if (is_tabulated(file) && !is_ambiguous(files, file))
			compose_build_id(table,
					 &(struct build_id_record){ KERNEL_PID, file->mode,
								    file->build_id, file->path });
	}
}

static void warn_if_missed(const struct capture *capture, const struct captured_file *file)
{
	CLEANUP(buffer_deinit) struct buffer path = {};
	const char *cache = capture->options.cache;

	if (cache && file->watched.hit && !file->watched.opened && file->mode != CPU_MODE_KERNEL &&
	    !cache_find(cache, &file->build_id, CACHE_ELF, &path))
		log_warning(capture->options.log,
			    "%s was gone or unreadable before it could be saved; `perfsym "
			    "buildid-cache -a FILE` adds a copy",
			    file->path);
}

void captured_files_deinit(struct captured_files *files)
{
	vector_for_each(file, &files->list) {
		if (!*file)
			continue;
		warn_if_missed(files->capture, *file);
		saver_discard(files->capture, *file);
	}
	vector_deinit(&files->list);
	interner_deinit(&files->keys);
}
