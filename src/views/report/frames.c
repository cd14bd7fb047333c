#include "views/report/frames.h"

#include "base/buffer.h"

#define NO_LINE "??:0"

struct builder {
	struct report_frames *frames;
	const struct report_options *options;
	bool with_lines;
	struct interner functions, calls;
	struct buffer text;
};

static void builder_deinit(struct builder *builder)
{
	interner_deinit(&builder->functions);
	interner_deinit(&builder->calls);
	buffer_deinit(&builder->text);
}

/* The profile's frame `source` has the file and the line. */
static struct error *describe_line(struct builder *builder, u32 source, struct report_frame *frame)
{
	const struct profile *profile = builder->frames->profile;
	const char *path = frame_function(profile, source)->file, *file = path ?: "";
	struct interner *strings = &builder->frames->strings;
	struct buffer *text = &builder->text;

	frame->has_line = path;
	TRY_ALLOC(frame->file = interner_string(
			  strings, builder->options->full_source_path ? file : base_name(file)));
	text->size = 0;
	if (frame->has_line)
		buffer_printf(text, "%s:%" PRIu32, frame->file, profile->frames.items[source].line);
	else if (frame->name)
		buffer_printf(text, "%s+%" PRIu64, frame->name, frame->location->symbol_offset);
	else if (frame->object)
		buffer_printf(text, "%s[%" PRIx64 "]", frame->object, frame->location->offset);
	else
		buffer_string(text, NO_LINE);
	TRY_ALLOC((frame->line = interner_string(strings, buffer_terminate(text))) &&
		  !text->failed);
	return NULL;
}

static struct error *number(struct interner *numbers, const u64 *key, size_t size, u32 *result)
{
	*result = interner_add(numbers, key, size);
	TRY_ALLOC(*result != INTERNER_NONE);
	return NULL;
}

static struct error *number_function(struct builder *builder, struct report_frame *frame)
{
	enum cpu_mode mode = frame->location->mode;
	u64 unnamed[] = { frame->address,
			  mode == CPU_MODE_GUEST_KERNEL || mode == CPU_MODE_GUEST_USER };
	u64 named[] = { (uintptr_t)frame->object, (uintptr_t)frame->name, function_start(frame),
			frame->inlined };

	if (!frame->name)
		return number(&builder->functions, unnamed, sizeof(unnamed), &frame->function);
	return number(&builder->functions, named, sizeof(named), &frame->function);
}

/* The copies of an inlined function are one node, wherever they were put. */
static struct error *number_call(struct builder *builder, const struct report_frame *frame,
				 u32 *call)
{
	const struct call_graph_options *graph = &builder->options->graph;
	u64 key[] = { (uintptr_t)frame->name, frame->inlined ? 0 : (uintptr_t)frame->object,
		      frame->inlined ? 0 : function_start(frame), 0 };
	u64 *detail = &key[ARRAY_SIZE(key) - 1];

	*call = PROFILE_NONE;
	if (!frame->name && builder->options->hide_unresolved)
		return NULL;
	if (!frame->name)
		*detail = frame->address;
	else if (graph->key == CALLS_BY_ADDRESS)
		*detail = frame->location->offset;
	else if (graph->key == CALLS_BY_LINE && frame->has_line)
		*detail = (uintptr_t)frame->line;
	return number(&builder->calls, key, sizeof(key), call);
}

static struct error *add_frame(struct builder *builder, u32 index)
{
	struct report_frames *frames = builder->frames;
	const struct profile *profile = frames->profile;
	const struct profile_location *location = frame_location(profile, index);
	const struct profile_function *function = frame_function(profile, index);
	struct report_frame *frame = &frames->list.items[index];

	*frame = (struct report_frame){
		.location = location,
		.mapping = location_mapping(profile, location),
		.name = function->kind == FUNCTION_UNKNOWN ? NULL : function->name,
		.address = location->address,
		.inlined = function->name !=
			   frame_function(profile, location_outer_frame(location))->name,
	};
	if (frame->mapping)
		frame->object =
			builder->options->verbose ? frame->mapping->path : frame->mapping->name;
	if (builder->with_lines)
		TRY(describe_line(builder, index, frame));
	TRY(number_function(builder, frame));
	return number_call(builder, frame, &frames->calls.items[index]);
}

static struct error *add_sampled_frame(struct builder *builder,
				       const struct profile_location *location)
{
	struct report_frames *frames = builder->frames;
	struct report_frame frame = frames->list.items[location_outer_frame(location)];

	if (frame.mapping)
		frame.address = location->offset;
	if (builder->with_lines)
		TRY(describe_line(builder, location->first_frame, &frame));
	if (!frame.name)
		TRY(number_function(builder, &frame));
	TRY_ALLOC(vector_push(&frames->list, frame));
	return NULL;
}

struct error *report_frames_init(struct report_frames *frames, const struct profile *profile,
				 const struct report_options *options, bool with_lines)
{
	CLEANUP(builder_deinit)
	struct builder builder = { .frames = frames, .options = options, .with_lines = with_lines };
	size_t count = profile->frames.count;

	frames->profile = profile;
	TRY_ALLOC(vector_reserve(&frames->list, count + profile->locations.count) &&
		  vector_extend(&frames->calls, count));
	frames->list.count = count;
	for (u32 i = 0; i < count; i++)
		TRY(add_frame(&builder, i));
	frames->call_count = builder.calls.keys.count;
	vector_for_each(location, &profile->locations)
		TRY(add_sampled_frame(&builder, location));
	return NULL;
}

void report_frames_deinit(struct report_frames *frames)
{
	vector_deinit(&frames->list);
	vector_deinit(&frames->calls);
	vector_deinit(&frames->parents);
	interner_deinit(&frames->strings);
}

void write_call_label(const struct report_frame *frame, const struct call_graph_options *options,
		      struct buffer *out)
{
	if (!frame->name) {
		buffer_string(out, frame->address ? "0x" : "");
		buffer_hex(out, frame->address, 0);
		return;
	}
	buffer_string(out, frame->name);
	if (options->key == CALLS_BY_ADDRESS && !frame->has_line)
		buffer_printf(out, " +%" PRIu64, frame->location->symbol_offset);
	else if (options->key != CALLS_BY_FUNCTION)
		buffer_printf(out, " %s", frame->has_line ? frame->line : NO_LINE);
	if (frame->inlined)
		buffer_string(out, " (inlined)");
}
