/* pprof's profile.proto, gzipped. Its IDs are our numbers plus one. */
#include "views/export/export.h"
#include "views/varint.h"

enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT,

	PPROF_SAMPLE_LOCATIONS = 1,
	PPROF_SAMPLE_VALUES,
	PPROF_SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER,

	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_END,
	MAPPING_OFFSET,
	MAPPING_PATH,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINE_FRAMES,

	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4,
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

struct encoder {
	const struct profile *profile;
	struct output_stream *stream;
	struct interner strings;
	struct buffer message, inner; /* a field of the profile, and a field of that */
};

static void encoder_deinit(struct encoder *encoder)
{
	interner_deinit(&encoder->strings);
	buffer_deinit(&encoder->message);
	buffer_deinit(&encoder->inner);
}

static void put_number(struct buffer *out, enum field field, u64 value)
{
	if (!value)
		return;
	put_varint(out, field << 3 | WIRE_NUMBER);
	put_varint(out, value);
}

static void put_bytes(struct buffer *out, enum field field, struct bytes bytes)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, bytes.size);
	buffer_append(out, bytes.data, bytes.size);
}

static void put_string(struct encoder *encoder, struct buffer *out, enum field field,
		       const char *text)
{
	u32 number = text ? interner_add(&encoder->strings, text, strlen(text)) : 0;

	out->failed |= number == INTERNER_NONE;
	put_number(out, field, number);
}

static void move_into(struct buffer *out, enum field field, struct buffer *part)
{
	put_bytes(out, field, buffer_bytes(part));
	out->failed |= part->failed;
	part->size = 0;
}

static void end_inner(struct encoder *encoder, enum field field)
{
	move_into(&encoder->message, field, &encoder->inner);
}

static void end_message(struct encoder *encoder, enum field field)
{
	move_into(&encoder->stream->text, field, &encoder->message);
	output_stream_drain(encoder->stream);
}

static void write_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
	put_string(encoder, &encoder->message, VALUE_TYPE_NAME, name);
	put_string(encoder, &encoder->message, VALUE_TYPE_UNIT, unit);
	end_message(encoder, PROFILE_SAMPLE_TYPE);
}

/* Two for each event: its samples, and their period. */
static struct error *write_sample_types(struct encoder *encoder, const struct drawing *drawing)
{
	const struct profile *profile = encoder->profile;
	CLEANUP(buffer_deinit) struct buffer name = {};

	vector_for_each(event, &profile->events) {
		name.size = 0;
		if (profile->events.count > 1)
			buffer_printf(&name, "%s_", event->name);
		buffer_string(&name, "samples");
		write_sample_type(encoder, buffer_terminate(&name), "count");
		write_sample_type(encoder, event->name,
				  event->counts_nanoseconds ? "nanoseconds" : "count");
		if (event == &profile->events.items[drawing->event])
			put_string(encoder, &encoder->stream->text, PROFILE_DEFAULT_SAMPLE_TYPE,
				   drawing->weight == PROFILE_SAMPLES ? buffer_terminate(&name) :
									event->name);
	}
	return buffer_check(&name);
}

static void write_label(struct encoder *encoder, const char *key, const char *text, s64 number)
{
	put_string(encoder, &encoder->inner, LABEL_KEY, key);
	put_string(encoder, &encoder->inner, LABEL_STRING, text);
	put_number(&encoder->inner, LABEL_NUMBER, number);
	end_inner(encoder, PPROF_SAMPLE_LABEL);
}

static void write_sample(struct encoder *encoder, u32 stack)
{
	const struct profile *profile = encoder->profile;
	const struct profile_thread *thread = stack_thread(profile, stack);

	for (u32 i = 0; i < stack_depth(profile, stack); i++)
		put_varint(&encoder->inner, stack_locations(profile, stack)[i] + 1);
	end_inner(encoder, PPROF_SAMPLE_LOCATIONS);
	for (u32 event = 0; event < profile->events.count; event++) {
		bool is_own = event == stack_labels(profile, stack)->event;

		put_varint(&encoder->inner,
			   is_own ? stack_value(profile, stack, PROFILE_SAMPLES) : 0);
		put_varint(&encoder->inner,
			   is_own ? stack_value(profile, stack, PROFILE_PERIOD) : 0);
	}
	end_inner(encoder, PPROF_SAMPLE_VALUES);
	write_label(encoder, "comm", thread->comm, 0);
	write_label(encoder, "pid", NULL, thread->pid);
	write_label(encoder, "tid", NULL, thread->tid);
	end_message(encoder, PROFILE_SAMPLE);
}

static void write_mapping(struct encoder *encoder, const struct profile_mapping *mapping)
{
	struct buffer *out = &encoder->message;
	char id[BUILD_ID_TEXT_SIZE];

	put_number(out, MAPPING_ID, mapping - encoder->profile->mappings.items + 1);
	put_number(out, MAPPING_START, mapping->start);
	put_number(out, MAPPING_END, mapping->end);
	put_number(out, MAPPING_OFFSET, mapping->offset);
	put_string(encoder, out, MAPPING_PATH, mapping->path);
	put_string(encoder, out, MAPPING_BUILD_ID, build_id_format(&mapping->build_id, id));
	/* Always, or pprof would name the rest from whatever file is at that path now. */
	put_number(out, MAPPING_HAS_FUNCTIONS, true);
	put_number(out, MAPPING_HAS_FILES, mapping->has_lines);
	put_number(out, MAPPING_HAS_LINES, mapping->has_lines);
	put_number(out, MAPPING_HAS_INLINE_FRAMES, mapping->has_lines);
	end_message(encoder, PROFILE_MAPPING);
}

static void write_location(struct encoder *encoder, const struct profile_location *location)
{
	const struct profile_frame *frames = &encoder->profile->frames.items[location->first_frame];
	struct buffer *out = &encoder->message;

	put_number(out, LOCATION_ID, location - encoder->profile->locations.items + 1);
	put_number(out, LOCATION_MAPPING,
		   location->mapping == PROFILE_NONE ? 0 : location->mapping + 1);
	put_number(out, LOCATION_ADDRESS, location->address);
	for (u32 depth = 0; depth < location->frame_count; depth++) {
		put_number(&encoder->inner, LINE_FUNCTION, frames[depth].function + 1);
		put_number(&encoder->inner, LINE_NUMBER, frames[depth].line);
		end_inner(encoder, LOCATION_LINE);
	}
	end_message(encoder, PROFILE_LOCATION);
}

static void write_function(struct encoder *encoder, const struct profile_function *function)
{
	put_number(&encoder->message, FUNCTION_ID,
		   function - encoder->profile->functions.items + 1);
	put_string(encoder, &encoder->message, FUNCTION_NAME, function->name);
	put_string(encoder, &encoder->message, FUNCTION_FILE, function->file);
	end_message(encoder, PROFILE_FUNCTION);
}

struct error *export_pprof(const struct drawing *drawing, struct output_stream *stream)
{
	const struct profile *profile = drawing->profile;
	CLEANUP(encoder_deinit) struct encoder encoder = { .profile = profile, .stream = stream };

	output_stream_use_gzip(stream);
	TRY_ALLOC(interner_string(&encoder.strings, ""));
	TRY(write_sample_types(&encoder, drawing));
	for (u32 stack = 0; stack < profile->stacks.count; stack++)
		write_sample(&encoder, stack);
	vector_for_each(mapping, &profile->mappings)
		write_mapping(&encoder, mapping);
	vector_for_each(location, &profile->locations)
		write_location(&encoder, location);
	vector_for_each(function, &profile->functions) {
		if (function->kind != FUNCTION_THREAD)
			write_function(&encoder, function);
	}
	vector_for_each(string, &encoder.strings.keys) {
		put_bytes(&stream->text, PROFILE_STRING, *string);
		output_stream_drain(stream);
	}
	put_number(&stream->text, PROFILE_TIME, profile->inputs.items[0].wall_clock_ns);
	if (profile->inputs.items[0].duration_ns <= LATEST_DRAWN_TIME)
		put_number(&stream->text, PROFILE_DURATION, profile->inputs.items[0].duration_ns);
	return NULL;
}
