#include <dirent.h>
#include <errno.h>

#include "base/file.h"
#include "base/output_file.h"
#include "formats/kernel/kcore.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/layout.h"
#include "tools/archive/archive.h"
#include "tools/archive/tar.h"

/* It may hold the kernel's addresses. */
#define ARCHIVE_MODE 0600

struct packer {
	struct tar *tar;
	const struct log *log;
	const struct collection *collection;
	const struct build_id *id; /* of the entry in hand, if any */
	struct arena arena;
};

static void packer_deinit(struct packer *packer)
{
	tar_close(&packer->tar);
	arena_deinit(&packer->arena);
}

static struct error *pack_file(struct packer *packer, const char *member, const char *path)
{
	AUTO_CLOSE int fd = -1;

	TRY(file_open_regular(path, &fd, NULL));
	return tar_add_file(packer->tar, member, fd, path);
}

/* Of the kernel's symbols only the recorded boot's go in, and perf gets them as its own copy. */
static const char *choose_source(struct packer *packer, const char *name, const char *path,
				 struct buffer *other)
{
	const struct collection *collection = packer->collection;

	if (!packer->id)
		return path;
	if (strcmp(name, CACHE_KALLSYMS) == 0 &&
	    cache_find_kallsyms(collection->root, packer->id, collection->text_address, 0, other))
		return other->data;
	return cache_is_of_other_boot(name, collection->text_address) ? NULL : path;
}

static bool is_needed_variant(const struct collection *collection, const char *name)
{
	char text[FINGERPRINT_TEXT_SIZE];

	vector_for_each(print, &collection->fingerprints) {
		if (ends_with(name, fingerprint_format(print, text)))
			return true;
	}
	return false;
}

static bool belongs_in_archive(const struct packer *packer, const char *name, const char *path)
{
	if (!packer->id)
		return true;
	if (cache_is_variant(name) && !is_needed_variant(packer->collection, name))
		return false;

	const char *damage = cache_member_damage(packer->id, name, path);

	if (damage)
		log_warning(packer->log, "%s is left out: %s", path, damage);
	return !damage;
}

static struct error *pack_member(struct packer *packer, const char *relative, const char *directory,
				 const char *name)
{
	CLEANUP(buffer_deinit) struct buffer other = {};
	const char *member = arena_format(&packer->arena, "%s/%s", relative, name);
	const char *path = arena_format(&packer->arena, "%s/%s", directory, name);
	struct stat status;

	TRY_ALLOC(member && path);
	/* A link that someone's tar file left here must not carry off what it points at. */
	if (name[0] == '.' || lstat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	path = choose_source(packer, name, path, &other);
	return path && belongs_in_archive(packer, name, path) ? pack_file(packer, member, path) :
								NULL;
}

static struct error *pack_directory(struct packer *packer, const char *relative,
				    const char *directory)
{
	struct dirent **names;
	struct error *error = NULL;
	int count = scandir(directory, &names, NULL, versionsort);

	if (count < 0)
		return error_os(errno, "%s", directory);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = pack_member(packer, relative, directory, names[i]->d_name);
		free(names[i]);
	}
	free(names);
	return error;
}

static struct error *pack_path(struct packer *packer, const char *relative)
{
	const char *root = packer->collection->root;
	const char *path = arena_format(&packer->arena, "%s/%s", root, relative);
	struct stat status;

	TRY_ALLOC(path);
	if (!cache_path_is_reachable(root, relative) || lstat(path, &status) ||
	    S_ISLNK(status.st_mode))
		return error_create(ERROR_UNSUPPORTED, "%s: reached through a symbolic link", path);
	return S_ISDIR(status.st_mode) ? pack_directory(packer, relative, path) :
					 pack_file(packer, relative, path);
}

static struct error *pack_entry(struct packer *packer, const struct cache_entry *entry)
{
	CLEANUP(buffer_deinit) struct buffer link = {};
	const char *target = arena_format(&packer->arena, CACHE_LINK_PREFIX "%s", entry->directory);

	packer->id = &entry->id;
	TRY(pack_path(packer, entry->directory));
	packer->id = NULL;
	cache_link_name(&entry->id, &link);
	buffer_terminate(&link);
	TRY_ALLOC(target && !link.failed);
	return tar_add_link(packer->tar, link.data, target);
}

static struct error *pack_entries(int fd, const char *name, const struct collection *collection,
				  const struct log *log)
{
	CLEANUP(packer_deinit) struct packer packer = { .log = log, .collection = collection };
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};

	vector_for_each(id, &collection->ids)
		TRY(cache_get_entry(collection->root, id, &entries));
	TRY(tar_create(fd, name, log, &packer.tar));
	vector_for_each(entry, &entries.list)
		TRY(pack_entry(&packer, entry));
	if (collection->kcore_directory)
		TRY(pack_path(&packer, collection->kcore_directory));
	return tar_finish(packer.tar);
}

/* Unpacking creates no hidden file. */
static const char *visible_name(const char *path)
{
	const char *name = base_name(path) + strspn(base_name(path), ".");

	return *name && strcmp(path, "-") != 0 ? name : "perf.data";
}

static struct error *pack_recording(struct packer *packer, const struct recording *recording)
{
	if (recording->form != RECORDING_DIRECTORY)
		return tar_add_file(packer->tar, visible_name(recording->path),
				    recording->parts.items[0].fd, recording->path);

	AUTO_FREE char *path = realpath(recording->path, NULL);

	if (!path)
		return error_os(errno, "%s", recording->path);

	const char *kcore = arena_format(&packer->arena, "%s/" KCORE_DIRECTORY, path);
	const char *member =
		arena_format(&packer->arena, "%s/" KCORE_DIRECTORY, visible_name(path));
	struct stat status;

	TRY_ALLOC(kcore && member);
	TRY(pack_directory(packer, visible_name(path), path));
	if (stat(kcore, &status))
		return NULL;
	return pack_directory(packer, member, kcore);
}

static struct error *pack_bundle(int fd, const char *name, const struct collection *collection,
				 const struct recording *recording, const struct log *log)
{
	CLEANUP(packer_deinit) struct packer packer = { .log = log, .collection = collection };
	/* perf knows only bzip2. Any other compression is applied once, to the whole. */
	const char *inner = tar_is_bzip2(name) ? BUNDLE_SYMBOLS : BUNDLE_PLAIN_SYMBOLS;
	AUTO_CLOSE int symbols = -1;

	TRY(file_create_scratch(recording->options.scratch_directory, &symbols));
	TRY(pack_entries(symbols, inner, collection, log));
	TRY(tar_create(fd, name, log, &packer.tar));
	/* Coming first, it marks a bundle whatever that is called. */
	TRY(tar_add_file(packer.tar, inner, symbols, inner));
	TRY(pack_recording(&packer, recording));
	return tar_finish(packer.tar);
}

struct error *archive_pack(const char *path, const struct collection *collection,
			   const struct recording *bundled, const struct log *log)
{
	CLEANUP(output_file_deinit) struct output_file file = {};

	TRY(output_file_open(&file, path, ARCHIVE_MODE));
	TRY(bundled ? pack_bundle(file.fd, path, collection, bundled, log) :
		      pack_entries(file.fd, path, collection, log));
	return output_file_commit(&file);
}
