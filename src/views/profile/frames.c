#include "views/profile/frames.h"

static void append_number(struct buffer *key, u64 number)
{
	buffer_append(key, &number, sizeof(number));
}

static void append_text(struct buffer *key, const char *text)
{
	buffer_char(key, text != NULL);
	if (text)
		buffer_append(key, text, strlen(text) + 1);
}

static bool differs_by_address(const struct profile_options *options,
			       const struct location *location)
{
	return !location->object || (!location->symbol.name && options->unnamed_by_address);
}

static struct source_frame source_at(const struct profile_options *options,
				     const struct location *location, u32 index, u32 count)
{
	struct source_frame source = {};

	if (index < location->source_count)
		source = location->source[index];
	if (index == count - 1)
		source.function = location->symbol.name;
	else if (!source.function)
		source.function = "??";
	if (options->by_function)
		source = (struct source_frame){ .function = source.function };
	return source;
}

static bool is_excluded(const struct frame_cache *cache, const struct item *item,
			const struct frame *frame)
{
	const struct filter *filter = cache->set->options->frame_filter;
	struct sample there = { .ip = frame->address, .mode = frame->mode };

	return filter && !filter_accepts(filter, cache->resolver, item, &there);
}

/* All but the strings, which need the lock. */
static struct profile_frame describe(const struct frame_cache *cache, const struct item *item,
				     const struct frame *frame)
{
	const struct location *location = frame->location;
	const struct symbol_match *symbol = &location->symbol;
	const struct mapping *mapping = scene_find(item->scene, frame->mode, frame->address);
	u64 rewind = symbol->name && cache->set->options->by_function ? symbol->offset : 0;

	return (struct profile_frame){
		.object = location->object,
		.offset = location->offset - rewind,
		.mode = frame->mode,
		.excluded = is_excluded(cache, item, frame),
		.reason = symbol->reason,
		.symbol_offset = symbol->name ? symbol->offset - rewind : 0,
		.symbol_size = symbol->name ? symbol->size : 0,
		.source_count = symbol->name ? MAX(location->source_count, 1U) : 1,
		.address = frame->address - rewind,
		.mapping = mapping ? *mapping : (struct mapping){},
	};
}

static void write_key(const struct profile_options *options, const struct profile_frame *frame,
		      const struct location *location, struct buffer *key)
{
	key->size = 0;
	append_number(key, (uintptr_t)frame->object);
	append_number(key, frame->offset);
	append_number(key, differs_by_address(options, location) ? frame->address : 0);
	buffer_char(key, (char)frame->mode);
	buffer_char(key, (char)frame->reason);
	buffer_char(key, frame->excluded);
	for (u32 i = 0; i < frame->source_count; i++) {
		struct source_frame source = source_at(options, location, i, frame->source_count);

		append_text(key, source.function);
		append_text(key, source.file);
		append_number(key, source.line);
	}
}

static bool keep_string(struct profile *profile, const char **text)
{
	return !*text || (*text = interner_string(&profile->strings, *text));
}

static bool keep_names(struct frame_set *set, const struct location *location,
		       struct profile_frame *frame)
{
	u32 count = frame->source_count;
	struct source_frame *source = arena_array(&set->profile->arena, count, sizeof(*source));

	if (!source)
		return false;
	for (u32 i = 0; i < count; i++) {
		source[i] = source_at(set->options, location, i, count);
		if (!keep_string(set->profile, &source[i].function) ||
		    !keep_string(set->profile, &source[i].file))
			return false;
	}
	frame->source = source;
	frame->name = source[count - 1].function;
	return true;
}

static u32 add_locked(struct frame_set *set, struct bytes key, const struct location *location,
		      struct sighted_frame sighted)
{
	u32 number = interner_find(&set->keys, key.data, key.size);

	if (number != INTERNER_NONE) {
		struct sighted_frame *known = &set->frames.items[number];

		if (sighted.first_sequence < known->first_sequence) {
			known->first_sequence = sighted.first_sequence;
			known->frame.address = sighted.frame.address;
			known->frame.mapping = sighted.frame.mapping;
		}
		return number;
	}
	if (!keep_names(set, location, &sighted.frame) ||
	    !vector_reserve(&set->frames, set->frames.count + 1))
		return INTERNER_NONE;
	number = interner_add(&set->keys, key.data, key.size);
	if (number != INTERNER_NONE)
		set->frames.items[set->frames.count++] = sighted;
	return number;
}

static u32 ask_set(struct frame_cache *cache, const struct item *item, const struct frame *frame)
{
	struct frame_set *set = cache->set;
	struct sighted_frame sighted = { describe(cache, item, frame), item->sequence };

	write_key(set->options, &sighted.frame, frame->location, &cache->scratch);
	if (cache->scratch.failed)
		return INTERNER_NONE;
	pthread_mutex_lock(&set->lock);

	u32 number = add_locked(set, buffer_bytes(&cache->scratch), frame->location, sighted);

	pthread_mutex_unlock(&set->lock);
	return number;
}

u32 frame_cache_find(struct frame_cache *cache, const struct item *item, const struct frame *frame)
{
	struct location *location = frame->location;

	if (!location->memo.number && !differs_by_address(cache->set->options, location)) {
		u32 number = ask_set(cache, item, frame);

		if (number != INTERNER_NONE)
			location->memo.number = (u64)frame->mode << 32 | (number + 1);
		return number;
	}

	u64 key[] = { frame->address, (u64)frame->mode << 32 | location->index };
	u32 slot = interner_add(&cache->keys, key, sizeof(key));

	if (slot == INTERNER_NONE || (slot == cache->numbers.count &&
				      !vector_push(&cache->numbers, ask_set(cache, item, frame))))
		return INTERNER_NONE;
	return cache->numbers.items[slot];
}

const char *frame_set_keep_text(struct frame_set *set, const char *text)
{
	pthread_mutex_lock(&set->lock);
	text = interner_string(&set->profile->strings, text);
	pthread_mutex_unlock(&set->lock);
	return text;
}

void frame_cache_deinit(struct frame_cache *cache)
{
	interner_deinit(&cache->keys);
	vector_deinit(&cache->numbers);
	buffer_deinit(&cache->scratch);
}

void frame_set_deinit(struct frame_set *set)
{
	interner_deinit(&set->keys);
	vector_deinit(&set->frames);
}
