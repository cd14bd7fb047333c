#include "tools/record/capture/files.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file_status.h"
#include "store/fingerprint.h"
#include "store/held_files.h"
#include "store/live_process.h"
#include "tools/record/capture/mapped_file.h"

#define LARGEST_VDSO MIB
#define COMPAT_VDSO_NAME "[vdso32]"

/* One version of one file. Of the object, only the identity's path and ID are in use. */
struct captured_file {
	struct object object;
	enum cpu_mode mode;
	struct mmap_record mapping; /* the first, by which it can be opened again */
	u64 version;		    /* 0 if it was not found */
	u32 tag;
	bool hit, is_marked, lacked_descriptor;
	bool repeats_id; /* another with this path and ID was hit before it */

	int fd, root_fd; /* from the allowance, or -1 */
	struct elf_file *vdso;
};

static struct captured_file *captured_file_of(struct object *object)
{
	return container_of(object, struct captured_file, object);
}

static u64 key_of(const char *path, const struct build_id *id, u64 detail)
{
	return hash_u64(hash_bytes(path, strlen(path)) + detail) ^ hash_bytes(id->bytes, id->size);
}

/* NULL when memory runs out. */
static struct captured_file *get_entry(struct captured_files *files, const struct change *change,
				       const char *path, const struct build_id *id, u64 version)
{
	struct table_slot *slot =
		table_insert(&files->by_version, key_of(path, &change->mapping.build_id, version));

	if (!slot || slot->pointer)
		return slot ? slot->pointer : NULL;

	struct captured_file *file = arena_alloc(&files->arena, sizeof(*file));

	if (!file || !(path = arena_string(&files->arena, path)) ||
	    !vector_push(&files->list, file))
		return NULL;
	*file = (struct captured_file){ .object.identity = { .path = path, .build_id = *id },
					.mode = change->mode,
					.mapping = change->mapping,
					.version = version,
					.fd = -1,
					.root_fd = -1 };
	file->mapping.path = path;
	return slot->pointer = file;
}

static struct error *read_vdso(const struct mmap_record *mapping, struct elf_file **image)
{
	size_t size = MIN(mapping->length, LARGEST_VDSO);
	char path[sizeof("/proc/2147483647/mem")];
	AUTO_FREE u8 *bytes = malloc(size);
	AUTO_CLOSE int fd = -1;

	TRY_ALLOC(bytes);
	snprintf(path, sizeof(path), "/proc/%" PRId32 "/mem", mapping->pid);
	TRY(file_open_regular(path, &fd, NULL));
	TRY(file_read_at(fd, path, mapping->start, bytes, size, &size));
	return elf_file_open_memory((struct bytes){ bytes, size }, VDSO_PATH, image);
}

static struct captured_file *get_vdso(struct captured_files *files, const struct change *change)
{
	const struct mmap_record *mapping = &change->mapping;
	const struct elf_file *own = files->own_vdso;
	CLEANUP(elf_file_cleanup) struct elf_file *image = NULL;
	bool is_64bit = mapping->start > UINT32_MAX;
	const char *name = !is_64bit && arch_is_64bit(files->services->options->host->arch) ?
				   COMPAT_VDSO_NAME :
				   VDSO_PATH;
	struct captured_file *file =
		table_get(&files->by_version, key_of(name, &mapping->build_id, 0));

	if (file)
		return file;
	if (own && own->is_64bit == is_64bit)
		error_destroy(
			elf_file_open_memory(file_image_whole(&own->image), VDSO_PATH, &image));
	else if (!files->services->allowance->is_exhausted)
		error_destroy(read_vdso(mapping, &image));
	if (image && image->build_id.size &&
	    (file = get_entry(files, change, name, &image->build_id, 0)))
		file->vdso = TAKE(image);
	return file;
}

/* An inode does not tell builds apart if one was copied over the other. */
static bool was_rewritten(const struct change *change, const struct stat *status)
{
	s64 modified = timespec_nanoseconds(status->st_mtim);

	return modified > change->noted && modified <= (s64)host_clock(CLOCK_REALTIME);
}

/* It may be gone by its first hit. Where only its process sees it, so may be its debug files. */
static void hold(struct captured_files *files, struct captured_file *file, s32 pid,
		 struct mapped_file *found)
{
	struct allowance *allowance = files->services->allowance;
	bool is_hidden = !path_leads_to(file->mapping.path, &found->status);

	file->fd = allowance_keep(allowance, is_hidden ? URGENCY_HIGH : URGENCY_LOW, &found->fd);
	file->lacked_descriptor = file->fd < 0;
	if (is_hidden && file->fd >= 0) {
		AUTO_CLOSE int root_fd = process_open_root(pid);

		file->root_fd = allowance_keep(allowance, URGENCY_LOW, &root_fd);
	}
}

static void share_with_reader(const struct capture_options *options,
			      const struct captured_file *file, int fd)
{
	struct mmap_record mapping = file->mapping;

	if (options->amends)
		mapping.build_id = file->object.identity.build_id;
	held_files_add(options->held, &mapping, fd);
}

static struct captured_file *open_file(struct captured_files *files, const struct change *change,
				       s32 parent_pid)
{
	const struct capture_options *options = files->services->options;
	CLEANUP(mapped_file_close) struct mapped_file found = { .fd = -1 };

	if (!mapped_file_open(&change->mapping, parent_pid, false, &found) ||
	    was_rewritten(change, &found.status))
		return NULL;

	size_t known = files->list.count;
	struct captured_file *file =
		get_entry(files, change, change->mapping.path,
			  found.elf ? &found.elf->build_id : &(struct build_id){},
			  mapped_file_version(&found.status));

	if (files->list.count > known && found.elf && found.elf->build_id.size) {
		struct fingerprint print = fingerprint_of(found.elf);

		file->tag = fingerprint_tag(&print);
	}
	if (files->list.count > known && options->held)
		share_with_reader(options, file, found.fd);
	if (file && options->cache && !file->hit && file->fd < 0)
		hold(files, file, change->mapping.pid, &found);
	return file;
}

/* The processes of a build map the same few files over and over, which one look shows. */
static struct captured_file *find_known(struct captured_files *files,
					const struct mmap_record *mapping)
{
	u64 version = mapping->build_id.size ? mapped_file_peek_version(mapping) : 0;
	struct captured_file *file =
		table_get(&files->by_version, key_of(mapping->path, &mapping->build_id, version));

	return version && file && (file->hit || file->fd >= 0 || !files->services->options->cache) ?
		       file :
		       NULL;
}

static struct captured_file *get_file(struct captured_files *files, const struct change *change,
				      s32 parent_pid)
{
	const struct mmap_record *mapping = &change->mapping;
	struct captured_file *file = NULL;

	if (strcmp(mapping->path, VDSO_PATH) == 0)
		return get_vdso(files, change);
	if (change->mode != CPU_MODE_KERNEL && mapping->path[0] == '/' &&
	    !files->services->allowance->is_exhausted)
		file = find_known(files, mapping) ?: open_file(files, change, parent_pid);
	if (!file && mapping->build_id.size)
		file = get_entry(files, change, mapping->path, &mapping->build_id, 0);
	return file;
}

/* The first file of a path and ID in each part is its usual one, whose other mappings need none. */
static u32 tag_to_record(struct captured_files *files, const struct captured_file *file, u32 part)
{
	const struct object_identity *identity = &file->object.identity;
	struct table_slot *usual =
		file->tag ? table_insert(&files->usual_tags,
					 key_of(identity->path, &identity->build_id, part)) :
			    NULL;

	if (!usual)
		return 0;
	if (usual->number)
		return usual->number == file->tag ? 0 : file->tag;
	usual->number = file->tag;
	return file->tag | TAG_IS_USUAL;
}

static void amend(struct captured_files *files, const struct captured_file *file,
		  const struct change *change)
{
	const struct capture_services *services = files->services;
	const struct build_id *id = &file->object.identity.build_id;
	u32 tag = tag_to_record(files, file, change->part);

	if (id->size && (tag || !change->mapping.build_id.size))
		amendments_add(services->amendments, change, id, tag);
	/* A hash that led nobody to the cache would only keep readers from the file at its path. */
	if (id->size || !services->options->cache)
		return;

	AUTO_CLOSE int fd = file->fd >= 0 ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;

	saver_amend_with_hash(
		services->saver,
		&(struct saver_file){ .change = *change,
				      .version = file->version,
				      .fd = allowance_keep(services->allowance, URGENCY_HIGH, &fd),
				      .root_fd = -1 });
}

struct object *captured_files_get(struct captured_files *files, const struct change *change,
				  s32 parent_pid)
{
	const struct capture_options *options = files->services->options;
	const struct mmap_record *mapping = &change->mapping;
	struct captured_file *file = get_file(files, change, parent_pid);

	if (!file)
		return NULL;
	if (options->amends)
		amend(files, file, change);
	if (options->all_are_hit)
		captured_files_hit(files, mapping->pid,
				   &(struct mapping){ mapping->start,
						      mapping->start + mapping->length,
						      .object = &file->object });
	return file->hit ? NULL : &file->object;
}

static void release(struct captured_files *files, struct captured_file *file)
{
	allowance_close(files->services->allowance, &file->fd);
	allowance_close(files->services->allowance, &file->root_fd);
}

static void save(struct captured_files *files, struct captured_file *file, s32 pid,
		 const struct mapping *mapping)
{
	const struct object_identity *identity = &file->object.identity;
	struct saver_file job = { { .mode = file->mode, .mapping = file->mapping },
				  identity->build_id,
				  file->version,
				  file->lacked_descriptor,
				  file_take(&file->fd),
				  file_take(&file->root_fd) };

	job.change.mapping.tag = file->tag;
	job.change.mapping.pid = pid;
	job.change.mapping.start = mapping->start;
	job.change.mapping.length = mapping->end - mapping->start;
	if (file->vdso)
		saver_save_vdso(files->services->saver, identity->path, TAKE(file->vdso));
	else
		saver_save(files->services->saver, &job);
}

void captured_files_hit(struct captured_files *files, s32 pid, const struct mapping *mapping)
{
	const struct capture_options *options = files->services->options;
	struct captured_file *file = captured_file_of(mapping->object);
	const struct object_identity *identity = &file->object.identity;

	if (file->hit)
		return;

	u64 key = key_of(identity->path, &identity->build_id, 0);

	file->hit = true;
	file->repeats_id = table_find(&files->tabulated, key);
	if (!table_insert(&files->tabulated, key))
		return;
	if (options->cache && (identity->build_id.size || options->amends))
		save(files, file, pid, mapping);
	release(files, file);
}

void captured_files_mark(struct space space)
{
	for (const struct mapping *at = space_next(space, 0); at; at = space_next(space, at->end))
		captured_file_of(at->object)->is_marked = true;
}

void captured_files_sweep(struct captured_files *files)
{
	vector_for_each(file, &files->list) {
		if (!(*file)->is_marked)
			release(files, *file);
		(*file)->is_marked = false;
	}
}

static bool is_tabulated(const struct captured_file *file)
{
	return file->hit && file->object.identity.build_id.size;
}

static bool have_one_path(const struct captured_file *a, const struct captured_file *b)
{
	return !strcmp(a->object.identity.path, b->object.identity.path);
}

static bool have_one_id(const struct captured_file *a, const struct captured_file *b)
{
	return build_id_matches(&a->object.identity.build_id, &b->object.identity.build_id);
}

/* If mappings carry no IDs, the table would give one build's names to all at that path. */
static bool is_ambiguous(const struct captured_files *files, const struct captured_file *file)
{
	if (files->services->options->amends)
		return false;
	vector_for_each(other, &files->list) {
		if (is_tabulated(*other) && have_one_path(*other, file) &&
		    !have_one_id(*other, file))
			return true;
	}
	return false;
}

void captured_files_compose_table(const struct captured_files *files, struct composer *table)
{
	vector_for_each(slot, &files->list) {
		const struct captured_file *file = *slot;

		if (is_tabulated(file) && !file->repeats_id && !is_ambiguous(files, file))
			compose_build_id(table,
					 &(struct build_id_record){ KERNEL_PID, file->mode,
								    file->object.identity.build_id,
								    file->object.identity.path });
	}
}

void captured_files_deinit(struct captured_files *files)
{
	vector_for_each(file, &files->list) {
		release(files, *file);
		elf_file_close((*file)->vdso);
	}
	vector_deinit(&files->list);
	table_deinit(&files->by_version);
	table_deinit(&files->usual_tags);
	table_deinit(&files->tabulated);
	arena_deinit(&files->arena);
}
