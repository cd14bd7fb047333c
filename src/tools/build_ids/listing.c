#include "tools/build_ids/listing.h"

#include "base/local_id.h"
#include "pipeline/hits.h"

static int compare_objects(const void *left, const void *right)
{
	const struct listed_object *a = left, *b = right;
	int order = a->guest != b->guest ? COMPARE(a->guest, b->guest) : strcmp(a->name, b->name);

	/* Those without an ID go last. */
	return order ? order : memcmp(b->id.bytes, a->id.bytes, BUILD_ID_MAX);
}

/* One file may be mapped both with and without its ID. */
static void sort_and_merge(listing *objects)
{
	size_t kept = 0;

	vector_sort(objects, compare_objects);
	vector_for_each(object, objects) {
		const struct listed_object *before = kept ? &objects->items[kept - 1] : NULL;

		if (before && before->guest == object->guest &&
		    !strcmp(before->name, object->name) &&
		    (!object->id.size || build_id_matches(&before->id, &object->id)))
			continue;
		objects->items[kept++] = *object;
	}
	objects->count = kept;
}

static struct error *add_table(const struct recording *recording, listing *objects)
{
	vector_for_each(entry, &recording->build_ids) {
		bool guest =
			entry->mode == CPU_MODE_GUEST_KERNEL || entry->mode == CPU_MODE_GUEST_USER;

		TRY_ALLOC(vector_push(
			objects, (struct listed_object){ entry->build_id, entry->path, guest }));
	}
	return NULL;
}

static struct error *add_hits(const struct hits *hits, bool without_id_too, listing *objects)
{
	vector_for_each(hit, &hits->list) {
		const struct object_identity *identity = &hit->object->identity;
		struct listed_object object = { .name = object_table_name(hit->object),
						.guest = identity->guest };

		if (local_id_kind(&identity->build_id) == LOCAL_ID_NONE)
			object.id = identity->build_id;
		if (object.id.size || (without_id_too && hit->samples))
			TRY_ALLOC(vector_push(objects, object));
	}
	return NULL;
}

struct error *listing_take(struct session *session, bool only_hits, listing *objects)
{
	struct recording *recording = session->recording;

	TRY(recording_make_seekable(recording));

	/* What a hardware trace hits is not known without decoding it. */
	bool whole_table = recording->build_ids.count && (!only_hits || recording->has_auxtrace);
	CLEANUP(hits_deinit) struct hits hits = { .no_unwinding = whole_table };
	struct error *error = hits_count(&hits, session, false);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	if (whole_table)
		error = error_first(add_table(recording, objects), error);
	error = error_first(add_hits(&hits, !whole_table, objects), error);
	sort_and_merge(objects);
	return error;
}

void listing_print_line(const struct build_id *id, const char *name, struct buffer *out)
{
	char text[BUILD_ID_TEXT_SIZE];

	buffer_padded(out, build_id_format(id, text), -2 * BUILD_ID_MAX);
	buffer_char(out, ' ');
	buffer_printable(out, name);
	buffer_char(out, '\n');
}
