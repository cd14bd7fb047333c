#include "profile/builder.h"

struct error *builder_create(bool keeps_samples, bool live, struct profile_builder **builder)
{
	TRY_ALLOC(*builder = aligned_alloc(CACHE_LINE, sizeof(**builder)));
	**builder = (struct profile_builder){ .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
	counts_init(&(*builder)->counts, keeps_samples, live);
	return NULL;
}

void builder_destroy(struct profile_builder *builder)
{
	if (!builder)
		return;
	counts_deinit(&builder->counts);
	interner_deinit(&builder->location_keys);
	interner_deinit(&builder->labels);
	interner_deinit(&builder->texts);
	vector_deinit(&builder->locations);
	table_deinit(&builder->comms_by_tid);
	arena_deinit(&builder->arena);
	free(builder);
}

static void append_text(struct buffer *key, const char *text)
{
	buffer_char(key, text != NULL);
	if (text)
		buffer_append(key, text, strlen(text) + 1);
}

static void write_key(const struct location_description *description, struct buffer *key)
{
	const struct profile_location *location = &description->location;
	const u64 numbers[] = { (uintptr_t)description->object, location->offset,
				description->differs_by_address ? location->address : 0 };

	key->size = 0;
	buffer_append(key, numbers, sizeof(numbers));
	buffer_char(key, (char)location->mode);
	buffer_char(key, (char)location->reason);
	buffer_char(key, location->excluded);
	buffer_char(key, location->is_return);
	for (u32 i = 0; i < location->frame_count; i++) {
		const struct source_frame *source = &description->source[i];

		append_text(key, source->function);
		append_text(key, source->file);
		buffer_append(key, &source->line, sizeof(source->line));
	}
}

static struct error *add_location(struct profile_builder *builder,
				  struct location_description description, struct bytes key,
				  u32 *number)
{
	TRY_ALLOC(vector_reserve(&builder->locations, builder->locations.count + 1));
	*number = interner_find(&builder->location_keys, key.data, key.size);
	if (*number != INTERNER_NONE) {
		struct location_description *known = &builder->locations.items[*number];

		if (description.sequence < known->sequence) {
			known->sequence = description.sequence;
			known->location.address = description.location.address;
			known->mapping = description.mapping;
		}
		return NULL;
	}
	description.source =
		arena_copy(&builder->arena, description.source,
			   description.location.frame_count * sizeof(*description.source));
	TRY_ALLOC(description.source);
	*number = interner_add(&builder->location_keys, key.data, key.size);
	TRY_ALLOC(*number != INTERNER_NONE);
	builder->locations.items[builder->locations.count++] = description;
	return NULL;
}

struct error *builder_add_location(struct profile_builder *builder,
				   const struct location_description *description,
				   struct buffer *scratch, u32 *number)
{
	write_key(description, scratch);
	TRY(buffer_check(scratch));
	pthread_mutex_lock(&builder->lock);

	struct error *error = add_location(builder, *description, buffer_bytes(scratch), number);

	pthread_mutex_unlock(&builder->lock);
	return error;
}

struct error *builder_add_labels(struct profile_builder *builder,
				 const struct labels_description *description, u32 *number)
{
	pthread_mutex_lock(&builder->lock);
	*number = interner_add(&builder->labels, description, sizeof(*description));
	pthread_mutex_unlock(&builder->lock);
	TRY_ALLOC(*number != INTERNER_NONE);
	return NULL;
}

static struct error *note_comm(struct profile_builder *builder, s32 tid, struct timed_comm comm)
{
	struct table_slot *slot = table_insert(&builder->comms_by_tid, (u32)tid);

	TRY_ALLOC(slot);
	if (!slot->pointer)
		TRY_ALLOC(slot->pointer =
				  arena_copy(&builder->arena, &(struct thread_comms){ comm, comm },
					     sizeof(struct thread_comms)));

	struct thread_comms *known = slot->pointer;

	if (comm.sequence < known->first.sequence)
		known->first = comm;
	if (comm.sequence > known->last.sequence)
		known->last = comm;
	return NULL;
}

struct error *builder_note_comm(struct profile_builder *builder, s32 tid, struct timed_comm comm)
{
	pthread_mutex_lock(&builder->lock);

	struct error *error = note_comm(builder, tid, comm);

	pthread_mutex_unlock(&builder->lock);
	return error;
}

const void *builder_keep(struct profile_builder *builder, const void *data, size_t size)
{
	pthread_mutex_lock(&builder->lock);
	data = interner_keep(&builder->texts, data, size);
	pthread_mutex_unlock(&builder->lock);
	return data;
}

const char *builder_keep_text(struct profile_builder *builder, const char *text)
{
	return builder_keep(builder, text, strlen(text));
}

struct error *builder_decay(struct profile_builder *builder, double factor)
{
	struct error *error =
		counts_pause(&builder->counts, 1) ?: counts_decay(&builder->counts, factor);

	counts_resume(&builder->counts);
	return error;
}
