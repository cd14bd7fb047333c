/* One JSON object for each distinct stack of each thread and event, complete in itself. */
#include "views/export/export.h"
#include "views/json.h"

static void write_frame(struct json *json, const struct profile *profile, u32 frame)
{
	const struct profile_function *function = frame_function(profile, frame);
	const struct profile_location *location = frame_location(profile, frame);
	const struct profile_mapping *mapping = location_mapping(profile, location);
	u32 line = profile->frames.items[frame].line;
	char id[BUILD_ID_TEXT_SIZE];

	json_open(json, NULL, '{');
	json_string(json, "function", location->reason ? NULL : function->name);
	json_string(json, "kind", function_kind_name(function->kind));
	json_string(json, "reason",
		    location->reason ? unknown_describe(location->reason)->key : NULL);
	json_string(json, "object", mapping ? mapping->path : NULL);
	json_string(json, "build_id",
		    mapping && mapping->build_id.size ? build_id_format(&mapping->build_id, id) :
							NULL);
	json_address(json, "address", mapping ? location->object_address : location->address);
	json_string(json, "file", function->file);
	if (line)
		json_unsigned(json, "line", line);
	else
		json_literal(json, "line", "null");
	json_close(json, '}');
}

struct error *export_jsonl(const struct drawing *drawing, struct output_stream *stream)
{
	const struct profile *profile = drawing->profile;
	struct json json = { .stream = stream };

	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(profile, stack);
		const struct profile_thread *thread = stack_thread(profile, stack);

		json_open(&json, NULL, '{');
		json_string(&json, "input", profile->inputs.items[labels->input].path);
		json_string(&json, "event", profile->events.items[labels->event].name);
		json_string(&json, "comm", thread->comm);
		json_signed(&json, "pid", thread->pid);
		json_signed(&json, "tid", thread->tid);
		json_unsigned(&json, "samples", stack_value(profile, stack, PROFILE_SAMPLES));
		json_unsigned(&json, "period", stack_value(profile, stack, PROFILE_PERIOD));
		json_open(&json, "frames", '[');
		for (struct stack_walk walk = stack_walk(profile, stack, false);
		     stack_walk_next(&walk);)
			write_frame(&json, profile, walk.frame);
		json_close(&json, ']');
		json_close(&json, '}');
		json_end_line(&json);
		if (stream->failure)
			break;
	}
	return NULL;
}
