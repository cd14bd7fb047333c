/* One JSON object for each distinct stack of each thread and event, complete in itself. */
#include "views/export/export.h"
#include "views/json.h"

static void write_frame(struct json *json, const struct merged_profile *merged,
			const struct merged_location *location, struct merged_line line)
{
	const struct merged_function *function = &merged->functions.items[line.function];
	const struct merged_mapping *mapping = location->mapping == MERGED_NONE ?
						       NULL :
						       &merged->mappings.items[location->mapping];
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
	if (line.line)
		json_unsigned(json, "line", line.line);
	else
		json_literal(json, "line", "null");
	json_close(json, '}');
}

struct error *export_jsonl(const struct drawing *drawing, struct output_stream *stream)
{
	const struct merged_profile *merged = drawing->merged;
	struct json json = { .stream = stream };

	vector_for_each(stack, &merged->stacks) {
		const struct merged_thread *thread = &merged->threads.items[stack->thread];

		json_open(&json, NULL, '{');
		json_string(&json, "input", merged->inputs.items[stack->input].path);
		json_string(&json, "event", merged->events.items[stack->event].name);
		json_string(&json, "comm", thread->comm);
		json_signed(&json, "pid", thread->pid);
		json_signed(&json, "tid", thread->tid);
		json_unsigned(&json, "samples", stack->samples);
		json_unsigned(&json, "period", stack->period);
		json_open(&json, "frames", '[');
		for (u32 i = 0; i < stack->location_count; i++) {
			const struct merged_location *location =
				&merged->locations.items[stack->locations[i]];

			for (u32 depth = 0; depth < location->line_count; depth++)
				write_frame(&json, merged, location, location->lines[depth]);
		}
		json_close(&json, ']');
		json_close(&json, '}');
		json_end_line(&json);
		if (stream->failure)
			break;
	}
	return NULL;
}
