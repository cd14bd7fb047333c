#include "state/unloaded.h"

#include "symbols/kernel/image.h"

/* How many earlier ranges one range is fitted around. A real program covers a few. */
#define MOST_PIECES 1024

struct unload {
	u64 start, end;
};

struct unload_log {
	struct object object;
	struct kernel_image *image;

	pthread_mutex_t lock;
	VECTOR(struct unload) unloads;
	/*
	 * Of the first `indexed` unloads. An offset is the number of the first one at that place.
	 */
	struct space index;
	size_t indexed;
};

static struct unload_log *log_of(struct object *object)
{
	return container_of(object, struct unload_log, object);
}

/* The image and its modules still have their names there. */
static void find_symbol(struct object *object, u64 address, struct symbol_match *match)
{
	struct object *image = &log_of(object)->image->object;

	object_find_symbol(image, address, match);
	if (!match->owner && match->name)
		match->owner = image;
	else if (!match->owner || match->owner->identity.kind == OBJECT_KSYMBOL)
		*match = (struct symbol_match){ .reason = UNKNOWN_UNMAPPED };
}

static size_t read_code(struct object *object, u64 address, void *code, size_t size)
{
	struct symbol_match match;

	object_find_symbol(object, address, &match);
	return match.owner ? object_read_code(match.owner, address, code, size) : 0;
}

static void init(struct object *object, const void *image)
{
	log_of(object)->image = (struct kernel_image *)image;
}

static void deinit(struct object *object)
{
	vector_deinit(&log_of(object)->unloads);
	space_release(&log_of(object)->index);
}

static struct error *begin_log(struct unloaded *unloaded, struct kernel_image *image)
{
	static const struct object_class class = {
		.size = sizeof(struct unload_log),
		.ops = { .find_symbol = find_symbol, .read_code = read_code, .deinit = deinit },
		.init = init,
	};
	struct object_identity identity = { .kind = OBJECT_KSYMBOL,
					    .guest = image->object.identity.guest,
					    .path = "[unloaded]",
					    .instance = image->object.index };

	unloaded->hull = (struct mapping){ .start = UINT64_MAX };
	return catalog_get(image->object.catalog, &identity, &class, image, &unloaded->hull.object);
}

struct error *unloaded_add(struct unloaded *unloaded, struct kernel_image *image, u64 start,
			   u64 end)
{
	if (!unloaded->hull.object)
		TRY(begin_log(unloaded, image));

	struct unload_log *log = log_of(unloaded->hull.object);

	pthread_mutex_lock(&log->lock);

	bool added = vector_push(&log->unloads, (struct unload){ start, end });

	unloaded->count = log->unloads.count;
	pthread_mutex_unlock(&log->lock);
	unloaded->hull.start = unloaded->hull.offset = MIN(unloaded->hull.start, start);
	unloaded->hull.end = MAX(unloaded->hull.end, end);
	return added ? NULL : error_no_memory();
}

/* Fills only the gaps, so that each place keeps its first unload. */
static struct error *index_unload(struct space *index, struct unload unload, u64 number)
{
	for (size_t pieces = 0; unload.start < unload.end && pieces < MOST_PIECES; pieces++) {
		const struct mapping *next = space_next(*index, unload.start);
		struct mapping gap = { unload.start,
				       next ? MIN(next->start, unload.end) : unload.end, number,
				       NULL };

		unload.start = next ? next->end : unload.end;
		TRY(space_insert(index, gap));
	}
	return NULL;
}

const struct mapping *unloaded_find(const struct unloaded *unloaded, u64 address)
{
	if (address < unloaded->hull.start || address >= unloaded->hull.end)
		return NULL;

	struct unload_log *log = log_of(unloaded->hull.object);
	struct error *error = NULL;

	pthread_mutex_lock(&log->lock);
	for (; !error && log->indexed < unloaded->count; log->indexed++)
		error = index_unload(&log->index, log->unloads.items[log->indexed], log->indexed);

	const struct mapping *first = space_find(log->index, address);
	bool is_unloaded = first && first->offset < unloaded->count;

	pthread_mutex_unlock(&log->lock);
	if (error)
		catalog_note_out_of_memory(log->object.catalog);
	error_destroy(error);
	return is_unloaded ? &unloaded->hull : NULL;
}
