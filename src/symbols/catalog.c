#include "symbols/catalog.h"

struct error *catalog_create(const struct symbol_options *options, struct recording *recording,
			     struct catalog **result)
{
	const struct store_options store_options = {
		.log = options->log,
		.symfs = options->symfs,
		.symfs_flat = options->symfs_flat,
		.debug_directories = options->debug_directories,
		.cache = options->build_id_directory,
		.debuginfod_urls = options->debuginfod_urls,
		.trust_paths = options->trust_paths,
		.held = options->held,
	};
	struct catalog *catalog = calloc(1, sizeof(*catalog));

	TRY_ALLOC(catalog);
	catalog->options = *options;
	catalog->recording = recording;
	pthread_mutex_init(&catalog->lock, NULL);

	struct error *error =
		store_init(&catalog->store, &store_options, recording, &catalog->out_of_memory);

	if (error)
		catalog_destroy(catalog);
	else
		*result = catalog;
	return error;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < CATALOG_SLOT_COUNT; i++) {
		if (catalog->slots[i].state)
			catalog->slots[i].destroy(catalog->slots[i].state);
	}
	vector_for_each(object, &catalog->objects) {
		if ((*object)->ops->deinit)
			(*object)->ops->deinit(*object);
	}
	store_deinit(&catalog->store);
	vector_deinit(&catalog->objects);
	interner_deinit(&catalog->identities);
	arena_deinit(&catalog->arena);
	pthread_mutex_destroy(&catalog->lock);
	free(catalog);
}

/* The path comes last, so that the interned key also stores it. */
static void build_key(const struct object_identity *identity, struct buffer *key)
{
	const u64 numbers[] = { identity->kind,	   identity->guest, identity->major,
				identity->minor,   identity->inode, identity->generation,
				identity->instance };

	buffer_reserve(key, sizeof(numbers) + BUILD_ID_MAX + strlen(identity->path));
	buffer_append(key, numbers, sizeof(numbers));
	buffer_append(key, identity->build_id.bytes, BUILD_ID_MAX);
	buffer_string(key, identity->path);
}

static struct object *add_object(struct catalog *catalog, const struct object_identity *identity,
				 const struct object_class *class, const struct buffer *key)
{
	struct object *object = arena_alloc(&catalog->arena, class->size);

	if (!object || !vector_reserve(&catalog->objects, catalog->objects.count + 1))
		return NULL;

	u32 index = interner_add(&catalog->identities, key->data, key->size);

	if (index == INTERNER_NONE)
		return NULL;
	*object = (struct object){
		.identity = *identity, .ops = &class->ops, .catalog = catalog, .index = index
	};
	object->identity.path = (const char *)catalog->identities.keys.items[index].data +
				key->size - strlen(identity->path);
	catalog->objects.items[catalog->objects.count++] = object;
	return object;
}

struct error *catalog_get(struct catalog *catalog, const struct object_identity *identity,
			  const struct object_class *class, const void *argument,
			  struct object **object)
{
	CLEANUP(buffer_deinit) struct buffer key = {};

	build_key(identity, &key);
	TRY(buffer_check(&key));
	pthread_mutex_lock(&catalog->lock);

	u32 index = interner_find(&catalog->identities, key.data, key.size);

	if (index != INTERNER_NONE) {
		*object = catalog->objects.items[index];
	} else {
		*object = add_object(catalog, identity, class, &key);
		if (*object && class->init)
			class->init(*object, argument);
	}
	pthread_mutex_unlock(&catalog->lock);
	return *object ? NULL : error_no_memory();
}

void *catalog_slot(struct catalog *catalog, enum catalog_slot slot,
		   void *(*create)(struct catalog *catalog), void (*destroy)(void *state))
{
	if (once_begin(&catalog->slots[slot].once)) {
		catalog->slots[slot].state = create(catalog);
		catalog->slots[slot].destroy = destroy;
		if (!catalog->slots[slot].state)
			catalog_note_out_of_memory(catalog);
		once_end(&catalog->slots[slot].once);
	}
	return catalog->slots[slot].state;
}
