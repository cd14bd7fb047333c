#include "api/api.h"
#include "base/local_id.h"
#include "pipeline/inline_frames.h"
#include "symbols/file_object.h"

static struct error *build_id_text(struct api_stack *stack, struct object *object,
				   const char **text)
{
	struct table_slot *slot = table_insert(&stack->build_ids, object->index);

	TRY_ALLOC(slot);
	if (!slot->pointer) {
		struct build_id id = file_object_build_id(object);

		TRY_ALLOC(slot->pointer = arena_alloc(&stack->arena, BUILD_ID_TEXT_SIZE));
		if (local_id_kind(&id) == LOCAL_ID_NONE)
			build_id_format(&id, slot->pointer);
	}
	*text = *(const char *)slot->pointer ? slot->pointer : NULL;
	return NULL;
}

static struct error *add_frames(struct api_stack *stack, const struct frame *frame,
				const struct symbol_options *options)
{
	const struct location *location = frame->location;
	const struct symbol_match *symbol = &location->symbol;
	struct perfsym_frame shared = {
		.address = frame->address,
		.object_offset = location->offset,
		.function_offset = symbol->name ? symbol->offset : 0,
		.mode = frame->mode,
	};

	if (location->object) {
		shared.object = object_display_name(location->object);
		TRY(build_id_text(stack, location->object, &shared.build_id));
	}
	for (struct inline_frames frames = inline_frames_of(location, true);
	     inline_frames_next(&frames);) {
		struct perfsym_frame out = shared;

		out.inlined = frames.inlined;
		out.function = frames.source.function;
		if (!out.function) {
			const struct unknown_text *text =
				unknown_describe(symbol->reason ?: UNKNOWN_NO_SYMBOL);

			out.reason = text->key;
			out.reason_text = text->cause;
		}
		if (options->source_lines) {
			out.file = frames.source.file;
			out.line = frames.source.line;
		}
		TRY_ALLOC(vector_push(&stack->frames, out));
	}
	return NULL;
}

struct error *api_stack_fill(struct api_stack *stack, struct stack frames,
			     const struct symbol_options *options)
{
	stack->frames.count = stack->pointers.count = 0;
	for (size_t i = 0; i < frames.count; i++)
		TRY(add_frames(stack, &frames.frames[i], options));
	vector_for_each(frame, &stack->frames)
		TRY_ALLOC(vector_push(&stack->pointers, frame));
	stack->published =
		(struct perfsym_stack){ stack->pointers.items, stack->pointers.count,
					stack_end_describe(frames.end)->key, frames.is_joined };
	return NULL;
}

void api_stack_deinit(struct api_stack *stack)
{
	vector_deinit(&stack->frames);
	vector_deinit(&stack->pointers);
	table_deinit(&stack->build_ids);
	arena_deinit(&stack->arena);
}
