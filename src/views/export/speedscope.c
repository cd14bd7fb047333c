/* speedscope's file format: a sampled profile for each event and thread, over shared frames. */
#include "views/export/export.h"
#include "views/json.h"

typedef VECTOR(const struct merged_stack *) stack_list;

static int compare_stacks(const void *a, const void *b)
{
	const struct merged_stack *first = *(const struct merged_stack *const *)a;
	const struct merged_stack *second = *(const struct merged_stack *const *)b;

	return COMPARE(first->event, second->event)	      ?:
		       COMPARE(first->thread, second->thread) ?:
								COMPARE(first, second);
}

static void write_frames(struct json *json, const struct merged_profile *merged)
{
	json_open(json, "shared", '{');
	json_open(json, "frames", '[');
	vector_for_each(function, &merged->functions) {
		const char *file = function->file ? function->file : function->object_name;

		json_open(json, NULL, '{');
		json_string(json, "name", function->name);
		if (file)
			json_string(json, "file", file);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void write_stack(struct json *json, const struct merged_profile *merged,
			const struct merged_stack *stack)
{
	json_open(json, NULL, '[');
	for (u32 i = stack->location_count; i--;) {
		const struct merged_location *location =
			&merged->locations.items[stack->locations[i]];

		for (u32 depth = location->line_count; depth--;)
			json_unsigned(json, NULL, location->lines[depth].function);
	}
	json_close(json, ']');
}

/* The stacks share an event and a thread. */
static struct error *write_profile(struct json *json, const struct drawing *drawing,
				   const struct merged_stack **stacks, size_t count)
{
	const struct merged_profile *merged = drawing->merged;
	const struct merged_event *event = &merged->events.items[stacks[0]->event];
	const struct merged_thread *thread = &merged->threads.items[stacks[0]->thread];
	struct measure measure = { stacks[0]->event, drawing->measure.by_samples };
	CLEANUP(buffer_deinit) struct buffer name = {};
	u64 total = 0;

	buffer_printf(&name, "%s %" PRId32 "/%" PRId32 " (%s)", thread->comm, thread->pid,
		      thread->tid, event->name);
	json_open(json, NULL, '{');
	json_string(json, "type", "sampled");
	json_string(json, "name", buffer_terminate(&name));
	json_string(json, "unit",
		    event->counts_nanoseconds && !measure.by_samples ? "nanoseconds" : "none");
	json_open(json, "samples", '[');
	for (size_t i = 0; i < count; i++)
		write_stack(json, merged, stacks[i]);
	json_close(json, ']');
	json_open(json, "weights", '[');
	for (size_t i = 0; i < count; i++) {
		json_unsigned(json, NULL, measure_of(measure, stacks[i]));
		total += measure_of(measure, stacks[i]);
	}
	json_close(json, ']');
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", total);
	json_close(json, '}');
	return buffer_check(&name);
}

struct error *export_speedscope(const struct drawing *drawing, struct output_stream *stream)
{
	AUTO_FREE stack_list stacks = {};
	struct json json = { .stream = stream };

	vector_for_each(stack, &drawing->merged->stacks)
		TRY_ALLOC(vector_push(&stacks, stack));
	vector_sort(&stacks, compare_stacks);

	json_open(&json, NULL, '{');
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "exporter", "perfsym " PERFSYM_VERSION);
	json_string(&json, "name", drawing->title);
	write_frames(&json, drawing->merged);
	json_open(&json, "profiles", '[');
	for (size_t start = 0, end = 0; start < stacks.count; start = end) {
		while (end < stacks.count &&
		       stacks.items[end]->event == stacks.items[start]->event &&
		       stacks.items[end]->thread == stacks.items[start]->thread)
			end++;
		TRY(write_profile(&json, drawing, stacks.items + start, end - start));
	}
	json_close(&json, ']');
	json_close(&json, '}');
	json_end_line(&json);
	return NULL;
}
