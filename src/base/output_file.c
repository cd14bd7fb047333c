#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

#define PROC_FD_PATH_SIZE 32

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
	AUTO_FREE char *directory = strdup(file->path);

	TRY_ALLOC(directory);
	/* A nameless file leaves nothing behind after a kill, but naming it takes /proc. */
	if (access("/proc/self/fd", X_OK) == 0)
		file->fd = open(dirname(directory), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (file->fd < 0) {
		TRY(choose_hidden_path(file));
		file->fd = open(file->hidden_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	}
	return NULL;
}

struct error *output_file_open(struct output_file *file, const char *path, mode_t mode)
{
	bool standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
	struct stat status;

	*file = (struct output_file){
		.fd = -1,
		.path = strdup(standard ? "standard output" : path),
		.direct = standard || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)),
	};
	TRY_ALLOC(file->path);
	if (standard)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (file->direct)
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else
		TRY(open_unseen(file, mode));
	return file->fd < 0 ? error_os(errno, "cannot write %s", file->path) : NULL;
}

struct error *output_file_commit(struct output_file *file)
{
	if (file->direct)
		return NULL;
	if (!file->hidden_path) {
		char self[PROC_FD_PATH_SIZE];

		snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
		TRY(choose_hidden_path(file));
		if (linkat(AT_FDCWD, self, AT_FDCWD, file->hidden_path, AT_SYMLINK_FOLLOW))
			return error_os(errno, "cannot write %s", file->path);
	}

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

static bool names_file(const char *path, const struct stat *file)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
	       status.st_ino == file->st_ino;
}

struct error *output_file_spare_input(const char *output, const char *input)
{
	AUTO_FREE char *parent = strdup(output);
	struct stat status;

	TRY_ALLOC(parent);
	if (strcmp(output, "-") == 0 ||
	    (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)))
		return NULL;
	if (names_file(output, &status) ||
	    (access(output, F_OK) == 0 && names_file(dirname(parent), &status)))
		return error_create(ERROR_USAGE, "%s: the output would overwrite the input",
				    output);
	return NULL;
}
