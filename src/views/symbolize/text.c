#include "views/symbolize/layout.h"

#define UNKNOWN "??"

static void print_name(struct buffer *out, const char *name)
{
	buffer_printable(out, name ?: UNKNOWN);
}

static void print_address(const struct answer_layout *layout, const struct answer *answer,
			  struct buffer *out)
{
	if (!layout->addresses)
		return;
	if (layout->style == STYLE_BINUTILS)
		buffer_printf(out, "0x%0*" PRIx64, answer->module->file->is_64bit ? 16 : 8,
			      answer->request.value);
	else if (answer->request.has_address)
		buffer_printf(out, "0x%" PRIx64, answer->request.value);
	else
		return;
	buffer_string(out, layout->pretty ? ": " : "\n");
}

static void print_verbose_location(const struct answer_layout *layout,
				   const struct answer_frame *frame, struct buffer *out)
{
	buffer_string(out, "  Filename: ");
	print_name(out, frame->file);
	if (frame->start.line) {
		buffer_string(out, "\n  Function start filename: ");
		print_name(out, frame->start.file);
		buffer_printf(out, "\n  Function start line: %u", frame->start.line);
	}
	if (frame->start.address && layout->style == STYLE_LLVM)
		buffer_printf(out, "\n  Function start address: %#" PRIx64, frame->start.address);
	buffer_printf(out, "\n  Line: %u\n  Column: %u", frame->line, frame->column);
	if (frame->discriminator)
		buffer_printf(out, "\n  Discriminator: %u", frame->discriminator);
	if (frame->is_approximate)
		buffer_string(out, "\n  Approximate: true");
}

static void print_location(const struct answer_layout *layout, const struct answer_frame *frame,
			   struct buffer *out)
{
	print_name(out, frame->file);
	buffer_char(out, ':');
	/* perf takes "??:0" for the end of an answer, so binutils' "??:?" matters. */
	if (layout->style == STYLE_BINUTILS && !frame->line) {
		buffer_char(out, '?');
		return;
	}
	buffer_decimal(out, frame->line, 0);
	if (layout->style == STYLE_LLVM) {
		buffer_char(out, ':');
		buffer_decimal(out, frame->column, 0);
	}
	if (frame->is_approximate)
		buffer_string(out, " (approximate)");
	if (layout->style != STYLE_LLVM && frame->discriminator)
		buffer_printf(out, " (discriminator %u)", frame->discriminator);
}

static void print_frame(const struct answer_layout *layout, const struct answer_frame *frame,
			bool is_caller, struct buffer *out)
{
	if (is_caller && layout->pretty && (layout->functions || layout->style == STYLE_BINUTILS))
		buffer_string(out, " (inlined by) ");
	if (layout->functions) {
		print_name(out, frame->function);
		buffer_string(out, layout->pretty ? " at " : "\n");
	}
	if (layout->verbose)
		print_verbose_location(layout, frame, out);
	else
		print_location(layout, frame, out);
	buffer_char(out, '\n');
}

static void print_code(const struct answer_layout *layout, const struct answer *answer,
		       struct buffer *out)
{
	bool is_chain = !answer->symbol || layout->style == STYLE_BINUTILS;

	vector_for_each(frame, &answer->frames)
		print_frame(layout, frame, is_chain && frame > answer->frames.items, out);
	if (answer->frames.count)
		return;
	if (layout->style != STYLE_BINUTILS) {
		print_frame(layout, &(struct answer_frame){}, false, out);
		return;
	}
	if (layout->functions)
		buffer_string(out, layout->pretty ? UNKNOWN " " : UNKNOWN "\n");
	buffer_string(out, UNKNOWN ":0\n");
}

static void print_data(const struct answer *answer, struct buffer *out)
{
	print_name(out, answer->data.name);
	buffer_printf(out, "\n%" PRIu64 " %" PRIu64 "\n", answer->data.start, answer->data.size);
	print_name(out, answer->data.file);
	if (answer->data.file)
		buffer_printf(out, ":%u\n", answer->data.line);
	else
		buffer_string(out, ":?\n");
}

static void print_number(struct buffer *out, bool is_known, s64 number, char end)
{
	if (is_known)
		buffer_printf(out, "%" PRId64 "%c", number, end);
	else
		buffer_printf(out, UNKNOWN "%c", end);
}

static void print_locals(const struct answer *answer, struct buffer *out)
{
	if (!answer->locals.count)
		buffer_string(out, UNKNOWN "\n");
	vector_for_each(local, &answer->locals) {
		const struct frame_slot *slot = &local->slot;

		print_name(out, local->function);
		buffer_char(out, '\n');
		print_name(out, local->declaration.name);
		buffer_char(out, '\n');
		print_name(out, local->declaration.file);
		buffer_printf(out, ":%u\n", local->declaration.line);
		print_number(out, slot->has_offset, slot->offset, ' ');
		print_number(out, slot->has_size, (s64)slot->size, ' ');
		print_number(out, slot->has_tag_offset, (s64)slot->tag_offset, '\n');
	}
}

void answer_print_text(const struct answer_layout *layout, const struct answer *answer,
		       struct buffer *out)
{
	print_address(layout, answer, out);
	if (answer->request.kind == REQUEST_CODE)
		print_code(layout, answer, out);
	else if (answer->request.kind == REQUEST_DATA)
		print_data(answer, out);
	else
		print_locals(answer, out);
	if (layout->style == STYLE_LLVM)
		buffer_char(out, '\n');
}
