#include "profile/merge.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "profile/tables.h"

typedef VECTOR(u32) numbers;

/* The merging of one more profile. */
struct addition {
	struct profile_merger *merger;
	struct profile *into, *from;
	/* The merged profile's numbers, by those of `from`. */
	numbers events, functions, threads, labels, mappings, locations;
	struct table namesakes; /* how many of its events have had each name so far */
};

static void addition_deinit(struct addition *addition)
{
	vector_deinit(&addition->events);
	vector_deinit(&addition->functions);
	vector_deinit(&addition->threads);
	vector_deinit(&addition->labels);
	vector_deinit(&addition->mappings);
	vector_deinit(&addition->locations);
	table_deinit(&addition->namesakes);
}

/* Takes one suffix off the end, such as ".isra.0" or ".cold", if it is all a compiler's. */
static bool strip_clone_suffix(struct text *name)
{
	const char *end = name->end, *dot;

	while ((dot = memrchr(name->at, '.', end - name->at)) && dot > name->at) {
		struct text word = { dot + 1, end };

		if (text_equals(word, "cold") || text_equals(word, "localalias") ||
		    (end < name->end &&
		     (text_equals(word, "isra") || text_equals(word, "constprop") ||
		      text_equals(word, "part") || text_equals(word, "lto_priv") ||
		      text_equals(word, "llvm")))) {
			name->end = dot;
			return true;
		}
		if (!text_length(word) || strspn(word.at, "0123456789") < text_length(word))
			break;
		end = dot;
	}
	return false;
}

static size_t length_without_clone_suffix(const char *name)
{
	const char *demangled_suffix = strstr(name, " [clone .");
	struct text rest = text_from_string(name);

	if (demangled_suffix)
		return demangled_suffix - name;
	while (strip_clone_suffix(&rest))
		continue;
	return text_length(rest);
}

static struct error *add_function(struct addition *addition, struct profile_function function,
				  u32 *number)
{
	struct profile *into = addition->into;
	bool by_name = addition->merger->across_builds;
	u32 name = interner_add(&into->strings, function.name,
				by_name ? length_without_clone_suffix(function.name) :
					  strlen(function.name));

	TRY_ALLOC(name != INTERNER_NONE && profile_intern(into, &function.object_name) &&
		  profile_intern(into, &function.file));
	function.name = (const char *)into->strings.keys.items[name].data;

	bool joins_inlined = by_name && !addition->merger->inlined_apart;
	const u64 key[] = {
		name,
		joins_inlined && function.kind == FUNCTION_INLINED ? FUNCTION_USER : function.kind,
		by_name ? 0 : (uintptr_t)function.object_name,
		by_name ? 0 : (uintptr_t)function.file,
	};

	FIND_OR_ADD(&addition->merger->function_keys, key, &into->functions, function, number);
	return NULL;
}

static struct error *add_thread(struct addition *addition, struct profile_thread thread,
				u32 *number)
{
	struct profile *into = addition->into;

	TRY_ALLOC(profile_intern(into, &thread.comm) &&
		  profile_intern(into, &thread.settled_comm) &&
		  profile_intern(into, &thread.last_comm) &&
		  profile_intern(into, &thread.process_comm));
	thread.function = addition->functions.items[thread.function];

	const u64 key[] = { into->inputs.count, (u32)thread.pid, (u32)thread.tid,
			    (uintptr_t)thread.comm };

	FIND_OR_ADD(&addition->merger->thread_keys, key, &into->threads, thread, number);
	return NULL;
}

/* An event without samples is left out, and the others stand alone. */
static struct error *add_event(struct addition *addition, struct profile_event event, u32 *number)
{
	struct profile *into = addition->into;
	struct table_slot *namesakes = table_insert(&addition->namesakes, (uintptr_t)event.name);
	CLEANUP(buffer_deinit) struct buffer name = {};

	TRY_ALLOC(namesakes);
	namesakes->number++;
	if (*number != PROFILE_NONE)
		return NULL;
	buffer_string(&name, event.name);
	if (namesakes->number > 1)
		buffer_printf(&name, "#%" PRIu64, namesakes->number);
	event.name = buffer_terminate(&name);
	TRY_ALLOC(!name.failed && profile_intern(into, &event.name));
	event.group_name = NULL;
	event.group_size = 1;
	event.leader = into->events.count;

	const u64 key[] = { (uintptr_t)event.name };

	FIND_OR_ADD(&addition->merger->event_keys, key, &into->events, event, number);
	return NULL;
}

static struct error *add_labels(struct addition *addition, struct profile_labels labels,
				u32 *number)
{
	struct profile *into = addition->into;

	labels.input += into->inputs.count;
	labels.event = addition->events.items[labels.event];
	labels.thread = addition->threads.items[labels.thread];
	*number = into->labels.count;
	TRY(profile_keep_labels(into, &labels));
	TRY_ALLOC(vector_push(&into->labels, labels));
	return NULL;
}

static struct error *add_mapping(struct addition *addition, struct profile_mapping mapping,
				 u32 *number)
{
	struct profile *into = addition->into;

	TRY_ALLOC(profile_intern(into, &mapping.path) && profile_intern(into, &mapping.name));
	if (!addition->merger->keeps_objects)
		mapping.object = NULL;

	const u64 key[] = { (uintptr_t)mapping.path,
			    hash_bytes(mapping.build_id.bytes, BUILD_ID_MAX), mapping.offset,
			    mapping.end - mapping.start };

	FIND_OR_ADD(&addition->merger->mapping_keys, key, &into->mappings, mapping, number);
	into->mappings.items[*number].has_lines |= mapping.has_lines;
	return NULL;
}

static struct error *add_location(struct addition *addition, struct profile_location location,
				  u32 *number)
{
	const struct profile_frame *frames = &addition->from->frames.items[location.first_frame];
	const struct profile_mapping *mapping = location_mapping(addition->from, &location);
	struct profile *into = addition->into;
	size_t known = into->locations.count;
	u64 frames_hash = 0;

	if (mapping) {
		location.mapping = addition->mappings.items[location.mapping];
		location.address += into->mappings.items[location.mapping].start - mapping->start;
	}
	location.first_frame = into->frames.count;
	for (u32 i = 0; i < location.frame_count; i++) {
		struct profile_frame frame = { known, addition->functions.items[frames[i].function],
					       frames[i].line };

		frames_hash = hash_u64(frames_hash + 1) ^ ((u64)frame.function << 32 | frame.line);
		TRY_ALLOC(vector_push(&into->frames, frame));
	}

	const u64 key[] = { location.mapping, location.address, location.reason, frames_hash };

	FIND_OR_ADD(&addition->merger->location_keys, key, &into->locations, location, number);
	if (*number < known)
		into->frames.count = location.first_frame;
	return NULL;
}

#define ADD_ROWS(addition, table, add_row)                                                   \
	do {                                                                                 \
		TRY_ALLOC(vector_extend(&(addition)->table, (addition)->from->table.count)); \
		for (size_t row = 0; row < (addition)->from->table.count; row++)             \
			TRY(add_row(addition, (addition)->from->table.items[row],            \
				    &(addition)->table.items[row]));                         \
	} while (0)

static struct error *add_small_tables(struct addition *addition)
{
	TRY_ALLOC(vector_extend(&addition->events, addition->from->events.count));
	vector_for_each(labels, &addition->from->labels)
		addition->events.items[labels->event] = PROFILE_NONE;
	ADD_ROWS(addition, events, add_event);
	ADD_ROWS(addition, functions, add_function);
	ADD_ROWS(addition, threads, add_thread);
	ADD_ROWS(addition, labels, add_labels);
	ADD_ROWS(addition, mappings, add_mapping);
	ADD_ROWS(addition, locations, add_location);
	vector_for_each(input, &addition->from->inputs) {
		TRY_ALLOC(profile_intern(addition->into, &input->path) &&
			  vector_push(&addition->into->inputs, *input));
	}
	return NULL;
}

#define append_column(into, from, column, at, count) \
	memcpy((into)->column + (at), (from)->column, (count) * sizeof(*(from)->column))

static struct error *append_stacks(struct profile_stacks *into, const struct profile_stacks *from)
{
	size_t at = into->count, count = from->count;
	u64 start = at ? into->starts[at] : 0, location_count = from->starts[count];

	TRY(profile_stacks_resize(into, at + count, start + location_count));
	append_column(into, from, labels, at, count);
	append_column(into, from, leaf, at, count);
	append_column(into, from, locations, start, location_count);
	for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
		append_column(into, from, values[value], at, count);
	for (size_t i = 0; i < count; i++)
		into->starts[at + i] = start + from->starts[i];
	return NULL;
}

static struct error *append_samples(struct profile_samples *into,
				    const struct profile_samples *from, u32 first_stack)
{
	size_t at = into->count;

	if (!from->count)
		return NULL;
	TRY(profile_samples_resize(into, at + from->count));
	append_column(into, from, time, at, from->count);
	append_column(into, from, period, at, from->count);
	for (size_t i = 0; i < from->count; i++)
		into->stack[at + i] = first_stack + from->stack[i];
	return NULL;
}

struct error *profile_merge(struct profile_merger *merger, struct profile *from, unsigned int jobs)
{
	struct profile *into = &merger->profile;
	CLEANUP(addition_deinit)
	struct addition addition = { .merger = merger, .into = into, .from = from };

	TRY(add_small_tables(&addition));
	if (!from->stacks.count)
		return NULL;
	TRY(profile_stacks_renumber(&from->stacks, addition.labels.items, addition.locations.items,
				    jobs));
	if (into->stacks.starts) {
		TRY(append_samples(&into->samples, &from->samples, into->stacks.count));
		return append_stacks(&into->stacks, &from->stacks);
	}
	into->stacks = from->stacks;
	into->samples = from->samples;
	from->stacks = (struct profile_stacks){};
	from->samples = (struct profile_samples){};
	return NULL;
}

static struct error *scale_stacks(struct profile_stacks *stacks, double weight)
{
	size_t kept = 0;
	u64 end = 0;

	for (size_t stack = 0; stack < stacks->count; stack++) {
		for (size_t value = 0; value < PROFILE_VALUE_COUNT; value++)
			stacks->values[value][stack] =
				(u64)((double)stacks->values[value][stack] * weight + 0.5);
		if (stacks->values[PROFILE_SAMPLES][stack])
			profile_stacks_move(stacks, stack, kept++, &end);
	}
	return profile_stacks_resize(stacks, kept, end);
}

/* A merge uses up only the stacks and the samples, so the other tables need no copy. */
struct error *profile_merge_copy(struct profile_merger *merger, const struct profile *from,
				 double weight, unsigned int jobs)
{
	CLEANUP(profile_deinit) struct profile columns = {};
	struct profile source = *from;

	if (from->stacks.count) {
		TRY(append_stacks(&columns.stacks, &from->stacks));
		TRY(weight < 1 ? scale_stacks(&columns.stacks, weight) :
				 append_samples(&columns.samples, &from->samples, 0));
	}
	source.stacks = columns.stacks;
	source.samples = columns.samples;

	struct error *error = profile_merge(merger, &source, jobs);

	columns.stacks = source.stacks;
	columns.samples = source.samples;
	return error;
}

void profile_merger_deinit(struct profile_merger *merger)
{
	profile_deinit(&merger->profile);
	interner_deinit(&merger->event_keys);
	interner_deinit(&merger->thread_keys);
	interner_deinit(&merger->mapping_keys);
	interner_deinit(&merger->function_keys);
	interner_deinit(&merger->location_keys);
}
