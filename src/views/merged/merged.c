#include "views/merged/merged.h"

#include "base/local_id.h"
#include "symbols/file_object.h"

struct adder {
	struct merged_profile *merged;
	struct profile *profile;
	struct table printable; /* by the pointer to a string of the profile's */
	struct buffer text;
	VECTOR(struct merged_line) lines;
	/* Our numbers, by the recording's and the profile's. */
	VECTOR(u32) events, threads, locations;
};

static void adder_deinit(struct adder *adder)
{
	table_deinit(&adder->printable);
	buffer_deinit(&adder->text);
	vector_deinit(&adder->lines);
	vector_deinit(&adder->events);
	vector_deinit(&adder->threads);
	vector_deinit(&adder->locations);
}

const char *function_kind_name(enum function_kind kind)
{
	static const char *const names[FUNCTION_KIND_COUNT] = { "user",	   "kernel",  "jit",
								"inlined", "unknown", "thread" };

	return names[kind];
}

static struct error *keep_text(struct adder *adder, const char **kept)
{
	*kept = interner_string(&adder->merged->strings, buffer_terminate(&adder->text));
	adder->text.size = 0;
	TRY_ALLOC(*kept && !adder->text.failed);
	return NULL;
}

/* Replaces a string that outlives the adder by our printable copy. */
static struct error *keep(struct adder *adder, const char **string)
{
	if (!*string)
		return NULL;

	struct table_slot *slot = table_insert(&adder->printable, (uintptr_t)*string);

	TRY_ALLOC(slot);
	if (!slot->pointer) {
		buffer_printable_utf8(&adder->text, *string);
		TRY(keep_text(adder, string));
		slot->pointer = (void *)*string;
	}
	*string = slot->pointer;
	return NULL;
}

/* Gives the number of `key`, an array, and appends the item to `vector` if that is new. */
#define FIND_OR_ADD(keys, key, vector, item, number)                                 \
	do {                                                                         \
		*(number) = interner_add(keys, key, sizeof(key));                    \
		TRY_ALLOC(*(number) != INTERNER_NONE);                               \
		TRY_ALLOC(*(number) < (vector)->count || vector_push(vector, item)); \
	} while (0)

static size_t length_without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = { ".isra.",     ".constprop.", ".part.",	   ".cold",
						".lto_priv.", ".llvm.",	     ".localalias" };
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a thread always has a name */
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (found && found > name && !strpbrk(found, " /()"))
			length = MIN(length, (size_t)(found - name));
	}
	return length;
}

static struct error *add_function(struct adder *adder, struct merged_function function, u32 *number)
{
	struct merged_profile *merged = adder->merged;
	u64 key[] = { 0, function.kind, (uintptr_t)function.object_name, (uintptr_t)function.file };

	if (merged->across_builds) {
		buffer_append(&adder->text, function.name,
			      length_without_clone_suffix(function.name));
		TRY(keep_text(adder, &function.name));
		key[1] = function.kind == FUNCTION_INLINED ? FUNCTION_USER : function.kind;
		key[2] = key[3] = 0;
	}
	key[0] = (uintptr_t)function.name;
	FIND_OR_ADD(&merged->function_keys, key, &merged->functions, function, number);
	return NULL;
}

static enum function_kind kind_of(const struct profile_frame *frame)
{
	if (!frame->name)
		return FUNCTION_UNKNOWN;
	if (frame->mode != CPU_MODE_USER && frame->mode != CPU_MODE_GUEST_USER)
		return FUNCTION_KERNEL;
	return frame->object->identity.kind == OBJECT_JIT ? FUNCTION_JIT : FUNCTION_USER;
}

static struct error *add_line(struct adder *adder, const struct profile_frame *frame, u32 depth)
{
	const struct source_frame *source = &frame->source[depth];
	struct merged_line line = { .line = source->line };
	struct merged_function function = {
		.name = source->function,
		.object_name = frame->object_name,
		.file = source->file,
		.kind = depth + 1 < frame->source_count ? FUNCTION_INLINED : kind_of(frame),
	};

	TRY(keep(adder, &function.name));
	TRY(keep(adder, &function.object_name));
	TRY(keep(adder, &function.file));
	if (!function.name) {
		const char *object = function.object_name ? function.object_name : "unknown";

		buffer_printf(&adder->text, object[0] == '[' ? "%s" : "[%s]", object);
		TRY(keep_text(adder, &function.name));
	}
	TRY(add_function(adder, function, &line.function));
	TRY_ALLOC(vector_push(&adder->lines, line));
	return NULL;
}

static struct error *add_mapping(struct adder *adder, const struct profile_frame *frame,
				 u32 *number)
{
	struct merged_profile *merged = adder->merged;
	struct merged_mapping mapping = {
		.path = object_display_name(frame->object),
		.name = frame->object_name,
		.start = frame->mapping.start,
		.end = frame->mapping.end,
		.offset = frame->mapping.offset,
	};

	TRY(keep(adder, &mapping.path));
	TRY(keep(adder, &mapping.name));
	if (local_id_kind(&frame->object->identity.build_id) == LOCAL_ID_NONE)
		mapping.build_id = frame->object->identity.build_id;

	const u64 key[] = { (uintptr_t)mapping.path,
			    hash_bytes(mapping.build_id.bytes, BUILD_ID_MAX), mapping.offset,
			    mapping.end - mapping.start };

	FIND_OR_ADD(&merged->mapping_keys, key, &merged->mappings, mapping, number);
	merged->mappings.items[*number].has_lines |= frame->source[0].line != 0;
	return NULL;
}

static struct error *add_location(struct adder *adder, const struct profile_frame *frame,
				  u32 *number)
{
	struct merged_profile *merged = adder->merged;
	struct merged_location location = {
		.mapping = MERGED_NONE,
		.address = frame->address,
		.object_address = frame->offset,
		.symbol_offset = frame->symbol_offset,
		.symbol_size = frame->symbol_size,
		.reason = frame->reason,
		.line_count = frame->source_count,
	};

	adder->lines.count = 0;
	for (u32 depth = 0; depth < frame->source_count; depth++)
		TRY(add_line(adder, frame, depth));
	if (frame->object) {
		TRY(add_mapping(adder, frame, &location.mapping));
		location.address +=
			merged->mappings.items[location.mapping].start - frame->mapping.start;
		if (!file_object_address(frame->object, frame->offset, &location.object_address))
			location.object_address = frame->offset;
	}

	size_t size = adder->lines.count * sizeof(*location.lines);
	const u64 key[] = { location.mapping, location.address, location.reason,
			    hash_bytes(adder->lines.items, size) };

	TRY_ALLOC(location.lines = arena_copy(&merged->arena, adder->lines.items, size));
	FIND_OR_ADD(&merged->location_keys, key, &merged->locations, location, number);
	return NULL;
}

static struct error *add_thread(struct adder *adder, const struct profile_thread *source,
				u32 *number)
{
	struct merged_profile *merged = adder->merged;
	struct merged_thread thread = { source->pid, source->tid, source->comm,
					source->process_comm ?: source->comm, 0 };

	TRY(keep(adder, &thread.comm));
	TRY(keep(adder, &thread.process_comm));
	TRY(add_function(adder,
			 (struct merged_function){ .name = thread.comm, .kind = FUNCTION_THREAD },
			 &thread.function));

	const u64 key[] = { merged->inputs.count, (u32)thread.pid, (u32)thread.tid,
			    (uintptr_t)thread.comm };

	FIND_OR_ADD(&merged->thread_keys, key, &merged->threads, thread, number);
	return NULL;
}

static struct error *add_event(struct adder *adder, const struct event *source, u32 *number)
{
	struct merged_profile *merged = adder->merged;
	struct merged_event event = {
		.name = source->name,
		.counts_nanoseconds = source->attr.type == EVENT_SOFTWARE &&
				      source->attr.config <= SOFTWARE_TASK_CLOCK,
	};

	TRY(keep(adder, &event.name));

	const u64 key[] = { (uintptr_t)event.name };

	FIND_OR_ADD(&merged->event_keys, key, &merged->events, event, number);
	return NULL;
}

/* In the recording's order, so that the first is the one that was asked for first. */
static struct error *add_events(struct adder *adder, const struct events *events)
{
	TRY_ALLOC(vector_extend(&adder->events, events->list.count));
	vector_for_each(stack, &adder->profile->stacks)
		adder->events.items[stack->event->index] = MERGED_NONE;
	for (size_t i = 0; i < events->list.count; i++) {
		if (adder->events.items[i] == MERGED_NONE)
			TRY(add_event(adder, events->list.items[i], &adder->events.items[i]));
	}
	return NULL;
}

static struct error *add_stack(struct adder *adder, const struct profile_stack *source)
{
	struct merged_profile *merged = adder->merged;
	u32 *locations = arena_array(&merged->arena, source->frame_count, sizeof(*locations));
	struct merged_stack stack = {
		.input = merged->inputs.count,
		.event = adder->events.items[source->event->index],
		.thread = adder->threads.items[source->thread],
		.location_count = source->frame_count,
		.locations = locations,
		.samples = source->samples,
		.period = source->period,
	};

	TRY_ALLOC(locations && vector_push(&merged->stacks, stack));
	for (u32 i = 0; i < source->frame_count; i++)
		locations[i] = adder->locations.items[source->frames[i]];
	return NULL;
}

static struct error *add_timeline(struct merged_profile *merged, struct profile *profile, u64 start)
{
	vector_for_each(moment, &profile->timeline) {
		moment->time -= start;
		moment->stack += merged->stacks.count - profile->stacks.count;
	}
	if (!merged->timeline.items) {
		merged->timeline = profile->timeline;
		profile->timeline = (profile_timeline){};
	}
	vector_for_each(moment, &profile->timeline)
		TRY_ALLOC(vector_push(&merged->timeline, *moment));
	return NULL;
}

static struct error *add_input(struct adder *adder, const struct recording *recording)
{
	const struct environment *environment = &recording->environment;
	struct profile *profile = adder->profile;
	struct merged_profile *merged = adder->merged;
	u64 first = environment->first_sample_time, last = environment->last_sample_time;
	struct merged_input input = { .path = recording->path };

	TRY(keep(adder, &input.path));
	vector_for_each(moment, &profile->timeline) {
		first = moment == profile->timeline.items ? moment->time : MIN(first, moment->time);
		last = MAX(last, moment->time);
	}
	input.duration_ns = last > first ? last - first : 0;
	if (environment->has_clock_data)
		input.wall_clock_ns = environment->wall_clock_ns +
				      (first ? first - environment->sample_clock_ns : 0);
	TRY(add_timeline(merged, profile, first));
	TRY_ALLOC(vector_push(&merged->inputs, input));
	return NULL;
}

struct error *merged_add(struct merged_profile *merged, const struct session *session,
			 struct profile *profile)
{
	CLEANUP(adder_deinit) struct adder adder = { .merged = merged, .profile = profile };

	TRY(add_events(&adder, &session->recording->events));
	TRY_ALLOC(vector_extend(&adder.threads, profile->threads.count));
	TRY_ALLOC(vector_extend(&adder.locations, profile->frames.count));
	for (size_t i = 0; i < profile->threads.count; i++)
		TRY(add_thread(&adder, &profile->threads.items[i], &adder.threads.items[i]));
	for (size_t i = 0; i < profile->frames.count; i++)
		TRY(add_location(&adder, &profile->frames.items[i], &adder.locations.items[i]));
	TRY_ALLOC(vector_reserve(&merged->stacks, merged->stacks.count + profile->stacks.count));
	vector_for_each(stack, &profile->stacks)
		TRY(add_stack(&adder, stack));
	return add_input(&adder, session->recording);
}

void merged_deinit(struct merged_profile *merged)
{
	vector_deinit(&merged->inputs);
	vector_deinit(&merged->events);
	vector_deinit(&merged->threads);
	vector_deinit(&merged->mappings);
	vector_deinit(&merged->functions);
	vector_deinit(&merged->locations);
	vector_deinit(&merged->stacks);
	vector_deinit(&merged->timeline);
	interner_deinit(&merged->strings);
	interner_deinit(&merged->event_keys);
	interner_deinit(&merged->thread_keys);
	interner_deinit(&merged->mapping_keys);
	interner_deinit(&merged->function_keys);
	interner_deinit(&merged->location_keys);
	arena_deinit(&merged->arena);
}

struct error *merged_find_event(const struct merged_profile *merged, const char *name, u32 *event)
{
	CLEANUP(buffer_deinit) struct buffer known = {};

	for (*event = 0; name && *event < merged->events.count; ++*event) {
		if (strcmp(merged->events.items[*event].name, name) == 0)
			return NULL;
		buffer_printf(&known, " %s", merged->events.items[*event].name);
	}
	if (!name)
		return NULL;
	return error_create(ERROR_USAGE, "no samples of the event '%s'; those with samples are:%s",
			    name, buffer_terminate(&known));
}

struct error *merged_keep_event(struct merged_profile *merged, u32 *event)
{
	AUTO_FREE VECTOR(u32) numbers = {};
	size_t stacks = 0, moments = 0;

	vector_for_each(stack, &merged->stacks) {
		TRY_ALLOC(vector_push(&numbers, stack->event == *event ? stacks : MERGED_NONE));
		if (stack->event == *event) {
			stack->event = 0;
			merged->stacks.items[stacks++] = *stack;
		}
	}
	vector_for_each(moment, &merged->timeline) {
		moment->stack =
			moment->stack < numbers.count ? numbers.items[moment->stack] : MERGED_NONE;
		if (moment->stack != MERGED_NONE)
			merged->timeline.items[moments++] = *moment;
	}
	merged->stacks.count = stacks;
	merged->timeline.count = moments;
	merged->events.items[0] = merged->events.items[*event];
	merged->events.count = 1;
	*event = 0;
	return NULL;
}
