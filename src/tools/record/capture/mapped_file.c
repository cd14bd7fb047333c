#include "tools/record/capture/mapped_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "events/host/system_file.h"
#include "formats/zip/zip.h"
#include "store/evidence.h"

#define PROC_PATH_SIZE 96
#define MAP_FILE_FORMAT "/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64

struct hunt {
	const struct mmap_record *mapping;
	bool any_contents;
	struct mapped_file *file;
};

/* Turns a path handle into a readable file. Opening a FIFO would block, and a device may act. */
static int reopen_regular(int handle, struct stat *status)
{
	AUTO_CLOSE int owned = handle;
	char path[PROC_PATH_SIZE];

	if (owned < 0 || fstat(owned, status) < 0 || !S_ISREG(status->st_mode))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", owned);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int handle_in_root(int root_fd, const char *path, bool follow_last_link)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | (follow_last_link ? 0 : O_NOFOLLOW),
				.resolve = RESOLVE_IN_ROOT };
	int handle = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	/* Before Linux 5.6 a link can lead out, and the checks on the file itself must do. */
	if (handle < 0 && errno == ENOSYS)
		handle = openat(root_fd, path + strspn(path, "/"), how.flags);
	return handle;
}

int open_in_root(int root_fd, const char *path, bool follow_last_link, struct stat *status)
{
	return reopen_regular(handle_in_root(root_fd, path, follow_last_link), status);
}

int process_open_root(s32 pid)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%" PRId32 "/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* On overlayfs and btrfs the device differs from stat's, and the inode's high bits may. */
static bool has_mapped_numbers(const struct mmap_record *mapping, const struct mapped_file *file)
{
	struct statfs system;

	if (file->status.st_dev == makedev(mapping->major, mapping->minor))
		return file->status.st_ino == mapping->inode;
	return (u32)file->status.st_ino == (u32)mapping->inode && fstatfs(file->fd, &system) == 0 &&
	       ((u32)system.f_type == OVERLAYFS_SUPER_MAGIC ||
		(u32)system.f_type == BTRFS_SUPER_MAGIC);
}

static bool has_mapped_inode(const struct mmap_record *mapping, const struct mapped_file *file)
{
	if (!has_mapped_numbers(mapping, file))
		return false;

	u32 generation = mapping->generation ? inode_generation(file->fd) : 0;

	return !generation || generation == (u32)mapping->generation;
}

static bool is_wanted(const struct hunt *hunt)
{
	const struct mmap_record *mapping = hunt->mapping;
	struct mapped_file *file = hunt->file;
	char magic[SELFMAG];

	if (!mapping->build_id.size && !has_mapped_inode(mapping, file))
		return false;
	if (hunt->any_contents)
		return true;
	if (pread(file->fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return !mapping->build_id.size && zip_has_magic(file->fd);
	error_destroy(elf_file_open_fd(file->fd, mapping->path, &file->elf));
	return !mapping->build_id.size ||
	       (file->elf && build_id_matches(&mapping->build_id, &file->elf->build_id));
}

void mapped_file_close(struct mapped_file *file)
{
	file_close(&file->fd);
	elf_file_close(TAKE(file->elf));
}

u64 mapped_file_version(const struct stat *status)
{
	const u64 numbers[] = { status->st_dev, status->st_ino, status->st_size,
				status->st_mtim.tv_sec, status->st_mtim.tv_nsec };

	return hash_bytes(numbers, sizeof(numbers)) ?: 1;
}

u64 mapped_file_peek_version(const struct mmap_record *mapping)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), MAP_FILE_FORMAT, mapping->pid, mapping->start,
		 mapping->start + mapping->length);
	if (stat(path, &status) == 0)
		return mapped_file_version(&status);
	snprintf(path, sizeof(path), "/proc/%" PRId32 "/root%s", mapping->pid, mapping->path);
	if (stat(path, &status) == 0 || stat(mapping->path, &status) == 0)
		return mapped_file_version(&status);
	return 0;
}

static bool try_handle(const struct hunt *hunt, int handle)
{
	*hunt->file = (struct mapped_file){};
	hunt->file->fd = reopen_regular(handle, &hunt->file->status);
	if (hunt->file->fd >= 0 && !is_wanted(hunt))
		mapped_file_close(hunt->file);
	return hunt->file->fd >= 0;
}

PRINTF_LIKE(2, 3) static bool try_path(const struct hunt *hunt, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return try_handle(hunt, open(path, O_PATH | O_CLOEXEC));
}

static bool try_root(const struct hunt *hunt, s32 pid)
{
	AUTO_CLOSE int root = process_open_root(pid);

	return root >= 0 && try_handle(hunt, handle_in_root(root, hunt->mapping->path, true));
}

/* The program's libraries may have its build ID too, so the path has to agree. */
static bool try_executable(const struct hunt *hunt)
{
	const char *path = hunt->mapping->path;
	char link[PROC_PATH_SIZE], target[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%" PRId32 "/exe", hunt->mapping->pid);

	ssize_t length = readlink(link, target, sizeof(target) - 1);

	target[MAX(length, 0)] = '\0';
	if (ends_with(target, DELETED_SUFFIX) && !ends_with(path, DELETED_SUFFIX))
		target[length - strlen(DELETED_SUFFIX)] = '\0';
	return (ends_with(target, path) || !hunt->mapping->build_id.size) &&
	       try_path(hunt, "%s", link);
}

/* Without the privilege for map_files, a memfd or a deleted library may still be held open. */
static bool try_descriptors(const struct hunt *hunt)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	s32 pid = hunt->mapping->pid;

	if (!ends_with(hunt->mapping->path, DELETED_SUFFIX))
		return false;
	for (const char *const *fd = system_names(&arena, "/proc/%" PRId32 "/fd", pid); *fd; fd++) {
		if (try_path(hunt, "/proc/%" PRId32 "/fd/%s", pid, *fd))
			return true;
	}
	return false;
}

bool mapped_file_open(const struct mmap_record *mapping, s32 parent_pid, bool any_contents,
		      struct mapped_file *file)
{
	const struct hunt hunt = { mapping, any_contents, file };
	s32 pid = mapping->pid;

	if (try_path(&hunt, MAP_FILE_FORMAT, pid, mapping->start,
		     mapping->start + mapping->length) ||
	    try_executable(&hunt) || try_root(&hunt, pid) || try_descriptors(&hunt) ||
	    (parent_pid && try_root(&hunt, parent_pid)))
		return true;
	return try_path(&hunt, "%s", mapping->path);
}
