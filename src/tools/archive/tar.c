#include "tools/archive/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <time.h>

#include "base/decompress.h"
#include "base/file.h"
#include "base/shared_library.h"

#define LIBRARY_NAME "libarchive.so.13"
#define BLOCK_SIZE (128 * KIB)
#define PERMISSION_BITS 0777

/* Without their common prefix, "archive_". */
#define LIBRARY_FUNCTIONS(X)             \
	X(error_string)                  \
	X(filter_bytes)                  \
	X(free)                          \
	X(entry_new)                     \
	X(entry_free)                    \
	X(entry_filetype)                \
	X(entry_hardlink)                \
	X(entry_mtime)                   \
	X(entry_mtime_nsec)              \
	X(entry_pathname)                \
	X(entry_symlink)                 \
	X(entry_copy_pathname)           \
	X(entry_copy_symlink)            \
	X(entry_set_mode)                \
	X(entry_set_mtime)               \
	X(entry_set_size)                \
	X(read_new)                      \
	X(read_support_filter_bzip2)     \
	X(read_support_filter_gzip)      \
	X(read_support_filter_xz)        \
	X(read_support_filter_zstd)      \
	X(read_support_format_tar)       \
	X(read_open_fd)                  \
	X(read_next_header)              \
	X(read_data)                     \
	X(write_new)                     \
	X(write_add_filter_by_name)      \
	X(write_set_format_gnutar)       \
	X(write_set_bytes_in_last_block) \
	X(write_open_fd)                 \
	X(write_header)                  \
	X(write_data)                    \
	X(write_close)

struct library {
#define DECLARE(name) typeof(archive_##name) *(name);
	LIBRARY_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct tar {
	const struct log *log;
	u64 packed;
	struct library call;
	struct archive *archive;
	const char *name;
	u64 extracted;
	u8 block[BLOCK_SIZE];
};

#define DESCRIBE(name) SHARED_FUNCTION(struct library, name, "archive_" #name),
static const struct shared_function functions[] = { LIBRARY_FUNCTIONS(DESCRIBE){} };

static struct error *failure(const struct tar *tar)
{
	const char *cause = tar->call.error_string(tar->archive);

	return error_create(ERROR_CORRUPT, "%s: %s", tar->name, cause ? cause : "cannot be read");
}

static struct error *prepare(struct tar *tar, const char *name)
{
	tar->name = name;
	return error_wrap(shared_library_load(LIBRARY_NAME, functions, &tar->call),
			  "archives need libarchive");
}

static const char *filter_for(const char *name)
{
	static const struct {
		const char *ending, *filter;
	} filters[] = { { ".gz", "gzip" }, { ".xz", "xz" }, { ".zst", "zstd" }, { ".tar", NULL } };

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (ends_with(name, filters[i].ending))
			return filters[i].filter;
	}
	return "bzip2";
}

bool tar_is_bzip2(const char *name)
{
	return filter_for(name) && strcmp(filter_for(name), "bzip2") == 0;
}

struct error *tar_create(int fd, const char *name, const struct log *log, struct tar **result)
{
	struct tar *tar = *result = calloc(1, sizeof(*tar));
	const char *filter = filter_for(name);

	TRY_ALLOC(tar);
	TRY(prepare(tar, name));
	tar->log = log;
	TRY_ALLOC(tar->archive = tar->call.write_new());
	/* A mere warning counts too: it says that another program would be run to compress. */
	if ((filter && tar->call.write_add_filter_by_name(tar->archive, filter)) ||
	    tar->call.write_set_format_gnutar(tar->archive) ||
	    tar->call.write_set_bytes_in_last_block(tar->archive, 1) ||
	    tar->call.write_open_fd(tar->archive, fd))
		return failure(tar);
	return NULL;
}

static struct error *write_header(struct tar *tar, const char *member, const struct stat *status,
				  const char *target)
{
	struct archive_entry *entry = tar->call.entry_new();

	TRY_ALLOC(entry);
	tar->call.entry_copy_pathname(entry, member);
	tar->call.entry_set_mode(entry, status->st_mode & (S_IFMT | PERMISSION_BITS));
	tar->call.entry_set_size(entry, status->st_size);
	tar->call.entry_set_mtime(entry, status->st_mtime, 0);
	if (target)
		tar->call.entry_copy_symlink(entry, target);

	int result = tar->call.write_header(tar->archive, entry);

	tar->call.entry_free(entry);
	return result < ARCHIVE_WARN ? failure(tar) : NULL;
}

struct error *tar_add_file(struct tar *tar, const char *member, int fd, const char *path)
{
	struct stat status;
	size_t got;

	if (fstat(fd, &status))
		return error_os(errno, "%s", path);
	TRY(write_header(tar, member, &status, NULL));
	for (u64 done = 0, size = status.st_size; done < size; done += got) {
		TRY(file_read_at(fd, path, done, tar->block, MIN(size - done, BLOCK_SIZE), &got));
		if (!got)
			return error_create(ERROR_CORRUPT, "%s shrank while it was read", path);
		if (tar->call.write_data(tar->archive, tar->block, got) != (la_ssize_t)got)
			return failure(tar);
		if (tar->packed / MIB != (tar->packed + got) / MIB)
			log_progress(tar->log, "packing %s: %" PRIu64 " MiB so far", tar->name,
				     (tar->packed + got) / MIB);
		tar->packed += got;
	}
	return NULL;
}

struct error *tar_add_link(struct tar *tar, const char *member, const char *target)
{
	const struct stat status = { .st_mode = S_IFLNK | PERMISSION_BITS, .st_mtime = time(NULL) };

	return write_header(tar, member, &status, target);
}

struct error *tar_finish(struct tar *tar)
{
	return tar->call.write_close(tar->archive) ? failure(tar) : NULL;
}

struct error *tar_open(int fd, const char *name, struct tar **result)
{
	struct tar *tar = *result = calloc(1, sizeof(*tar));

	TRY_ALLOC(tar);
	TRY(prepare(tar, name));
	TRY_ALLOC(tar->archive = tar->call.read_new());
	if (tar->call.read_support_filter_bzip2(tar->archive) ||
	    tar->call.read_support_filter_gzip(tar->archive) ||
	    tar->call.read_support_filter_xz(tar->archive) ||
	    tar->call.read_support_filter_zstd(tar->archive) ||
	    tar->call.read_support_format_tar(tar->archive) ||
	    tar->call.read_open_fd(tar->archive, fd, BLOCK_SIZE))
		return failure(tar);
	return NULL;
}

struct error *tar_next(struct tar *tar, struct tar_member *member)
{
	struct archive_entry *entry;
	int result = tar->call.read_next_header(tar->archive, &entry);

	*member = (struct tar_member){};
	if (result == ARCHIVE_EOF)
		return NULL;
	if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
		return failure(tar);

	const char *name = tar->call.entry_pathname(entry),
		   *target = tar->call.entry_symlink(entry);

	*member = (struct tar_member){
		.name = name ? name : "",
		.target = target ? target : "",
		.type = tar->call.entry_hardlink(entry) ? 0 : tar->call.entry_filetype(entry),
		.modified = { tar->call.entry_mtime(entry), tar->call.entry_mtime_nsec(entry) },
	};
	return NULL;
}

struct error *tar_extract(struct tar *tar, int fd, const char *path)
{
	for (la_ssize_t got; (got = tar->call.read_data(tar->archive, tar->block, BLOCK_SIZE));) {
		if (got < 0)
			return failure(tar);
		tar->extracted += got;
		if (expansion_is_bomb(tar->call.filter_bytes(tar->archive, -1), tar->extracted))
			return error_create(ERROR_LIMIT, "%s expands more than %d times", tar->name,
					    EXPANSION_LIMIT);
		TRY(file_write(fd, path, tar->block, got));
	}
	return NULL;
}

void tar_close(struct tar **tar)
{
	if (*tar && (*tar)->packed >= MIB)
		log_progress((*tar)->log, "%s", "");
	if (*tar && (*tar)->archive)
		(*tar)->call.free((*tar)->archive);
	free(TAKE(*tar));
}
