#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define READ_STEP (64 * KIB)

void file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static struct error *not_regular(const char *path)
{
	return error_create(ERROR_UNSUPPORTED, "%s: not a regular file", path);
}

struct error *file_open_regular(const char *path, int *fd, struct stat *status)
{
	struct stat own;

	if (!status)
		status = &own;
	if (stat(path, status))
		return error_os(errno, "%s", path);
	if (!S_ISREG(status->st_mode))
		return not_regular(path);
	/* The path may have been replaced in between, hence the flags and the second look. */
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (*fd < 0)
		return error_os(errno, "%s", path);
	if (fstat(*fd, status) || !S_ISREG(status->st_mode)) {
		file_close(fd);
		return not_regular(path);
	}
	return NULL;
}

struct error *file_read_rest(int fd, const char *path, u64 limit, struct buffer *contents)
{
	for (u64 total = 0; total <= limit;) {
		char *room = buffer_reserve(contents, READ_STEP);

		TRY_ALLOC(room);

		ssize_t got = read(fd, room, contents->capacity - contents->size - 1);

		if (got == 0)
			return NULL;
		if (got < 0 && errno != EINTR)
			return error_os(errno, "%s", path);
		contents->size += MAX(got, 0);
		total += MAX(got, 0);
	}
	return error_create(ERROR_LIMIT, "%s: larger than the limit of %" PRIu64 " bytes", path,
			    limit);
}

struct error *file_read(const char *path, u64 limit, struct buffer *contents)
{
	AUTO_CLOSE int fd = -1;

	TRY(file_open_regular(path, &fd, NULL));
	return file_read_rest(fd, path, limit, contents);
}

struct error *file_read_at(int fd, const char *path, u64 offset, void *data, size_t size,
			   size_t *got)
{
	for (*got = 0; *got < size && add_saturating(offset, size) <= INT64_MAX;) {
		ssize_t part = pread(fd, (char *)data + *got, size - *got, (off_t)(offset + *got));

		if (part == 0)
			break;
		if (part < 0 && errno != EINTR)
			return error_os(errno, "%s: at offset %#" PRIx64, path, offset + *got);
		*got += MAX(part, 0);
	}
	return NULL;
}

struct error *file_write(int fd, const char *path, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t part = write(fd, (const char *)data + done, size - done);

		if (part < 0 && errno != EINTR)
			return error_os(errno, "cannot write %s", path);
		done += MAX(part, 0);
	}
	return NULL;
}

struct error *file_copy(int from, const char *from_path, u64 offset, u64 size, int to,
			const char *to_path)
{
	off_t at = (off_t)offset, end = (off_t)(offset + size);
	char block[READ_STEP];
	size_t got;

	while (at < end && copy_file_range(from, &at, to, NULL, MIN((u64)(end - at), GIB), 0) > 0)
		continue;
	/* Not every pair of files allows that; a true failure shows again here. */
	for (; at < end; at += (off_t)got) {
		TRY(file_read_at(from, from_path, at, block, MIN((u64)(end - at), sizeof(block)),
				 &got));
		if (!got)
			return error_create(ERROR_NOT_FOUND, "%s shrank while it was read",
					    from_path);
		TRY(file_write(to, to_path, block, got));
	}
	return NULL;
}

struct error *file_create_scratch(const char *directory, int *fd)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	if (!directory)
		directory = "/var/tmp";
	buffer_printf(&path, "%s/perfsym-XXXXXX", directory);
	buffer_terminate(&path);
	TRY(buffer_check(&path));
	*fd = mkostemp(path.data, O_CLOEXEC);
	if (*fd < 0)
		return error_os(errno, "cannot create a temporary file in %s", directory);
	unlink(path.data);
	return NULL;
}

struct error *file_make_directories(const char *path, mode_t mode)
{
	AUTO_FREE char *prefix = strdup(path);

	TRY_ALLOC(prefix);
	for (char *end = prefix; *end;) {
		end = strchrnul(end + 1, '/');

		char separator = *end;

		*end = '\0';
		if (mkdir(prefix, mode) && errno != EEXIST)
			return error_os(errno, "cannot create %s", prefix);
		*end = separator;
	}
	return NULL;
}
