#include "pipeline/locator.h"

void locator_init(struct locator *locator, struct catalog *catalog)
{
	locator->catalog = catalog;
	locator->wants_source = catalog->options.inline_frames || catalog->options.source_lines;
	locator->unmapped.symbol.reason = UNKNOWN_UNMAPPED;
	locator->location_count = 1;
}

void locator_deinit(struct locator *locator)
{
	vector_for_each(table, &locator->by_object)
		table_deinit(table);
	vector_deinit(&locator->by_object);
	vector_deinit(&locator->scratch);
	arena_deinit(&locator->arena);
}

static bool add_source(struct locator *locator, struct object *object, u64 offset,
		       struct location *location)
{
	source_frames *frames = &locator->scratch;

	frames->count = 0;
	object_find_source(object, offset, frames);
	if (!frames->count)
		return true;
	location->source_count = locator->catalog->options.inline_frames ? frames->count : 1;
	location->source = arena_copy(&locator->arena, frames->items,
				      location->source_count * sizeof(*frames->items));
	return location->source;
}

static struct location *create_location(struct locator *locator, struct object *object, u64 offset,
					bool is_return)
{
	struct location *location = arena_alloc(&locator->arena, sizeof(*location));

	if (!location)
		return NULL;
	object_find_symbol(object, offset, &location->symbol);
	/* Only its symbols tell where a kernel ends. */
	if (location->symbol.reason == UNKNOWN_UNMAPPED)
		return &locator->unmapped;
	location->object = location->symbol.owner ? location->symbol.owner : object;
	location->offset = offset;
	location->index = locator->location_count++;

	/* The first byte of a function follows no call of that function's. */
	bool after_call = is_return && (location->symbol.offset || !location->symbol.name);

	if (locator->wants_source && !add_source(locator, object, offset - after_call, location))
		return NULL;
	return location;
}

static size_t table_index(const struct mapping *mapping, bool is_return)
{
	return (size_t)mapping->object->index * 2 + is_return;
}

struct location *locator_find_uncached(struct locator *locator, const struct scene *scene,
				       enum cpu_mode mode, u64 address, bool is_return)
{
	const struct mapping *mapping = scene_find(scene, mode, address);

	if (!mapping)
		return &locator->unmapped;

	size_t index = table_index(mapping, is_return);
	u64 offset = mapping_offset(mapping, address);
	struct table_slot *slot = NULL;

	if (vector_extend(&locator->by_object, index + 1))
		slot = table_insert(&locator->by_object.items[index], offset);
	if (slot && !slot->pointer) {
		bool is_first = locator->by_object.items[index].count == 1;

		if (is_first)
			catalog_note_loading(mapping->object, 1);
		slot->pointer = create_location(locator, mapping->object, offset, is_return);
		if (is_first)
			catalog_note_loading(mapping->object, -1);
	}
	if (slot && slot->pointer)
		return slot->pointer;
	locator->out_of_memory = true;
	return &locator->unmapped;
}

static void warm_table(struct locator *locator, struct locator_query *query)
{
	const struct mapping *mapping = scene_find(query->scene, query->mode, query->address);

	if (!mapping || table_index(mapping, false) >= locator->by_object.count)
		return;
	query->table = &locator->by_object.items[table_index(mapping, false)];
	query->offset = mapping_offset(mapping, query->address);
	table_prefetch(query->table, query->offset);
}

void locator_warm(struct locator *locator, struct locator_query *queries, size_t count)
{
	struct locator_query *const end = queries + count;

	for (struct locator_query *query = queries; query < end; query++)
		prefetch_line(locator_entry_of(locator, query->address,
					       locator_tag(query->scene, query->mode, false)));
	for (struct locator_query *query = queries; query < end; query++) {
		u64 tag = locator_tag(query->scene, query->mode, false);
		const struct locator_entry *entry = locator_entry_of(locator, query->address, tag);

		if (entry->address == query->address && entry->tag == tag)
			query->location = entry->location;
		else
			warm_table(locator, query);
	}
	for (struct locator_query *query = queries; query < end; query++) {
		u64 tag = locator_tag(query->scene, query->mode, false);

		if (query->table && (query->location = table_get(query->table, query->offset)))
			*locator_entry_of(locator, query->address, tag) =
				(struct locator_entry){ query->address, tag, query->location };
		if (query->location)
			prefetch_line(query->location);
	}
}
