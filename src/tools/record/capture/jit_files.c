#include "tools/record/capture/jit_files.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/local_id.h"
#include "formats/jitdump/jitdump.h"
#include "store/live_process.h"
#include "tools/record/capture/mapped_file.h"
#include "tools/record/capture/saver.h"

/* A file that only its process can see is copied as it grows, in case we are killed. */
#define COPY_INTERVAL (NSEC_PER_SEC / 2)
#define COPY_NSEC_PER_BYTE 100
/* File times come from a coarser clock than a process's start. */
#define AGE_SLACK ((s64)NSEC_PER_SEC)

static bool prepare_dump(struct jit_file *file, const struct mmap_record *mapping)
{
	struct mapped_file dump;

	if (!mapped_file_open(mapping, 0, true, &dump))
		return false;
	file->fd = dump.fd;
	file->is_hidden = !path_leads_to(mapping->path, &dump.status);
	file->path = strdup(mapping->path);
	return file->path;
}

/* The map may not exist yet, and by the time it does the process may be gone. */
static bool prepare_map(struct jit_file *file, s32 pid)
{
	struct live_process process;

	file->root_fd = process_open_root(pid);
	if (file->root_fd < 0 || !live_process_find(pid, &process))
		return false;
	file->owner = process.file_user;
	file->born = process.started;
	file->is_hidden = process.inner_pid != pid;
	if (asprintf(&file->path, "/tmp/perf-%" PRId32 ".map", process.inner_pid) < 0)
		file->path = NULL;
	return file->path;
}

static struct jit_file *create(struct capture *capture, const struct mmap_record *mapping)
{
	const u64 description[] = { host_clock(CLOCK_REALTIME), mapping->pid, mapping->start };
	struct jit_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct jit_file){
		.label = local_id_label(
			(struct bytes){ (const u8 *)description, sizeof(description) }),
		.fd = -1,
		.root_fd = -1,
	};
	if (jitdump_is_path(mapping->path) ? !prepare_dump(file, mapping) :
					     !prepare_map(file, mapping->pid))
		jit_file_destroy(capture, TAKE(file));
	return file;
}

void jit_file_note_mapping(struct capture *capture, struct jit_file **file,
			   const struct change *change)
{
	if (!capture->options.cache || !capture->options.amends)
		return;
	if (!*file)
		*file = create(capture, &change->mapping);
	if (!*file || (*file)->amended_files > change->file_number)
		return;
	(*file)->hit |= capture->options.all_are_hit;
	(*file)->amended_files = change->file_number + 1;
	capture_amend(capture, change, &(*file)->label);
}

/* Anybody can write to /tmp, and an earlier process may have had this number. */
static void open_map(struct jit_file *file)
{
	struct stat status;
	int fd = open_in_root(file->root_fd, file->path, false, &status);

	if (fd < 0 || timespec_nanoseconds(status.st_mtim) + AGE_SLACK < file->born ||
	    (status.st_uid && status.st_uid != file->owner && status.st_uid != geteuid())) {
		file_close(&fd);
		return;
	}
	file->is_hidden |= !path_leads_to(file->path, &status);
	file_close(&file->fd);
	file->fd = fd;
}

void jit_file_hit(struct capture *capture, struct jit_file *file)
{
	struct stat status;

	if (!file)
		return;

	u64 now = host_clock(CLOCK_MONOTONIC);

	file->hit = true;
	if (now < file->next_copy)
		return;
	file->next_copy = now + COPY_INTERVAL;
	if (file->root_fd >= 0)
		open_map(file);
	if (file->fd < 0 || !file->is_hidden || fstat(file->fd, &status) < 0 ||
	    (u64)status.st_size == file->copied_size)
		return;
	file->copied_size = status.st_size;
	file->next_copy += file->copied_size * COPY_NSEC_PER_BYTE;
	saver_save_jit(capture, file);
}

void jit_file_destroy(struct capture *capture, struct jit_file *file)
{
	if (!file)
		return;
	if (file->hit && file->root_fd >= 0)
		open_map(file);
	if (file->hit && file->fd >= 0)
		saver_save_jit(capture, file);
	file_close(&file->fd);
	file_close(&file->root_fd);
	free(file->path);
	free(file);
}
