#include "profile/describe.h"

#include "base/local_id.h"
#include "profile/tables.h"
#include "symbols/file_object.h"

struct describer {
	const struct profile_builder *builder;
	struct profile *profile;
	struct table copies; /* of the borrowed strings, by their addresses */
	struct interner threads, mappings, functions;
	struct buffer text;
};

static void describer_deinit(struct describer *describer)
{
	table_deinit(&describer->copies);
	interner_deinit(&describer->threads);
	interner_deinit(&describer->mappings);
	interner_deinit(&describer->functions);
	buffer_deinit(&describer->text);
}

struct error *profile_keep_string(struct profile *profile, const char **string)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	if (!*string)
		return NULL;
	buffer_printable(&text, *string);
	*string = interner_string(&profile->strings, buffer_terminate(&text));
	TRY_ALLOC(*string && !text.failed);
	return NULL;
}

/* For a string that outlives the describer. */
static struct error *keep(struct describer *describer, const char **string)
{
	if (!*string)
		return NULL;

	struct table_slot *slot = table_insert(&describer->copies, (uintptr_t)*string);

	TRY_ALLOC(slot);
	if (!slot->pointer) {
		TRY(profile_keep_string(describer->profile, string));
		slot->pointer = (void *)*string;
	}
	*string = slot->pointer;
	return NULL;
}

/* Keeps what describer->text holds, and empties it. */
static struct error *keep_text(struct describer *describer, const char **kept)
{
	*kept = buffer_terminate(&describer->text);
	TRY(buffer_check(&describer->text));
	describer->text.size = 0;
	return profile_keep_string(describer->profile, kept);
}

static struct error *add_function(struct describer *describer, struct profile_function function,
				  u32 *number)
{
	const u64 key[] = { (uintptr_t)function.name, function.kind,
			    (uintptr_t)function.object_name, (uintptr_t)function.file };

	FIND_OR_ADD(&describer->functions, key, &describer->profile->functions, function, number);
	return NULL;
}

static struct error *name_thread(struct describer *describer, bool comm_recorded,
				 struct profile_thread *thread)
{
	const struct table *comms = &describer->builder->comms_by_tid;
	const struct thread_comms *own = table_get(comms, (u32)thread->tid);
	const struct thread_comms *process = table_get(comms, (u32)thread->pid);

	thread->settled_comm = own && !comm_recorded ? own->first.comm : thread->comm;
	thread->last_comm = own ? own->last.comm : thread->comm;
	if (process)
		thread->process_comm = process->last.comm;
	else if (thread->pid == thread->tid)
		thread->process_comm = thread->comm;
	TRY(keep(describer, &thread->comm));
	TRY(keep(describer, &thread->settled_comm));
	TRY(keep(describer, &thread->last_comm));
	TRY(keep(describer, &thread->process_comm));
	return add_function(
		describer,
		(struct profile_function){ .name = thread->comm, .kind = FUNCTION_THREAD },
		&thread->function);
}

static struct error *add_labels(struct describer *describer,
				const struct labels_description *description)
{
	struct profile *profile = describer->profile;
	struct profile_labels labels = description->labels;
	struct profile_thread thread = { description->pid, description->tid, description->comm };
	const u64 key[] = { (u32)thread.pid, (u32)thread.tid, (uintptr_t)thread.comm,
			    description->comm_recorded };
	size_t known = profile->threads.count;

	FIND_OR_ADD(&describer->threads, key, &profile->threads, thread, &labels.thread);
	if (labels.thread == known)
		TRY(name_thread(describer, description->comm_recorded,
				vector_last(&profile->threads)));
	TRY(profile_keep_labels(profile, &labels));
	TRY_ALLOC(vector_push(&profile->labels, labels));
	return NULL;
}

static struct error *name_mapping(struct describer *describer, struct profile_mapping *mapping)
{
	const struct object_identity *identity = &mapping->object->identity;

	mapping->kind = identity->kind;
	if (local_id_kind(&identity->build_id) == LOCAL_ID_NONE)
		mapping->build_id = identity->build_id;
	mapping->path = object_display_name(mapping->object);
	TRY(keep(describer, &mapping->path));
	object_short_name(mapping->object, &describer->text);
	return keep_text(describer, &mapping->name);
}

static struct error *add_mapping(struct describer *describer,
				 const struct location_description *description, u32 *number)
{
	struct profile *profile = describer->profile;
	struct profile_mapping mapping = { .start = description->mapping.start,
					   .end = description->mapping.end,
					   .offset = description->mapping.offset,
					   .object = description->object };
	const u64 key[] = { (uintptr_t)mapping.object, mapping.start, mapping.end, mapping.offset };
	size_t known = profile->mappings.count;

	FIND_OR_ADD(&describer->mappings, key, &profile->mappings, mapping, number);
	profile->mappings.items[*number].has_lines |= description->source->line != 0;
	return *number == known ? name_mapping(describer, vector_last(&profile->mappings)) : NULL;
}

static enum function_kind kind_of(const struct location_description *description, u32 index)
{
	enum cpu_mode mode = description->location.mode;

	if (index + 1 < description->location.frame_count)
		return FUNCTION_INLINED;
	if (!description->source[index].function)
		return FUNCTION_UNKNOWN;
	if (mode != CPU_MODE_USER && mode != CPU_MODE_GUEST_USER)
		return FUNCTION_KERNEL;
	return description->object && description->object->identity.kind == OBJECT_JIT ?
		       FUNCTION_JIT :
		       FUNCTION_USER;
}

/* To the location that is added next. */
static struct error *add_frame(struct describer *describer,
			       const struct location_description *description, u32 index,
			       const char *object_name)
{
	const struct source_frame *source = &description->source[index];
	struct profile *profile = describer->profile;
	struct profile_frame frame = { .location = profile->locations.count, .line = source->line };
	struct profile_function function = { source->function, object_name, source->file,
					     kind_of(description, index) };

	TRY(keep(describer, &function.name));
	TRY(keep(describer, &function.file));
	if (!function.name) {
		const char *object = object_name ?: "unknown";

		buffer_printf(&describer->text, object[0] == '[' ? "%s" : "[%s]", object);
		TRY(keep_text(describer, &function.name));
	}
	TRY(add_function(describer, function, &frame.function));
	TRY_ALLOC(vector_push(&profile->frames, frame));
	return NULL;
}

static struct error *add_location(struct describer *describer,
				  const struct location_description *description)
{
	struct profile *profile = describer->profile;
	struct profile_location location = description->location;
	const char *object_name = NULL;

	location.first_frame = profile->frames.count;
	location.mapping = PROFILE_NONE;
	if (description->object) {
		TRY(add_mapping(describer, description, &location.mapping));
		object_name = profile->mappings.items[location.mapping].name;
	}
	if (!description->object ||
	    !file_object_address(description->object, location.offset, &location.object_address))
		location.object_address = location.offset;
	for (u32 i = 0; i < location.frame_count; i++)
		TRY(add_frame(describer, description, i, object_name));
	TRY_ALLOC(vector_push(&profile->locations, location));
	return NULL;
}

struct error *describe_rows(const struct profile_builder *builder, const u32 *labels,
			    size_t labels_count, const u32 *locations, size_t location_count,
			    struct profile *profile)
{
	CLEANUP(describer_deinit)
	struct describer describer = { .builder = builder, .profile = profile };

	for (size_t i = 0; i < labels_count; i++)
		TRY(add_labels(&describer,
			       (const void *)builder->labels.keys.items[labels[i]].data));
	TRY_ALLOC(vector_reserve(&profile->locations, location_count));
	for (size_t i = 0; i < location_count; i++)
		TRY(add_location(&describer, &builder->locations.items[locations[i]]));
	return NULL;
}
