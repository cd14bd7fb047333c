/*
 * No path or link in an archive is ever made as it stands. A member's name only says which entry it
 * belongs to, and the cache then adds it by its own rules.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_image.h"
#include "base/local_id.h"
#include "base/output_file.h"
#include "formats/elf/elf_file.h"
#include "formats/kernel/kcore.h"
#include "formats/perfdata/file_header.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/layout.h"
#include "store/damage.h"
#include "tools/archive/archive.h"
#include "tools/archive/tar.h"

#define PRIVATE_MODE 0600
#define PARTS_KEPT 3

struct unpacker {
	const struct unpack_options *options;
	const char *name;
	struct tar *tar;
	bool is_bundle, is_nested;
	bool has_bundle_name; /* perf's bundles have no other mark before their recording */
	size_t refused;
	int nested; /* a bundle's inner archive, until its turn */
	struct arena arena;
};

/* The last components of a name, from the end; "" where it has fewer. */
struct name_parts {
	const char *last[PARTS_KEPT];
	const char *before[PARTS_KEPT];	 /* all that precedes each */
	struct build_id ids[PARTS_KEPT]; /* what each spells, if it is an ID */
};

static struct error *refusal(const char *why)
{
	return error_create(ERROR_NOT_FOUND, "%s", why);
}

/* Consumes the error. The machine's own failures stay what they are. */
static struct error *as_refusal(struct error *error, const char *why)
{
	if (!error || error->code == ERROR_OS || error->code == ERROR_NO_MEMORY)
		return error;
	error_destroy(error);
	return refusal(why);
}

static bool split_name(struct arena *arena, const char *name, struct name_parts *parts)
{
	for (size_t i = 0; name && i < PARTS_KEPT; i++) {
		parts->last[i] = base_name(name);
		if (!build_id_parse(parts->last[i], strlen(parts->last[i]), &parts->ids[i]))
			parts->ids[i] = (struct build_id){};
		name = parts->before[i] =
			arena_copy(arena, name, MAX(base_name(name) - name - 1, 0));
	}
	return name;
}

/* Sets the key's ID and name, and gives the member. NULL if the name is of no entry. */
static const char *find_entry(const struct name_parts *parts, struct cache_key *key)
{
	key->id = parts->ids[1];
	if (key->id.size &&
	    (key->id.size >= CACHE_UNMISTAKABLE_ID_SIZE || cache_is_member(parts->last[0]))) {
		key->name = parts->before[1];
		return parts->last[0];
	}
	key->id = parts->ids[0];
	if (key->id.size < CACHE_UNMISTAKABLE_ID_SIZE)
		return NULL;
	key->name = parts->before[0];
	return cache_main_member(key->name);
}

static struct error *extract_to_scratch(struct unpacker *unpacker, int *fd)
{
	const char *root = unpacker->options->root;

	TRY(file_make_directories(root, CACHE_DIRECTORY_MODE));
	TRY(file_create_scratch(root, fd));
	return tar_extract(unpacker->tar, *fd, root);
}

/* Whether the member's contents show that it may replace another. Refuses what is no ELF file. */
static struct error *examine(const struct cache_key *key, const char *member, int fd,
			     struct bytes contents, bool *is_sound)
{
	CLEANUP(elf_file_cleanup) struct elf_file *file = NULL;

	*is_sound = starts_with(member, CACHE_KALLSYMS) && !kallsyms_damage(contents, false);
	if (!cache_is_elf_member(member))
		return NULL;

	struct error *error = elf_file_open_fd(fd, member, &file);

	if (error)
		return as_refusal(error, "it is no ELF file");
	*is_sound = build_id_matches(&key->id, &file->build_id) && !file_damage(file);
	return NULL;
}

/* Adds a member that need not bear the entry's ID. */
static struct error *add_companion(const struct cache_key *key, const char *member, int fd)
{
	CLEANUP(file_image_close) struct file_image image = {};
	CLEANUP(buffer_deinit) struct buffer present = {};
	struct stat status;
	bool is_sound;

	if (fstat(fd, &status))
		return error_os(errno, "%s", key->root);
	TRY(file_image_open(&image, fd, status.st_size, key->name));
	TRY(examine(key, member, fd, file_image_whole(&image), &is_sound));
	if (!is_sound && cache_find(key->root, &key->id, member, &present))
		return NULL;
	TRY(buffer_check(&present));
	return cache_add_bytes(key, member, file_image_whole(&image));
}

/* A debug file that a debug link vouches for need not have the entry's ID. */
static bool should_have_id(const struct cache_key *key, const char *member, int fd)
{
	struct build_id own = {};

	if (cache_is_variant(member))
		return true;
	if (strcmp(member, CACHE_DEBUG) != 0)
		return strcmp(member, CACHE_ELF) == 0;
	error_destroy(elf_read_build_id(fd, member, &own));
	return own.size && local_id_kind(&key->id) == LOCAL_ID_NONE;
}

static struct error *unpack_cached(struct unpacker *unpacker, const struct name_parts *parts,
				   struct timespec modified)
{
	struct cache_key key = { .root = unpacker->options->root };
	const char *member = find_entry(parts, &key);
	AUTO_CLOSE int fd = -1;

	if (starts_with(parts->before[0], CACHE_LINKS "/"))
		return refusal("it would be written through a link");
	if (!member)
		return refusal("it is no part of a build ID cache");
	if (!*member || *member == '.')
		return refusal("its name is hidden or empty");
	TRY(extract_to_scratch(unpacker, &fd));
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, modified });
	if (!should_have_id(&key, member, fd))
		return add_companion(&key, member, fd);
	return as_refusal(cache_mend(&key, fd, member),
			  "it does not have the build ID that its name gives");
}

/* `relative` is a directory under `root`, or "". */
static struct error *begin_file(struct unpacker *unpacker, const char *root, const char *relative,
				const char *name, bool overwrite, struct output_file *file)
{
	const char *path = arena_format(&unpacker->arena, "%s/%s%s%s", root, relative,
					*relative ? "/" : "", name);
	struct stat status;

	TRY_ALLOC(path);
	TRY(cache_make_directory(root, relative));
	if (lstat(path, &status) == 0 && (!overwrite || !S_ISREG(status.st_mode)))
		return overwrite ?
			       refusal("something other than a file has its name") :
			       error_because(REASON_OUTPUT_EXISTS, refusal("it exists already"));
	TRY(output_file_replace(file, path, PRIVATE_MODE));
	return tar_extract(unpacker->tar, file->fd, path);
}

static struct error *unpack_kcore(struct unpacker *unpacker, const struct name_parts *parts)
{
	CLEANUP(output_file_deinit) struct output_file file = {};
	const char *root = unpacker->options->root;

	if (!is_kcore_extract_file(parts->last[0]) || !parts->ids[2].size)
		return refusal("it is no part of a kcore");
	TRY(file_make_directories(root, CACHE_DIRECTORY_MODE));
	TRY(begin_file(unpacker, root, parts->before[0], parts->last[0], true, &file));
	return output_file_commit(&file);
}

static bool is_directory_part(const char *name)
{
	const char *number = name + strlen("data");

	return starts_with(name, "data") &&
	       (!*number || (*number == '.' && !number[1 + strspn(number + 1, "0123456789")]));
}

/* Only a recording may land in the current directory, and only under its last name. */
static struct error *unpack_recording(struct unpacker *unpacker, const struct tar_member *member,
				      const struct name_parts *parts)
{
	CLEANUP(output_file_deinit) struct output_file file = {};
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, member->modified };
	const char *name = parts->last[0], *relative = "";

	if (is_directory_part(name))
		relative = parts->last[1];
	else if (!strcmp(parts->last[1], KCORE_DIRECTORY) && *parts->last[2] &&
		 is_kcore_extract_file(name))
		TRY_ALLOC(relative = arena_format(&unpacker->arena, "%s/" KCORE_DIRECTORY,
						  parts->last[2]));
	if (!*name || *name == '.' || *relative == '.')
		return refusal("its name is hidden or empty");
	TRY(begin_file(unpacker, ".", relative, name, unpacker->options->overwrite, &file));
	if (!*relative && !file_has_recording_magic(file.fd))
		return refusal("it is not a recording");
	/* That time tells which files were changed after the recording. */
	futimens(file.fd, times);
	return output_file_commit(&file);
}

static struct error *check_link(const char *name, const char *target)
{
	if (starts_with(name, CACHE_LINKS "/") && starts_with(target, CACHE_LINK_PREFIX)) {
		target += strlen(CACHE_LINK_PREFIX);
		if (cache_path_is_inside(target + strspn(target, "/")))
			return NULL;
	}
	return refusal("it is a link that does not lead from an ID to an entry");
}

static bool is_kcore_part(const struct name_parts *parts)
{
	return strcmp(parts->before[2], CACHE_KCORE_NAME) == 0;
}

/* A plain archive can have a bundle's name too. */
static bool is_bundled(const struct unpacker *unpacker, const struct name_parts *parts)
{
	const char *member = find_entry(parts, &(struct cache_key){});

	return unpacker->is_bundle || (unpacker->has_bundle_name && !is_kcore_part(parts) &&
				       !(member && cache_is_member(member)));
}

static struct error *unpack_member(struct unpacker *unpacker, const struct tar_member *member)
{
	const char *name = member->name + (starts_with(member->name, "./") ? strlen("./") : 0);
	struct name_parts parts;

	if (member->type == S_IFDIR)
		return NULL;
	if (!cache_path_is_inside(name))
		return refusal("its name leads out of the directory");
	if (member->type == S_IFLNK)
		return check_link(name, member->target);
	if (member->type != S_IFREG)
		return refusal("it is not a regular file");
	if ((!strcmp(name, BUNDLE_SYMBOLS) || !strcmp(name, BUNDLE_PLAIN_SYMBOLS)) &&
	    !unpacker->is_nested && unpacker->nested < 0) {
		unpacker->is_bundle = true;
		return extract_to_scratch(unpacker, &unpacker->nested);
	}
	arena_clear(&unpacker->arena);
	TRY_ALLOC(split_name(&unpacker->arena, name, &parts));
	if (is_bundled(unpacker, &parts))
		return unpack_recording(unpacker, member, &parts);
	if (is_kcore_part(&parts))
		return unpack_kcore(unpacker, &parts);
	return unpack_cached(unpacker, &parts, member->modified);
}

static struct error *unpack_all(struct unpacker *unpacker, int fd)
{
	tar_close(&unpacker->tar);
	TRY(tar_open(fd, unpacker->name, &unpacker->tar));
	for (;;) {
		struct tar_member member;

		TRY(tar_next(unpacker->tar, &member));
		if (!member.name)
			return NULL;

		struct error *error = unpack_member(unpacker, &member);

		if (error && error->code != ERROR_NOT_FOUND)
			return error;
		if (error) {
			log_because(unpacker->options->log, LOG_WARNING, error->reason,
				    "%s: %s is left out: %s", unpacker->name, member.name,
				    error->message);
			unpacker->refused++;
		}
		error_destroy(error);
	}
}

static void unpacker_deinit(struct unpacker *unpacker)
{
	tar_close(&unpacker->tar);
	file_close(&unpacker->nested);
	arena_deinit(&unpacker->arena);
}

struct error *archive_unpack(const char *path, const struct unpack_options *options)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
						     open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	CLEANUP(unpacker_deinit)
	struct unpacker unpacker = { .options = options,
				     .name = path,
				     .has_bundle_name = starts_with(base_name(path), BUNDLE_PREFIX),
				     .nested = -1 };

	if (fd < 0)
		return error_os(errno, "%s", path);
	TRY(unpack_all(&unpacker, fd));
	if (unpacker.nested >= 0) {
		unpacker.is_bundle = unpacker.has_bundle_name = false;
		unpacker.is_nested = true;
		lseek(unpacker.nested, 0, SEEK_SET);
		TRY(unpack_all(&unpacker, unpacker.nested));
	}
	if (unpacker.refused)
		return error_create(ERROR_CORRUPT, "%s: members left out: %zu", path,
				    unpacker.refused);
	return NULL;
}
