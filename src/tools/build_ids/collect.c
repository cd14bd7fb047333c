#include "tools/build_ids/collect.h"

#include <stdio.h>

#include "base/file.h"
#include "base/local_id.h"
#include "formats/kernel/kallsyms_reader.h"
#include "pipeline/prefetch.h"
#include "store/cache/kernel_cache.h"
#include "store/cache/label.h"
#include "store/jit_search.h"
#include "store/origin.h"
#include "symbols/file_object.h"
#include "symbols/jit/jit_file.h"
#include "symbols/kernel/image.h"

#define LACKING_SHOWN 8
#define KALLSYMS_LIMIT GIB

struct collector {
	struct collection *collection;
	struct catalog *catalog;
	struct object *object;
	struct cache_key key; /* the object's */
	bool found;
};

static struct error *note_entry(struct collector *collector, const struct build_id *id)
{
	collector->found = true;
	TRY_ALLOC(vector_push(&collector->collection->ids, *id));
	return NULL;
}

static struct error *add_image(const struct cache_key *key, const struct object *object,
			       enum file_role role, const struct elf_file *file)
{
	bool is_own = role == ROLE_BINARY || build_id_matches(&key->id, &file->build_id);
	bool is_in_zip = file->image.size < (u64)file->status.st_size;

	if (role == ROLE_BINARY && object->identity.kind == OBJECT_VDSO)
		return cache_add_bytes(key, CACHE_VDSO, file_image_whole(&file->image));
	/*
	 * A variant stays where it is, as another object of the recording may have its path open.
	 */
	if (cache_is_variant(base_name(file->path)) && cache_relative_path(key->root, file->path))
		return NULL;
	/* The file at the path is checked against the ID again, and can be cloned. */
	if (is_own && file->status.st_ino &&
	    (local_id_kind(&key->id) != LOCAL_ID_LABEL || is_in_zip))
		return cache_add_path(key, file->path);
	return cache_add_bytes(key, role == ROLE_BINARY ? CACHE_ELF : CACHE_DEBUG,
			       file_image_whole(&file->image));
}

static struct error *note_variant(struct collection *collection, const struct elf_file *file)
{
	/* It changes nothing in the file but expands sections, which any thread may do. */
	TRY_ALLOC(vector_push(&collection->fingerprints, fingerprint_of((struct elf_file *)file)));
	return NULL;
}

static struct error *collect_file(void *context, const struct used_file *used)
{
	struct collector *collector = context;
	const struct object_identity *identity = &collector->object->identity;
	struct cache_key key = collector->key;

	if (used->role == ROLE_SUPPLEMENT)
		key = (struct cache_key){ key.root, used->id, used->file->path };
	if (used->member)
		TRY(cache_add_bytes(&key, used->member, file_image_whole(&used->file->image)));
	else
		TRY(add_image(&key, collector->object, used->role, used->file));
	TRY(note_variant(collector->collection, used->file));
	TRY(note_entry(collector, &key.id));

	/* Elsewhere, only the label leads from such a recording to its binary. */
	if (used->role != ROLE_BINARY || identity->build_id.size ||
	    local_id_kind(&key.id) == LOCAL_ID_LABEL)
		return NULL;
	key.id = recording_label(collector->catalog->recording, identity->path, identity->inode);
	if (!key.id.size)
		return NULL;
	TRY(add_image(&key, collector->object, used->role, used->file));
	return note_entry(collector, &key.id);
}

static struct error *add_kallsyms(struct collector *collector, struct kernel_image *image,
				  const struct build_id *id, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer contents = {};
	const char *root = collector->collection->root;
	/* It may be a later boot's, whose symbols are only shifted to fit the recording. */
	bool same_boot = origin_of(&collector->catalog->store)->boot == LIKENESS_SAME;

	if (!id->size)
		return NULL;
	if (strcmp(path, RUNNING_KALLSYMS) == 0) {
		TRY(cache_add_running_kallsyms(root, id, same_boot ? image->reference_address : 0));
	} else if (!cache_relative_path(root, path) || local_id_kind(id) == LOCAL_ID_LABEL) {
		TRY(file_read(path, KALLSYMS_LIMIT, &contents));
		TRY(cache_add_kallsyms(root, id, buffer_bytes(&contents)));
	}
	return note_entry(collector, id);
}

/* A kallsyms belongs to the kernel, whichever of its objects it named. */
static struct error *collect_kallsyms(struct collector *collector, const char *path)
{
	vector_for_each(slot, &collector->catalog->objects) {
		const struct object_identity *identity = &(*slot)->identity;

		if (identity->kind != OBJECT_KERNEL ||
		    identity->guest != collector->object->identity.guest)
			continue;

		struct kernel_image *image = kernel_image_of(*slot);
		struct build_id id = object_build_id(*slot);

		if (!image->recorded && *slot != collector->object)
			continue;
		if (!identity->guest)
			collector->collection->text_address = image->reference_address;
		TRY(add_kallsyms(collector, image, &id, path));
		if (identity->build_id.size)
			continue;
		id = recording_label(collector->catalog->recording, identity->path, 0);
		TRY(add_kallsyms(collector, image, &id, path));
	}
	return NULL;
}

static struct error *collect_kernel_source(struct collector *collector, const char *path)
{
	struct collection *collection = collector->collection;
	const char *relative = cache_relative_path(collection->root, path) ?: "";
	struct build_id own;
	struct stat status;

	if (starts_with(relative, CACHE_KCORE_NAME "/") && !collection->kcore_directory)
		TRY_ALLOC(collection->kcore_directory =
				  strndup(relative, base_name(relative) - relative - 1));
	/* A user's --kallsyms may be a pipe, and simpleperf's lies inside the recording. */
	if (stat(path, &status) || !S_ISREG(status.st_mode) || ends_with(path, "/kcore") ||
	    strcmp(path, collector->catalog->recording->path) == 0)
		return NULL;
	if (!elf_probe_build_id(path, &own))
		return collect_kallsyms(collector, path);
	if (!build_id_matches(&collector->key.id, &own))
		return NULL;
	TRY(cache_add_path(&collector->key, path));
	return note_entry(collector, &collector->key.id);
}

/* A kernel and its modules tell what they used only by their attempts, after a look-up. */
static struct error *collect_kernel_sources(struct collector *collector, u64 offset)
{
	AUTO_FREE source_frames frames = {};
	struct object *object = collector->object;
	struct symbol_match match;

	object_find_symbol(object, offset, &match);
	object_find_source(object, offset, &frames);
	for (const struct attempt *attempt = object->attempts; attempt; attempt = attempt->next) {
		if (!attempt->refusal)
			TRY(collect_kernel_source(collector, attempt->path));
	}
	collector->found |= !match.reason;
	return NULL;
}

/* What the cache holds counts even if this machine had no use for it. */
static struct error *note_if_cached(struct collector *collector, const struct build_id *id)
{
	CLEANUP(cache_entries_deinit) struct cache_entries entries = {};

	if (id->size)
		TRY(cache_get_entry(collector->collection->root, id, &entries));
	return entries.list.count ? note_entry(collector, &entries.list.items[0].id) : NULL;
}

struct error *collect_object(struct collection *collection, const struct hit *hit)
{
	struct object *object = hit->object;
	const struct object_identity *identity = &object->identity;
	struct collector collector = {
		.collection = collection,
		.catalog = object->catalog,
		.object = object,
		.key = { collection->root, object_build_id(object), object_table_name(object) },
	};
	struct symbol_match match;

	if (identity->kind == OBJECT_ANONYMOUS || identity->kind == OBJECT_KSYMBOL)
		return NULL;
	if (identity->kind == OBJECT_FILE || identity->kind == OBJECT_VDSO) {
		if (!collector.key.id.size)
			collector.key.id = recording_label(object->catalog->recording,
							   identity->path, identity->inode);
		if (collector.key.id.size)
			TRY(file_object_visit_files(object, collect_file, &collector));
	} else if (identity->kind == OBJECT_JIT) {
		object_find_symbol(object, hit->offset, &match);
		collector.found = match.reason != UNKNOWN_NO_JIT_MAP &&
				  match.reason != UNKNOWN_JIT_MAP_UNTRUSTED;
	} else {
		TRY(collect_kernel_sources(&collector, hit->offset));
	}
	TRY(note_if_cached(&collector, &collector.key.id));
	if (!collector.found && hit->samples)
		TRY_ALLOC(vector_push(&collection->lacking, object));
	return NULL;
}

static struct error *collect_jit_file(struct collector *collector, struct object *object)
{
	const struct cache_key key = { collector->collection->root,
				       jit_cache_id(&object->catalog->store, &object->identity),
				       object->identity.path };
	const char *path = jit_object_path(object);

	if (!path || !key.id.size)
		return NULL;
	if (!cache_relative_path(key.root, path))
		TRY(cache_add_path(&key, path));
	return note_entry(collector, &key.id);
}

static int compare_ids(const void *left, const void *right)
{
	const struct build_id *a = left, *b = right;
	int order = memcmp(a->bytes, b->bytes, BUILD_ID_MAX);

	return order ? order : COMPARE(a->size, b->size);
}

static void sort_ids(struct collection *collection)
{
	size_t kept = 0;

	vector_sort(&collection->ids, compare_ids);
	vector_for_each(id, &collection->ids) {
		if (!kept || compare_ids(id, &collection->ids.items[kept - 1]))
			collection->ids.items[kept++] = *id;
	}
	collection->ids.count = kept;
}

static struct error *collect_hits(struct collection *collection, const struct catalog *catalog,
				  const struct hits *hits)
{
	struct collector collector = { .collection = collection };

	vector_for_each(hit, &hits->list)
		TRY(collect_object(collection, hit));
	vector_for_each(label, &hits->labels)
		TRY(note_if_cached(&collector, label));
	/* Hit or not: a forked child's code is described in its parent's file. */
	for (size_t i = 0; i < catalog->objects.count; i++) {
		if (catalog->objects.items[i]->identity.kind == OBJECT_JIT)
			TRY(collect_jit_file(&collector, catalog->objects.items[i]));
	}
	sort_ids(collection);
	return NULL;
}

struct error *collect_recording(struct collection *collection, struct session *session)
{
	CLEANUP(hits_deinit) struct hits hits = { .note_labels = true };

	TRY(recording_make_seekable(session->recording));

	struct error *error = hits_count(&hits, session, false);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	if (session->options.symbols.debuginfod_urls)
		prefetch_hits(&hits, PREFETCH_SOURCE);
	return error_first(collect_hits(collection, session->catalog, &hits), error);
}

void collection_warn_of_lacking(const struct collection *collection, const struct log *log)
{
	size_t count = collection->lacking.count;

	for (size_t i = 0; i < MIN(count, LACKING_SHOWN); i++)
		log_warning(log, "no file was found for %s",
			    collection->lacking.items[i]->identity.path);
	if (count > LACKING_SHOWN)
		log_warning(log, "nor for %zu more objects, with fewer hits",
			    count - LACKING_SHOWN);
}

void collection_deinit(struct collection *collection)
{
	free(collection->kcore_directory);
	vector_deinit(&collection->ids);
	vector_deinit(&collection->fingerprints);
	vector_deinit(&collection->lacking);
}

struct error *cache_recording(struct session *session)
{
	CLEANUP(collection_deinit)
	struct collection collection = { .root = session->options.symbols.build_id_directory };

	return collection.root ? collect_recording(&collection, session) : NULL;
}

static struct error *cache_binary(struct object *object)
{
	struct catalog *catalog = object->catalog;
	const struct cache_key key = { catalog->options.build_id_directory, object_build_id(object),
				       object_table_name(object) };

	if (!key.id.size)
		return NULL;
	if (object->identity.kind == OBJECT_KERNEL && !object->identity.guest &&
	    origin_of(&catalog->store)->boot == LIKENESS_SAME)
		return cache_add_running_kallsyms(key.root, &key.id,
						  kernel_image_of(object)->reference_address);

	const struct elf_file *file = file_object_file(object, NEED_CODE);

	return file ? add_image(&key, object, ROLE_BINARY, file) : NULL;
}

void cache_binaries(struct catalog *catalog, const struct hits *hits)
{
	const struct recording *recording = catalog->recording;
	/* A recorder that writes a pipe, or is killed, fills no cache. */
	bool recorder_cached = recording->form != RECORDING_PIPE && !recording->unfinished;

	if (!catalog->options.build_id_directory)
		return;
	vector_for_each(hit, &hits->list) {
		if ((recorder_cached && hit->object->identity.build_id.size) ||
		    (!hit->samples && !hits->every_object))
			continue;

		struct error *error = cache_binary(hit->object);

		if (error)
			log_warning(catalog->options.log, "%s", error->message);
		error_destroy(error);
	}
}
