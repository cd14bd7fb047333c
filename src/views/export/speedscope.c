/* speedscope's file format: a sampled profile for each event and thread, over shared frames. */
#include "base/sort.h"
#include "views/export/export.h"
#include "views/json.h"

struct listed_stack {
	u64 event_and_thread;
	u32 stack;
};

static void write_frames(struct json *json, const struct profile *profile)
{
	json_open(json, "shared", '{');
	json_open(json, "frames", '[');
	vector_for_each(function, &profile->functions) {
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

static void write_stack(struct json *json, const struct profile *profile, u32 stack)
{
	json_open(json, NULL, '[');
	for (struct stack_walk walk = stack_walk(profile, stack, true); stack_walk_next(&walk);)
		json_unsigned(json, NULL, profile->frames.items[walk.frame].function);
	json_close(json, ']');
}

/* The stacks share an event and a thread. */
static struct error *write_profile(struct json *json, const struct drawing *drawing,
				   const struct listed_stack *stacks, size_t count)
{
	const struct profile *profile = drawing->profile;
	const struct profile_event *event =
		&profile->events.items[stack_labels(profile, stacks->stack)->event];
	const struct profile_thread *thread = stack_thread(profile, stacks->stack);
	CLEANUP(buffer_deinit) struct buffer name = {};
	u64 total = 0;

	buffer_printf(&name, "%s %" PRId32 "/%" PRId32 " (%s)", thread->comm, thread->pid,
		      thread->tid, event->name);
	json_open(json, NULL, '{');
	json_string(json, "type", "sampled");
	json_string(json, "name", buffer_terminate(&name));
	json_string(json, "unit",
		    event->counts_nanoseconds && drawing->weight != PROFILE_SAMPLES ?
			    "nanoseconds" :
			    "none");
	json_open(json, "samples", '[');
	for (size_t i = 0; i < count; i++)
		write_stack(json, profile, stacks[i].stack);
	json_close(json, ']');
	json_open(json, "weights", '[');
	for (size_t i = 0; i < count; i++) {
		json_unsigned(json, NULL, stack_value(profile, stacks[i].stack, drawing->weight));
		total += stack_value(profile, stacks[i].stack, drawing->weight);
	}
	json_close(json, ']');
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", total);
	json_close(json, '}');
	return buffer_check(&name);
}

struct error *export_speedscope(const struct drawing *drawing, struct output_stream *stream)
{
	AUTO_FREE VECTOR(struct listed_stack) stacks = {};
	struct json json = { .stream = stream };

	for (u32 stack = 0; stack < drawing->profile->stacks.count; stack++) {
		const struct profile_labels *labels = stack_labels(drawing->profile, stack);

		TRY_ALLOC(vector_push(
			&stacks,
			(struct listed_stack){ (u64)labels->event << 32 | labels->thread, stack }));
	}
	TRY_ALLOC(vector_sort_by_key(&stacks));

	json_open(&json, NULL, '{');
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "exporter", "perfsym " PERFSYM_VERSION);
	json_string(&json, "name", drawing->title);
	write_frames(&json, drawing->profile);
	json_open(&json, "profiles", '[');
	for (size_t start = 0, end = 0; start < stacks.count; start = end) {
		while (end < stacks.count &&
		       stacks.items[end].event_and_thread == stacks.items[start].event_and_thread)
			end++;
		TRY(write_profile(&json, drawing, stacks.items + start, end - start));
	}
	json_close(&json, ']');
	json_close(&json, '}');
	json_end_line(&json);
	return NULL;
}
