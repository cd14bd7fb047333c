#include "store/cache/twins.h"

#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/local_id.h"
#include "store/fingerprint.h"

#define COMPARED_BLOCK (32 * KIB)

bool files_are_equal(int a, int b)
{
	char one[COMPARED_BLOCK], other[COMPARED_BLOCK];
	struct stat first, second;

	if (fstat(a, &first) || fstat(b, &second) || first.st_size != second.st_size)
		return false;
	for (off_t at = 0; at < first.st_size;) {
		ssize_t got = pread(a, one, MIN(first.st_size - at, (off_t)sizeof(one)), at);

		if (got <= 0 || pread(b, other, got, at) != got || memcmp(one, other, got) != 0)
			return false;
		at += got;
	}
	return true;
}

static bool look_alike(int a, int b)
{
	CLEANUP(elf_file_cleanup) struct elf_file *one = NULL;
	CLEANUP(elf_file_cleanup) struct elf_file *other = NULL;
	struct stat first, second;

	if (fstat(a, &first) || fstat(b, &second) || !has_size_and_time(&first, &second))
		return false;
	error_destroy(elf_file_open_fd(a, "", &one) ?: elf_file_open_fd(b, "", &other));
	if (!other)
		return false;

	const struct fingerprint prints[] = { fingerprint_of(one), fingerprint_of(other) };

	return prints[0].code && fingerprint_equals(&prints[0], &prints[1]);
}

/* A hard link may have been rewritten since its entry was last found to be sound. */
static bool has_changed_in_place(const char *path)
{
	AUTO_FREE char *entry = strndup(path, base_name(path) - path);
	struct stat member, directory;

	return !entry || lstat(path, &member) || stat(entry, &directory) ||
	       is_later(member.st_ctim, directory.st_mtim);
}

static bool is_twin(const char *path, int fd, bool (*match)(int a, int b))
{
	AUTO_CLOSE int other = -1;
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		error_destroy(file_open_regular(path, &other, NULL));
	return other >= 0 && match(fd, other);
}

static struct build_id find_twin(const struct cache_key *key, enum local_id_kind kind, int fd,
				 bool (*match)(int a, int b), struct buffer *path)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};

	error_destroy(cache_list_by_name(key->root, key->name, &entries));
	vector_for_each(entry, &entries.list) {
		if (local_id_kind(&entry->id) != kind)
			continue;
		path->size = 0;
		buffer_printf(path, "%s/%s/" CACHE_ELF, key->root, entry->directory);
		if (kind == LOCAL_ID_CONTENTS && has_changed_in_place(buffer_terminate(path)))
			continue;
		if (is_twin(buffer_terminate(path), fd, match))
			return entry->id;
	}
	return (struct build_id){};
}

bool cache_find_labelled_twin(const struct cache_key *key, int fd, struct buffer *path)
{
	return find_twin(key, LOCAL_ID_LABEL, fd, files_are_equal, path).size;
}

struct build_id cache_recall_hash(const struct cache_key *key, int fd)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	return find_twin(key, LOCAL_ID_CONTENTS, fd, look_alike, &path);
}
