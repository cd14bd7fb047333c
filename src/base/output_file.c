#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/text.h"

#define PROC_FD_PATH_SIZE 32
#define MOST_LINKS 40

static char *directory_of(const char *path)
{
	return base_name(path) == path ? strdup(".") : strndup(path, base_name(path) - path);
}

/* A name beside the final one, which no other live thread can choose. */
static struct error *choose_hidden_path(struct output_file *file)
{
	struct buffer path = {};
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	buffer_printf(&path, "%.*s.perfsym-%d-%lx", (int)(base_name(file->path) - file->path),
		      file->path, gettid(), (long)now.tv_nsec);
	buffer_terminate(&path);
	if (path.failed) {
		buffer_deinit(&path);
		return error_no_memory();
	}
	file->hidden_path = path.data;
	return NULL;
}

static struct error *open_unseen(struct output_file *file, mode_t mode)
{
	AUTO_FREE char *directory = directory_of(file->path);

	TRY_ALLOC(directory);
	/* A nameless file leaves nothing behind after a kill, but naming it takes /proc. */
	if (access("/proc/self/fd", X_OK) == 0)
		file->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (file->fd < 0) {
		TRY(choose_hidden_path(file));
		file->fd = open(file->hidden_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	}
	return NULL;
}

struct error *output_file_replace(struct output_file *file, const char *path, mode_t mode)
{
	*file = (struct output_file){ .fd = -1, .path = strdup(path) };
	TRY_ALLOC(file->path);
	TRY(open_unseen(file, mode));
	return file->fd < 0 ? error_os(errno, "cannot write %s", path) : NULL;
}

/* A link in /proc stands for an open file. Its text may name another file, or none. */
static bool is_in_proc(const char *path)
{
	AUTO_FREE char *directory = directory_of(path);
	struct statfs system;

	return directory && statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

struct error *output_file_resolve(const char *path, char **resolved)
{
	AUTO_FREE char *place = strdup(path);
	char target[PATH_MAX];
	struct stat status;
	ssize_t length;

	TRY_ALLOC(place);
	/* The kernel finds loops, and refuses a stranger's link in /tmp (fs.protected_symlinks). */
	if (strcmp(path, "-") != 0 && stat(path, &status) && errno != ENOENT)
		return error_os(errno, "cannot write %s", path);
	for (int hops = 0; hops < MOST_LINKS && strcmp(path, "-") != 0 && !is_in_proc(place) &&
			   (length = readlink(place, target, sizeof(target))) > 0;
	     hops++) {
		int kept = *target == '/' ? 0 : (int)(base_name(place) - place);
		char *next;

		TRY_ALLOC(asprintf(&next, "%.*s%.*s", kept, place, (int)length, target) >= 0);
		free(place);
		place = next;
	}
	*resolved = TAKE(place);
	return NULL;
}

/* The descriptor of ours that a resolved path stands for, or -1. */
static int own_descriptor(const char *path)
{
	AUTO_FREE char *directory = directory_of(path);
	struct text name = text_from_string(base_name(path));
	struct stat descriptors;
	u64 number;

	if (strcmp(path, "-") == 0)
		return STDOUT_FILENO;
	if (!directory || !text_decimal(&name, &number) || text_length(name) || number > INT_MAX ||
	    stat("/proc/self/fd", &descriptors) || !path_leads_to(directory, &descriptors))
		return -1;
	return (int)number;
}

static bool is_stream(const char *resolved)
{
	struct stat status;

	return strcmp(resolved, "-") == 0 || is_in_proc(resolved) ||
	       (stat(resolved, &status) == 0 && !S_ISREG(status.st_mode) &&
		!S_ISDIR(status.st_mode));
}

bool output_file_is_stream(const char *path)
{
	AUTO_FREE char *resolved = NULL;

	error_destroy(output_file_resolve(path, &resolved));
	return resolved && is_stream(resolved);
}

bool output_file_is_standard(const char *path)
{
	AUTO_FREE char *resolved = NULL;

	error_destroy(output_file_resolve(path, &resolved));
	return resolved && own_descriptor(resolved) == STDOUT_FILENO;
}

/* A copy shares the position with the caller's descriptor, so that `>>` and sockets work. */
static int open_stream(const char *resolved)
{
	int fd = own_descriptor(resolved);

	if (fd < 0)
		return open(resolved, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	/* Only those that we opened ourselves have this flag: the caller's was closed. */
	if (fcntl(fd, F_GETFD) & FD_CLOEXEC) {
		errno = EBADF;
		return -1;
	}
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

struct error *output_file_open(struct output_file *file, const char *path, mode_t mode)
{
	AUTO_FREE char *resolved = NULL;
	struct stat status;

	TRY(output_file_resolve(path, &resolved));
	if (stat(resolved, &status) == 0 && S_ISDIR(status.st_mode) && !is_stream(resolved))
		return error_os(EISDIR, "cannot write %s", path);
	if (!is_stream(resolved))
		return output_file_replace(file, resolved, mode);
	*file = (struct output_file){
		.fd = -1,
		.path = strdup(strcmp(path, "-") == 0 ? "standard output" : path),
		.direct = true,
	};
	TRY_ALLOC(file->path);
	file->fd = open_stream(resolved);
	return file->fd < 0 ? error_os(errno, "cannot write %s", file->path) : NULL;
}

bool output_file_can_rewind(const struct output_file *file)
{
	return lseek(file->fd, 0, SEEK_CUR) == 0 && !(fcntl(file->fd, F_GETFL) & O_APPEND);
}

static struct error *give_hidden_name(struct output_file *file, int fd)
{
	char self[PROC_FD_PATH_SIZE];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	TRY(choose_hidden_path(file));
	if (linkat(AT_FDCWD, self, AT_FDCWD, file->hidden_path, AT_SYMLINK_FOLLOW) == 0)
		return NULL;

	struct error *error = error_os(errno, "cannot write %s", file->path);

	free(TAKE(file->hidden_path));
	return error;
}

bool output_file_link(struct output_file *file, int fd)
{
	if (file->direct || file->hidden_path)
		return false;
	error_destroy(give_hidden_name(file, fd));
	return file->hidden_path;
}

struct error *output_file_commit(struct output_file *file)
{
	if (file->direct)
		return NULL;
	if (!file->hidden_path)
		TRY(give_hidden_name(file, file->fd));

	/* Network file systems report a full disk only on close. */
	int closed = close(file->fd);

	file->fd = -1;
	if (closed || rename(file->hidden_path, file->path))
		return error_os(errno, "cannot write %s", file->path);
	free(TAKE(file->hidden_path));
	return NULL;
}

void output_file_deinit(struct output_file *file)
{
	if (file->path)
		file_close(&file->fd);
	if (file->hidden_path)
		unlink(file->hidden_path);
	free(file->hidden_path);
	free(file->path);
	*file = (struct output_file){};
}

struct error *output_file_spare_input(const char *output, const char *input)
{
	AUTO_FREE char *resolved = NULL;
	struct stat status;

	if (strcmp(output, "-") == 0 ||
	    (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)))
		return NULL;
	/* A path that leads nowhere overwrites nothing, and opening it will say why. */
	error_destroy(output_file_resolve(output, &resolved));

	AUTO_FREE char *parent = directory_of(resolved ?: output);

	TRY_ALLOC(parent);
	if (path_leads_to(output, &status) ||
	    (access(output, F_OK) == 0 && path_leads_to(parent, &status)))
		return error_create(ERROR_USAGE, "%s: the output would overwrite the input",
				    output);
	return NULL;
}
