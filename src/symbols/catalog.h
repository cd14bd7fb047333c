/* All objects of one recording, and what loading them needs. Any thread may call. */
#pragma once

#include <pthread.h>

#include "base/interner.h"
#include "base/once.h"
#include "formats/perfdata/recording.h"
#include "symbols/object.h"
#include "symbols/options.h"

/* State that the objects of one kind share. Its module creates it on first use. */
enum catalog_slot {
	CATALOG_EMBEDDED,
	CATALOG_KERNEL,
	CATALOG_JIT,
	CATALOG_SLOT_COUNT,
};

struct catalog {
	struct symbol_options options;
	struct recording *recording; /* NULL when single files are symbolized */
	struct store store;

	pthread_mutex_t lock;
	VECTOR(struct object *) objects; /* by index; read it only when no thread is resolving */
	struct interner identities;
	struct arena arena;
	atomic_bool out_of_memory;
	atomic_uint kernel_loaders, user_loaders;
	atomic_uint busy_threads; /* of its own, which read ahead */
	struct {
		struct once once;
		void *state;
		void (*destroy)(void *state);
	} slots[CATALOG_SLOT_COUNT];
};

MUST_CHECK struct error *catalog_create(const struct symbol_options *options,
					struct recording *recording, struct catalog **catalog);
void catalog_destroy(struct catalog *catalog);

/*
 * The object with this identity. A new one is `size` zeroed bytes that begin with a struct object,
 * and `init` (which may be NULL, and runs under the catalog's lock) sees it before any other
 * thread.
 */
struct object_class {
	size_t size;
	struct object_ops ops;
	void (*init)(struct object *object, const void *argument);
};

MUST_CHECK struct error *catalog_get(struct catalog *catalog,
				     const struct object_identity *identity,
				     const struct object_class *class, const void *argument,
				     struct object **object);

/* NULL if `create` failed. Slots are destroyed before objects, so threads can be joined first. */
void *catalog_slot(struct catalog *catalog, enum catalog_slot slot,
		   void *(*create)(struct catalog *catalog), void (*destroy)(void *state));

/*
 * A look-up has no way to fail, so a loader that runs out of memory says so here. The run then ends
 * with that error, and does not pass off missing names as an answer.
 */
static inline void catalog_note_out_of_memory(struct catalog *catalog)
{
	catalog->out_of_memory = true;
}

/*
 * Goes around a thread's first look-up in an object, with 1 and then -1, so that other threads can
 * turn to other work. The objects of a kernel all wait for one list of symbols, and count as one.
 */
static inline void catalog_note_loading(struct object *object, int change)
{
	enum object_kind kind = object->identity.kind;

	object->loaders += change;
	if (kind == OBJECT_KERNEL || kind == OBJECT_MODULE)
		object->catalog->kernel_loaders += change;
	else
		object->catalog->user_loaders += change;
}

static inline bool catalog_is_loading(const struct catalog *catalog)
{
	return catalog->kernel_loaders || catalog->user_loaders;
}
