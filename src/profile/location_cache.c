#include "profile/location_cache.h"

#include "pipeline/inline_frames.h"

#define SEQUENCE_STEP 256

/* A location's memo, which any worker may have written if the location has source. */
union location_notes {
	union memo memo;
	struct {
		u32 number_plus_one;
		enum cpu_mode mode : 3;
		u32 steps : 29; /* of the sequence, by which it had been described */
	};
};

static bool differs_by_address(const struct profile_options *options,
			       const struct location *location)
{
	return !location->object || (!location->symbol.name && options->unnamed_by_address);
}

static bool is_excluded(const struct location_cache *cache, const struct item *item,
			const struct frame *frame)
{
	const struct filter *filter = cache->options->location_filter;
	struct sample there = { .ip = frame->address, .mode = frame->mode };

	return filter && !filter_accepts(filter, cache->resolver, item, &there);
}

static struct error *list_source(struct location_cache *cache, const struct location *location)
{
	struct inline_frames frames = inline_frames_of(location, location->symbol.name);

	for (cache->source.count = 0; inline_frames_next(&frames);) {
		struct source_frame source = { .function = inline_frames_name(&frames) };

		/* Such a name ends with the resolver, which the builder outlives. */
		if (location->is_merged && !frames.inlined)
			TRY_ALLOC(source.function =
					  builder_keep_text(cache->builder, source.function));
		if (!cache->options->by_function) {
			source.file = frames.source.file;
			source.line = frames.source.line;
		}
		TRY_ALLOC(vector_push(&cache->source, source));
	}
	return NULL;
}

static inline struct error *note_described(struct location_cache *cache, u32 number, u64 sequence)
{
	TRY_ALLOC(vector_extend(&cache->described_at, (size_t)number + 1));
	cache->described_at.items[number] = sequence;
	cache->last_described_at = MAX(cache->last_described_at, sequence);
	return NULL;
}

/* It errs only for the first item, where that costs nothing. */
static inline bool has_described(const struct location_cache *cache, u32 number)
{
	return number < cache->described_at.count && cache->described_at.items[number];
}

static struct error *describe(struct location_cache *cache, const struct item *item,
			      const struct frame *frame, u32 *number)
{
	const struct location *location = frame->location;
	const struct symbol_match *symbol = &location->symbol;
	const struct mapping *mapping = scene_find(item->scene, frame->mode, frame->address);
	u64 rewind = symbol->name && cache->options->by_function ? symbol->offset : 0;

	TRY(list_source(cache, location));

	struct location_description description = {
		.location = {
			.frame_count = cache->source.count,
			.mode = frame->mode,
			.reason = symbol->reason,
			.excluded = is_excluded(cache, item, frame),
			.is_merged = location->is_merged,
			.is_return = location->is_return && !cache->options->by_function,
			.address = frame->address - rewind,
			.offset = location->offset - rewind,
			.symbol_offset = symbol->name ? symbol->offset - rewind : 0,
			.symbol_size = symbol->name ? symbol->size : 0,
		},
		.object = location->object,
		.mapping = mapping ? *mapping : (struct mapping){},
		.differs_by_address = differs_by_address(cache->options, location),
		.source = cache->source.items,
		.sequence = item->sequence,
	};

	TRY(builder_add_location(cache->builder, &description, &cache->scratch, number));
	return note_described(cache, *number, item->sequence);
}

/* Describes the frame only if its key is new. */
static struct error *find_by_key(struct location_cache *cache, const struct item *item,
				 const struct frame *frame, struct bytes key, u32 *number)
{
	u32 index = interner_add(&cache->keys, key.data, key.size);

	TRY_ALLOC(index != INTERNER_NONE);
	if (index == cache->numbers.count) {
		TRY(describe(cache, item, frame, number));
		TRY_ALLOC(vector_push(&cache->numbers, *number));
	}
	*number = cache->numbers.items[index];
	return NULL;
}

static struct error *find_by_address(struct location_cache *cache, const struct item *item,
				     const struct frame *frame, u32 *number)
{
	const u64 key[] = { frame->address, (u64)frame->mode << 32 | frame->location->index };

	return find_by_key(cache, item, frame, (struct bytes){ (const u8 *)key, sizeof(key) },
			   number);
}

/* A function's many addresses would all be described alike, but for what was inlined there. */
static struct error *find_by_location(struct location_cache *cache, const struct item *item,
				      const struct frame *frame, u32 *number)
{
	const struct location *location = frame->location;
	const u64 key[] = { (uintptr_t)location->object, location->offset - location->symbol.offset,
			    (uintptr_t)location->symbol.name, frame->mode };

	if (!cache->options->by_function || cache->options->location_filter ||
	    !location->symbol.name || location->source_count)
		return describe(cache, item, frame, number);
	return find_by_key(cache, item, frame, (struct bytes){ (const u8 *)key, sizeof(key) },
			   number);
}

struct error *location_cache_fill(struct location_cache *cache, const struct item *item,
				  const struct frame *frame, u32 *number)
{
	struct location *location = frame->location;
	union location_notes notes = { location_memo(location) };

	if (likely(notes.number_plus_one && notes.mode == frame->mode)) {
		*number = notes.number_plus_one - 1;
		if (location_may_be_shared(location) && !has_described(cache, *number))
			TRY(note_described(cache, *number, (u64)notes.steps * SEQUENCE_STEP));
	} else if (notes.number_plus_one || differs_by_address(cache->options, location)) {
		TRY(find_by_address(cache, item, frame, number));
	} else {
		u64 steps = (item->sequence + SEQUENCE_STEP - 1) / SEQUENCE_STEP;

		TRY(find_by_location(cache, item, frame, number));
		notes = (union location_notes){ .number_plus_one = *number + 1,
						frame->mode,
						steps };
		if (notes.steps == steps)
			location_set_memo(location, notes.memo);
	}
	resolver_keep_memo(cache->resolver, frame, (union memo){ .number = *number + UINT64_C(1) });
	return NULL;
}

/* A location has the address of its earliest sample, in whatever order they come here. */
struct error *location_cache_backdate(struct location_cache *cache, const struct item *item,
				      const struct frame *frames, size_t count, u32 *numbers)
{
	for (size_t i = 0; i < count; i++) {
		if (item->sequence < cache->described_at.items[numbers[i]])
			TRY(describe(cache, item, &frames[i], &numbers[i]));
	}
	return NULL;
}

struct error *location_cache_find_state(struct location_cache *cache, const struct item *item,
					const char *name, u32 *number)
{
	struct location_description description = {
		.location = { .frame_count = 1, .mode = CPU_MODE_USER, .is_state = true },
		.source = &(struct source_frame){ .function = name },
		.sequence = item->sequence,
	};

	return builder_add_location(cache->builder, &description, &cache->scratch, number);
}

void location_cache_deinit(struct location_cache *cache)
{
	interner_deinit(&cache->keys);
	vector_deinit(&cache->numbers);
	vector_deinit(&cache->described_at);
	vector_deinit(&cache->source);
	buffer_deinit(&cache->scratch);
}
