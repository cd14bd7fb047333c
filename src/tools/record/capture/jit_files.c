#include "tools/record/capture/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file_status.h"
#include "base/local_id.h"
#include "events/host/process.h"
#include "formats/jitdump/jitdump.h"
#include "store/live_process.h"
#include "tools/record/capture/mapped_file.h"

/* A file that only its process can see is copied as it grows, in case we are killed. */
#define COPY_INTERVAL (NSEC_PER_SEC / 2)
#define COPY_NSEC_PER_BYTE 100

struct followed_file {
	struct followed_file *next;
	s32 pid;
	bool is_dump;
	char *path; /* as its process sees it */
	struct build_id label;
	int fd, root_fd;	     /* from the allowance, or -1 */
	struct live_process process; /* for a map */
	struct change announcement;  /* the mapping that was last amended, without its path */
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

/* A child that has ended already is taken to have had its parent's root and user. */
static int open_parents_root(struct followed_file *file, const struct followed_file *parent,
			     s64 forked)
{
	if (!parent || parent->process.inner_pid != parent->pid)
		return -1;
	file->process = parent->process;
	file->process.inner_pid = file->pid;
	file->process.started = forked;
	return fcntl(parent->root_fd, F_DUPFD_CLOEXEC, 0);
}

/* The map may not exist yet, and by the time it does the process may be gone. */
static bool prepare_map(struct jit_files *files, struct followed_file *file,
			const struct change *change, const struct followed_file *parent)
{
	int root_fd = process_open_root(file->pid);

	if (root_fd < 0 || !live_process_find(file->pid, &file->process)) {
		file_close(&root_fd);
		root_fd = open_parents_root(file, parent, change->noted);
	}
	file->root_fd = keep(files, root_fd);
	if (file->root_fd < 0)
		return false;
	file->is_hidden = file->process.inner_pid != file->pid;
	if (asprintf(&file->path, "/tmp/perf-%" PRId32 ".map", file->process.inner_pid) < 0)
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

/* `parent` is NULL, or the map of the process that has forked this one. */
static struct followed_file *follow(struct jit_files *files, const struct change *change,
				    const struct followed_file *parent)
{
	const struct mmap_record *mapping = &change->mapping;
	const u64 description[] = { host_clock(CLOCK_REALTIME), mapping->pid, mapping->start };
	struct followed_file *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct followed_file){
		.next = table_get(&files->by_pid, (u32)mapping->pid),
		.pid = mapping->pid,
		.is_dump = jitdump_is_path(mapping->path),
		.label = local_id_label(
			(struct bytes){ (const u8 *)description, sizeof(description) }),
		.fd = -1,
		.root_fd = -1,
	};

	bool is_ready = file->is_dump ? prepare_dump(files, file, mapping) :
					prepare_map(files, file, change, parent);
	struct table_slot *slot = is_ready ? table_insert(&files->by_pid, (u32)mapping->pid) : NULL;

	if (slot)
		return slot->pointer = file;
	destroy(files, file);
	return NULL;
}

static void note_unsaved(const struct jit_files *files, s32 pid)
{
	jit_ledger_note_unsaved(files->services->options->ledger, pid);
}

static struct followed_file *find_running(const struct jit_files *files, s32 pid, bool is_dump)
{
	struct followed_file *file = table_get(&files->by_pid, (u32)pid);

	while (file && (file->state != RUNNING || file->is_dump != is_dump))
		file = file->next;
	return file;
}

static void announce(struct jit_files *files, const struct change *change,
		     const struct followed_file *parent)
{
	const struct capture_services *services = files->services;
	const struct mmap_record *mapping = &change->mapping;
	struct followed_file *file =
		find_running(files, mapping->pid, jitdump_is_path(mapping->path));

	files->lacked_descriptors |= services->allowance->is_exhausted;
	if (!file && !services->allowance->is_exhausted)
		file = follow(files, change, parent);
	if (!file)
		note_unsaved(files, mapping->pid);
	if (!file || file->amended_parts > change->part)
		return;
	file->hit |= services->options->all_are_hit;
	file->amended_parts = change->part + 1;
	file->announcement = *change;
	file->announcement.mapping.path = NULL;
	amendments_add(services->amendments, change, &file->label, 0);
}

void jit_files_note_mapping(struct jit_files *files, const struct change *change)
{
	if (capture_copies_jit_files(files->services->options))
		announce(files, change, NULL);
}

/*
 * No record of the child's can carry its label, so we make one up. perf would look for all of that
 * mapping's names in the child's map alone, and so it has only the last byte of the parent's.
 */
static struct change announcement_for_child(const struct followed_file *parent,
					    const struct change *fork)
{
	struct change change = parent->announcement;
	struct mmap_record *mapping = &change.mapping;

	change.part = fork->part;
	change.noted = fork->noted;
	change.origin.id.time = fork->origin.id.time;
	change.origin.id.pid = change.origin.id.tid = fork->mapping.pid;
	mapping->pid = mapping->tid = fork->mapping.pid;
	mapping->path = "//anon";
	mapping->page_offset = mapping->start += mapping->length - 1;
	mapping->length = 1;
	return change;
}

void jit_files_note_fork(struct jit_files *files, const struct change *fork)
{
	const struct followed_file *parent = find_running(files, fork->parent_pid, false);

	/* The child may run its parent's code, though the parent is never hit. */
	for (struct followed_file *at = table_get(&files->by_pid, (u32)fork->parent_pid); at;
	     at = at->next)
		at->hit = true;
	if (parent) {
		struct change change = announcement_for_child(parent, fork);

		announce(files, &change, parent);
	} else if (!jit_ledger_is_secured(files->services->options->ledger, fork->parent_pid)) {
		note_unsaved(files, fork->mapping.pid);
	}
}

static void open_map(struct jit_files *files, struct followed_file *file)
{
	struct stat status;
	int fd = open_in_root(file->root_fd, file->path, false, &status);

	if (fd < 0 || file_predates_process(&status, file->process.started) ||
	    !live_process_trusts_owner(&file->process, status.st_uid)) {
		file_close(&fd);
		return;
	}
	file->is_hidden |= !path_leads_to(file->path, &status);
	allowance_close(files->services->allowance, &file->fd);
	file->fd = keep(files, fd);
}

/* Most programs with anonymous code write none. */
static bool map_is_absent(const struct followed_file *file)
{
	struct stat status;

	return file->root_fd >= 0 &&
	       fstatat(file->root_fd, file->path + 1, &status, AT_SYMLINK_NOFOLLOW) < 0 &&
	       errno == ENOENT;
}

static void save(struct jit_files *files, const struct followed_file *file, int fd)
{
	if (fd >= 0)
		saver_save_jit(files->services->saver, file->pid, file->path, &file->label, fd);
	else if (!map_is_absent(file))
		note_unsaved(files, file->pid);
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
