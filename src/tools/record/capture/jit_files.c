#include "tools/record/capture/jit_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/local_id.h"
#include "events/host/process.h"
#include "formats/jitdump/jitdump.h"
#include "store/live_process.h"
#include "tools/record/capture/mapped_file.h"

/* A file that only its process can see is copied as it grows, in case we are killed. */
#define COPY_INTERVAL (NSEC_PER_SEC / 2)
#define COPY_NSEC_PER_BYTE 100
/* File times come from a coarser clock than a process's start. */
#define AGE_SLACK ((s64)NSEC_PER_SEC)

struct followed_file {
	struct followed_file *next;
	bool is_dump;
	char *path; /* as its process sees it */
	struct build_id label;
	int fd, root_fd; /* from the allowance, or -1 */
	u32 owner;
	s64 born; /* by the wall clock, in nanoseconds */
	bool hit;
	bool is_hidden;	   /* its path leads elsewhere for us, so no reader would find it */
	u32 amended_parts; /* one more than the last part that got its label */
	u64 next_copy, copied_size;
	enum {
		RUNNING,
		ENDED_IN_THIS_PASS,
		ENDED
	} state;
};

/* Closes `fd` if the allowance does not cover it. */
static int keep(struct jit_files *files, int fd)
{
	AUTO_CLOSE int owned = fd;
	int kept = allowance_keep(files->services->allowance, URGENCY_HIGH, &owned);

	files->lacked_descriptors |= owned >= 0;
	return kept;
}

static bool prepare_dump(struct jit_files *files, struct followed_file *file,
			 const struct mmap_record *mapping)
{
	struct mapped_file dump;

	if (!mapped_file_open(mapping, 0, true, &dump))
		return false;
	file->fd = keep(files, dump.fd);
	file->is_hidden = !path_leads_to(mapping->path, &dump.status);
	file->path = strdup(mapping->path);
	return file->fd >= 0 && file->path;
}

/* The map may not exist yet, and by the time it does the process may be gone. */
static bool prepare_map(struct jit_files *files, struct followed_file *file, s32 pid)
{
	struct live_process process;

	file->root_fd = keep(files, process_open_root(pid));
	if (file->root_fd < 0 || !live_process_find(pid, &process))
		return false;
	file->owner = process.file_user;
	file->born = process.started;
	file->is_hidden = process.inner_pid != pid;
	if (asprintf(&file->path, "/tmp/perf-%" PRId32 ".map", process.inner_pid) < 0)
		file->path = NULL;
	return file->path;
}

static void destroy(struct jit_files *files, struct followed_file *file)
{
	allowance_close(files->services->allowance, &file->fd);
	allowance_close(files->services->allowance, &file->root_fd);
	free(file->path);
	free(file);
}

static struct followed_file *follow(struct jit_files *files, const struct mmap_record *mapping)
{
	const u64 description[] = { host_clock(CLOCK_REALTIME), mapping->pid, mapping->start };
	struct followed_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct followed_file){
		.next = table_get(&files->by_pid, (u32)mapping->pid),
		.is_dump = jitdump_is_path(mapping->path),
		.label = local_id_label(
			(struct bytes){ (const u8 *)description, sizeof(description) }),
		.fd = -1,
		.root_fd = -1,
	};

	bool is_ready = file->is_dump ? prepare_dump(files, file, mapping) :
					prepare_map(files, file, mapping->pid);
	struct table_slot *slot = is_ready ? table_insert(&files->by_pid, (u32)mapping->pid) : NULL;

	if (slot)
		return slot->pointer = file;
	destroy(files, file);
	return NULL;
}

void jit_files_note_mapping(struct jit_files *files, const struct change *change)
{
	const struct capture_services *services = files->services;
	const struct mmap_record *mapping = &change->mapping;
	struct followed_file *file = table_get(&files->by_pid, (u32)mapping->pid);

	if (!services->options->cache || !services->options->amends)
		return;
	if (services->allowance->is_exhausted) {
		files->lacked_descriptors = true;
		return;
	}
	while (file && (file->state != RUNNING || file->is_dump != jitdump_is_path(mapping->path)))
		file = file->next;
	if (!file)
		file = follow(files, mapping);
	if (!file || file->amended_parts > change->part)
		return;
	file->hit |= services->options->all_are_hit;
	file->amended_parts = change->part + 1;
	amendments_add(services->amendments, change, &file->label, 0);
}

/* Anybody can write to /tmp, and an earlier process may have had this number. */
static void open_map(struct jit_files *files, struct followed_file *file)
{
	struct stat status;
	int fd = open_in_root(file->root_fd, file->path, false, &status);

	if (fd < 0 || timespec_nanoseconds(status.st_mtim) + AGE_SLACK < file->born ||
	    (status.st_uid && status.st_uid != file->owner && status.st_uid != geteuid())) {
		file_close(&fd);
		return;
	}
	file->is_hidden |= !path_leads_to(file->path, &status);
	allowance_close(files->services->allowance, &file->fd);
	file->fd = keep(files, fd);
}

static void save(struct jit_files *files, const struct followed_file *file, int fd)
{
	if (fd >= 0)
		saver_save_jit(files->services->saver, file->path, &file->label, fd);
}

static void hit(struct jit_files *files, struct followed_file *file)
{
	u64 now = host_clock(CLOCK_MONOTONIC);
	struct stat status;

	file->hit = true;
	if (now < file->next_copy)
		return;
	file->next_copy = now + COPY_INTERVAL;
	if (file->root_fd >= 0)
		open_map(files, file);
	if (file->fd < 0 || !file->is_hidden || fstat(file->fd, &status) < 0 ||
	    (u64)status.st_size == file->copied_size)
		return;
	file->copied_size = status.st_size;
	file->next_copy += file->copied_size * COPY_NSEC_PER_BYTE;
	save(files, file, keep(files, fcntl(file->fd, F_DUPFD_CLOEXEC, 0)));
}

void jit_files_hit(struct jit_files *files, s32 pid)
{
	for (struct followed_file *at = table_get(&files->by_pid, (u32)pid); at; at = at->next)
		hit(files, at);
}

void jit_files_end(struct jit_files *files, s32 pid)
{
	for (struct followed_file *at = table_get(&files->by_pid, (u32)pid); at; at = at->next)
		at->state = at->state == RUNNING ? ENDED_IN_THIS_PASS : at->state;
}

static void finish(struct jit_files *files, struct followed_file *file)
{
	if (file->hit && file->root_fd >= 0)
		open_map(files, file);
	if (file->hit)
		save(files, file, file_take(&file->fd));
	destroy(files, file);
}

/* The other threads may outlive the first. */
static bool still_runs(s32 pid)
{
	struct task_status status;

	return task_read_status(pid, &status) && status.threads > 1;
}

/* Returns what is left of the list. */
static struct followed_file *retire_list(struct jit_files *files, s32 pid,
					 struct followed_file *first)
{
	for (struct followed_file **link = &first, *file; (file = *link);) {
		if (file->state == ENDED && !still_runs(pid)) {
			*link = file->next;
			finish(files, file);
			continue;
		}
		if (file->state == ENDED_IN_THIS_PASS)
			file->state = ENDED;
		link = &file->next;
	}
	return first;
}

void jit_files_retire(struct jit_files *files)
{
	AUTO_FREE VECTOR(u64) emptied = {};

	table_for_each(slot, &files->by_pid) {
		slot->pointer = retire_list(files, (s32)slot->key, slot->pointer);
		if (!slot->pointer && !vector_push(&emptied, slot->key))
			break;
	}
	vector_for_each(pid, &emptied)
		table_remove(&files->by_pid, *pid);
}

void jit_files_deinit(struct jit_files *files)
{
	table_for_each(slot, &files->by_pid) {
		for (struct followed_file *file = slot->pointer, *next; file; file = next) {
			next = file->next;
			finish(files, file);
		}
	}
	table_deinit(&files->by_pid);
	if (files->lacked_descriptors)
		log_warning(files->services->options->log,
			    "`ulimit -n` left too few descriptors to save every perf map and "
			    "jitdump; they are read from where their runtimes wrote them");
}
