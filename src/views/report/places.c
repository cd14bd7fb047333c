#include "views/report/places.h"

#define NO_LINE "??:0"

struct builder {
	struct places *places;
	const struct report_options *options;
	bool with_lines;
	struct interner functions, calls;
	struct buffer text;
	u32 *first_place; /* by frame */
};

static void builder_deinit(struct builder *builder)
{
	interner_deinit(&builder->functions);
	interner_deinit(&builder->calls);
	buffer_deinit(&builder->text);
	free(builder->first_place);
}

/* Keeps what builder->text holds, and empties it. */
static struct error *keep_text(struct builder *builder, const char **kept)
{
	*kept = interner_string(&builder->places->strings, buffer_terminate(&builder->text));
	builder->text.size = 0;
	TRY_ALLOC(*kept && !builder->text.failed);
	return NULL;
}

static struct error *keep_printable(struct builder *builder, const char *text, const char **kept)
{
	*kept = NULL;
	if (!text)
		return NULL;
	buffer_printable_utf8(&builder->text, text);
	return keep_text(builder, kept);
}

static char mode_mark(enum cpu_mode mode)
{
	switch (mode) {
	case CPU_MODE_KERNEL:
		return 'k';
	case CPU_MODE_USER:
		return '.';
	case CPU_MODE_GUEST_KERNEL:
		return 'g';
	case CPU_MODE_GUEST_USER:
		return 'u';
	default:
		return 'H';
	}
}

static struct error *describe_line(struct builder *builder, const struct source_frame *source,
				   struct place *place)
{
	struct buffer *text = &builder->text;
	const char *file = source->file ?: "";

	place->has_line = source->file;
	TRY(keep_printable(builder, builder->options->full_source_path ? file : base_name(file),
			   &place->file));
	if (place->has_line)
		buffer_printf(text, "%s:%" PRIu32, place->file, source->line);
	else if (place->name)
		buffer_printf(text, "%s+%" PRIu64, place->name, place->frame->symbol_offset);
	else if (place->object)
		buffer_printf(text, "%s[%" PRIx64 "]", place->object, place->frame->offset);
	else
		buffer_string(text, NO_LINE);
	return keep_text(builder, &place->line);
}

static struct error *number(struct interner *numbers, const u64 *key, size_t size, u32 *result)
{
	*result = interner_add(numbers, key, size);
	TRY_ALLOC(*result != INTERNER_NONE);
	return NULL;
}

static struct error *number_function(struct builder *builder, struct place *place)
{
	enum cpu_mode mode = place->frame->mode;
	u64 unnamed[] = { place->address,
			  mode == CPU_MODE_GUEST_KERNEL || mode == CPU_MODE_GUEST_USER };
	u64 named[] = { (uintptr_t)place->object, (uintptr_t)place->name, place_start(place),
			place->inlined };

	if (!place->name)
		return number(&builder->functions, unnamed, sizeof(unnamed), &place->function);
	return number(&builder->functions, named, sizeof(named), &place->function);
}

/* The copies of an inlined function are one node, wherever they were put. */
static struct error *number_call(struct builder *builder, struct place *place)
{
	const struct call_graph_options *graph = &builder->options->graph;
	u64 key[] = { (uintptr_t)place->name, place->inlined ? 0 : (uintptr_t)place->object,
		      place->inlined ? 0 : place_start(place), 0 };
	u64 *detail = &key[ARRAY_SIZE(key) - 1];

	if (!place->name)
		*detail = place->address;
	else if (graph->key == CALLS_BY_ADDRESS)
		*detail = place->frame->offset;
	else if (graph->key == CALLS_BY_LINE && place->has_line)
		*detail = (uintptr_t)place->line;
	return number(&builder->calls, key, sizeof(key), &place->call);
}

static struct error *add_place(struct builder *builder, const struct profile_frame *frame,
			       u32 inline_level, const struct source_frame *source, u64 address)
{
	const char *name = frame->source[frame->source_count - 1 - inline_level].function;
	struct place place = {
		.frame = frame,
		.inlined = name != frame->name,
		.inline_level = inline_level,
		.mark = mode_mark(frame->mode),
		.address = address,
	};
	bool wants_path = builder->options->verbose && frame->object;

	TRY(keep_printable(builder, name, &place.name));
	TRY(keep_printable(builder,
			   wants_path ? object_display_name(frame->object) : frame->object_name,
			   &place.object));
	if (builder->with_lines)
		TRY(describe_line(builder, source, &place));
	TRY(number_function(builder, &place));
	TRY(number_call(builder, &place));
	TRY_ALLOC(vector_push(&builder->places->list, place));
	return NULL;
}

static struct error *add_places(struct builder *builder)
{
	const struct profile *profile = builder->places->profile;

	vector_for_each(frame, &profile->frames)
		TRY(add_place(builder, frame, 0, &frame->source[0],
			      frame->object ? frame->offset : frame->address));
	vector_for_each(frame, &profile->frames) {
		builder->first_place[frame - profile->frames.items] = builder->places->list.count;
		for (u32 i = 0; i < frame->source_count; i++)
			TRY(add_place(builder, frame, frame->source_count - 1 - i,
				      &frame->source[i], frame->address));
	}
	builder->places->call_count = builder->calls.keys.count;
	return NULL;
}

static struct error *add_chain(struct builder *builder, const struct profile_stack *stack)
{
	struct places *places = builder->places;
	size_t start = places->links.count;

	for (u32 i = 0; stack->has_call_chain && i < stack->frame_count; i++) {
		const struct profile_frame *frame =
			&places->profile->frames.items[stack->frames[i]];
		u32 first = builder->first_place[stack->frames[i]];

		if (!frame->name && builder->options->hide_unresolved)
			continue;
		for (u32 j = 0; j < frame->source_count; j++)
			TRY_ALLOC(vector_push(&places->links, first + j));
	}
	if (places->links.count > UINT32_MAX)
		return error_create(ERROR_LIMIT, "the distinct stacks have too many frames");
	TRY_ALLOC(
		vector_push(&places->chains, (struct chain){ start, places->links.count - start }));
	return NULL;
}

static struct error *add_thread(struct builder *builder, const struct profile_thread *thread)
{
	struct thread_names names;

	TRY(keep_printable(builder, thread->settled_comm, &names.comm));
	TRY(keep_printable(builder, thread->last_comm, &names.last_comm));
	TRY(keep_printable(builder, thread->process_comm ?: "", &names.process_comm));
	TRY_ALLOC(vector_push(&builder->places->threads, names));
	return NULL;
}

struct error *places_init(struct places *places, const struct profile *profile,
			  const struct report_options *options, bool with_lines)
{
	CLEANUP(builder_deinit)
	struct builder builder = { .places = places, .options = options, .with_lines = with_lines };

	places->profile = profile;
	TRY_ALLOC(builder.first_place = calloc(profile->frames.count + 1, sizeof(u32)));
	TRY(add_places(&builder));
	vector_for_each(stack, &profile->stacks)
		TRY(add_chain(&builder, stack));
	vector_for_each(thread, &profile->threads)
		TRY(add_thread(&builder, thread));
	return NULL;
}

void places_deinit(struct places *places)
{
	vector_deinit(&places->list);
	vector_deinit(&places->chains);
	vector_deinit(&places->links);
	vector_deinit(&places->threads);
	interner_deinit(&places->strings);
}

void place_label(const struct place *place, const struct call_graph_options *options,
		 struct buffer *out)
{
	if (!place->name) {
		buffer_printf(out, "%#" PRIx64, place->address);
		return;
	}
	buffer_string(out, place->name);
	if (options->key == CALLS_BY_ADDRESS && !place->has_line)
		buffer_printf(out, " +%" PRIu64, place->frame->symbol_offset);
	else if (options->key != CALLS_BY_FUNCTION)
		buffer_printf(out, " %s", place->has_line ? place->line : NO_LINE);
	if (place->inlined)
		buffer_string(out, " (inlined)");
}
