#include "pipeline/locator.h"

#include "pipeline/calls.h"
#include "pipeline/location_exchange.h"

void locator_init(struct locator *locator, struct catalog *catalog)
{
	locator->catalog = catalog;
	locator->wants_source = catalog->options.inline_frames || catalog->options.source_lines;
	locator->unmapped.symbol.reason = UNKNOWN_UNMAPPED;
	locator->next_index = locator->index_step = 1;
}

void locator_deinit(struct locator *locator)
{
	vector_for_each(table, &locator->by_object)
		table_deinit(table);
	vector_deinit(&locator->by_object);
	table_deinit(&locator->settled);
	table_deinit(&locator->nameless);
	name_ranges_deinit(&locator->ranges);
	vector_deinit(&locator->has_source);
	vector_deinit(&locator->scratch);
	arena_deinit(&locator->arena);
}

static u32 take_index(struct locator *locator)
{
	locator->next_index += locator->index_step;
	return locator->next_index - locator->index_step;
}

static bool add_source(struct locator *locator, struct object *object, u64 offset,
		       struct location *location)
{
	source_frames *frames = &locator->scratch;

	frames->count = 0;
	object_find_source(object, offset, frames);
	if (!frames->count)
		return true;
	location->source_count =
		locator->catalog->options.inline_frames ? MIN(frames->count, UINT16_MAX) : 1;
	location->source = arena_copy(&locator->arena, frames->items,
				      location->source_count * sizeof(*frames->items));
	return location->source;
}

/* False when memory runs out. */
static bool apply_naming_options(struct locator *locator, struct location *location)
{
	const struct symbol_options *options = &locator->catalog->options;
	const struct object_identity *identity = &location->object->identity;
	CLEANUP(buffer_deinit) struct buffer name = {};

	location->is_hidden = options->hides_frame &&
			      options->hides_frame(identity->path ?: "", location->symbol.name);
	if (!options->renames_generated || identity->kind != OBJECT_JIT || !location->symbol.name)
		return true;
	location->is_merged = true;
	options->renames_generated(location->symbol.name, &name);
	location->symbol.name = arena_string(&locator->arena, buffer_terminate(&name));
	return location->symbol.name && !name.failed;
}

static struct location *create_location(struct locator *locator, struct location_key key,
					u64 address)
{
	struct location *location = arena_alloc(&locator->arena, sizeof(*location));
	struct object *object = key.object;
	u64 offset = key.offset;
	bool is_return = key.is_return;

	if (!location)
		return NULL;
	object_find_symbol(object, offset, &location->symbol);
	/* Only its symbols tell where a kernel ends. */
	if (location->symbol.reason == UNKNOWN_UNMAPPED)
		return &locator->unmapped;
	if (is_return)
		location->is_in_doubt = calls_match_return(object, offset, &location->symbol);
	location->is_in_doubt |= location->symbol.is_ambiguous;
	location->object = location->symbol.owner ? location->symbol.owner : object;
	location->offset = offset;
	location->first_address = address;
	location->is_return = is_return;
	location->index = take_index(locator);
	if (!apply_naming_options(locator, location))
		return NULL;

	/* The first byte of a function follows no call of that function's. */
	bool after_call = is_return && (location->symbol.offset || !location->symbol.name);

	if (locator->wants_source && !add_source(locator, object, offset - after_call, location))
		return NULL;
	return location;
}

static struct location *borrow_or_create(struct locator *locator, struct location_key key,
					 u64 address)
{
	const struct object *object = key.object;
	struct location *location = NULL;

	if (object->index < locator->has_source.count && locator->has_source.items[object->index])
		location = location_exchange_find(locator->exchange, key);
	if (location)
		return location;
	location = create_location(locator, key, address);
	if (locator->exchange && location && location_may_be_shared(location) &&
	    vector_extend(&locator->has_source, (size_t)object->index + 1)) {
		locator->has_source.items[object->index] = true;
		location_exchange_offer(locator->exchange, key, location);
	}
	return location;
}

/* The same place, with another match and as yet without source. */
static struct location *copy_location(struct locator *locator, const struct location *location,
				      const struct symbol_match *match)
{
	struct location *copy = arena_alloc(&locator->arena, sizeof(*copy));

	if (copy)
		*copy = (struct location){ .index = take_index(locator),
					   .is_hidden = location->is_hidden,
					   .is_merged = location->is_merged,
					   .is_return = location->is_return,
					   .symbol = *match,
					   .object = location->object,
					   .offset = location->offset };
	return copy;
}

/* NULL when memory runs out, as in the next one. */
static struct location *settle_folded(struct locator *locator, struct location *location,
				      const struct location *caller)
{
	struct symbol_match match;

	if (!calls_name_callee(location, caller, &match))
		return location;

	struct location *named = copy_location(locator, location, &match);

	if (!named)
		return NULL;
	named->is_renamed = strcmp(match.name, location->symbol.name) != 0;
	if (!named->is_renamed) {
		named->source = location->source;
		named->source_count = location->source_count;
	}
	return named;
}

static struct location *settle_return(struct locator *locator, const struct frame *frame,
				      const struct frame *callee)
{
	struct symbol_match match;

	if (!calls_return_past_the_end(frame, callee, &match))
		return frame->location;

	struct location *call = copy_location(locator, frame->location, &match);

	if (call && locator->wants_source &&
	    !add_source(locator, call->object, call->offset - 1, call))
		return NULL;
	return call;
}

static void settle(struct locator *locator, struct frame *frame, const struct frame *neighbour)
{
	struct location *location = frame->location;
	struct table_slot *slot = table_insert(
		&locator->settled, (u64)location->index << 32 | neighbour->location->index);

	if (slot && !slot->pointer)
		slot->pointer = location->symbol.is_ambiguous ?
					settle_folded(locator, location, neighbour->location) :
					settle_return(locator, frame, neighbour);
	if (slot && slot->pointer)
		*frame = (struct frame){ frame->address, slot->pointer, frame->mode };
	else
		locator->out_of_memory = true;
}

/* From the root, since a caller may be folded too. */
void locator_settle_doubts(struct locator *locator, struct frame *frames, size_t count)
{
	for (size_t i = count; i--;) {
		const struct location *location = frames[i].location;

		if (likely(!location->is_in_doubt))
			continue;
		if (location->symbol.is_ambiguous && i + 1 < count)
			settle(locator, &frames[i], &frames[i + 1]);
		else if (!location->symbol.is_ambiguous && i)
			settle(locator, &frames[i], &frames[i - 1]);
	}
}

/* What `by_object` holds for the address. Zero when memory runs out. */
static u64 find_in_object(struct locator *locator, const struct mapping *mapping, u64 address,
			  bool is_return)
{
	size_t index = locator_table_index(mapping->object, is_return);
	u64 offset = mapping_offset(mapping, address);
	struct table_slot *slot = NULL;

	if (vector_extend(&locator->by_object, index + 1))
		slot = table_insert(&locator->by_object.items[index], offset);
	if (slot && !slot->number) {
		bool is_first = locator->by_object.items[index].count == 1;

		if (is_first)
			catalog_note_loading(mapping->object, 1);

		struct location *location = borrow_or_create(
			locator, (struct location_key){ mapping->object, offset, is_return },
			address);

		if (is_first)
			catalog_note_loading(mapping->object, -1);
		slot->number = (uintptr_t)location |
			       (location && location->is_in_doubt ? LOCATION_IN_DOUBT : 0);
	}
	return slot ? slot->number : 0;
}

void locator_find_slowly(struct locator *locator, const struct scene *scene, u64 address, u64 tag,
			 struct frame *frame)
{
	struct frame *recent = locator_set_of(locator, address, tag);

	if (frame_is_at(&recent[1], address, tag)) {
		*frame = recent[1];
		recent[1] = recent[0];
		recent[0] = *frame;
		return;
	}

	const struct mapping *mapping = scene_find(scene, tag_mode(tag), address);
	u64 found = mapping ? find_in_object(locator, mapping, address, tag_is_return(tag)) : 0;
	struct location *location = found ? location_in(found) : &locator->unmapped;

	locator->out_of_memory |= mapping && !found;
	locator_fill_frame(locator, frame, address, tag, location);
	if (unlikely(found & LOCATION_IN_DOUBT))
		locator->met_doubt = true;
	else
		locator_remember(locator, address, tag, location);
}

/* All ranges of an object that lack a name for one reason have one location, which stays cached. */
static struct location *locate_range(struct locator *locator, const struct mapping *mapping,
				     u64 address)
{
	struct location *location = location_in(find_in_object(locator, mapping, address, false));

	if (!location || location->symbol.name || location->object != mapping->object)
		return location;

	struct table_slot *slot = table_insert(
		&locator->nameless, (u64)mapping->object->index << 32 | location->symbol.reason);

	if (slot && !slot->pointer)
		slot->pointer = location;
	return slot ? slot->pointer : NULL;
}

/* NULL when memory runs out. */
static struct name_range *add_range(struct locator *locator, const struct mapping *mapping,
				    u64 address)
{
	u64 offset = mapping_offset(mapping, address);
	struct location *location = locate_range(locator, mapping, address);
	struct name_range *range = arena_reserve(&locator->arena, sizeof(*range));
	struct margins margins = { UINT64_MAX, UINT64_MAX };

	if (!location || !range)
		return NULL;

	enum range_kind kind =
		object_find_range(mapping->object, offset, locator->wants_source, &margins);

	*range = (struct name_range){ .object = mapping->object->index,
				      .is_ordinary = location_is_ordinary(location),
				      .location = kind == RANGE_UNIFORM ? location : NULL };
	if (kind == RANGE_NONE)
		return name_ranges_exclude(&locator->ranges, range->object) ? range : NULL;
	return name_ranges_add(&locator->ranges, range, offset, margins) ? range : NULL;
}

struct leaf locator_find_leaf_slowly(struct locator *locator, const struct scene *scene,
				     u64 address, u64 tag)
{
	const struct mapping *mapping = scene_find(scene, tag_mode(tag), address);

	if (!mapping || name_ranges_excludes(&locator->ranges, mapping->object->index))
		return (struct leaf){};

	u64 offset = mapping_offset(mapping, address);
	struct name_range *range =
		name_ranges_floor(&locator->ranges, mapping->object->index, offset);

	if (!name_range_holds(range, mapping->object->index, offset))
		range = add_range(locator, mapping, address);
	locator->out_of_memory |= !range;
	return (struct leaf){ range, offset };
}
