/* LLVM sorts the keys of an object, and writes "" for what it does not know. */
#include "views/json.h"
#include "views/symbolize/layout.h"

#define INDENTATION 2

static void write_hex(struct json *json, const char *key, bool is_known, u64 number)
{
	if (is_known)
		json_address(json, key, number);
	else
		json_string(json, key, "");
}

static void write_frame(struct json *json, const struct answer_frame *frame, bool with_function)
{
	json_open(json, NULL, '{');
	if (frame->is_approximate)
		json_literal(json, "Approximate", "true");
	json_unsigned(json, "Column", frame->column);
	json_unsigned(json, "Discriminator", frame->discriminator);
	json_string(json, "FileName", frame->file ?: "");
	json_string(json, "FunctionName", with_function && frame->function ? frame->function : "");
	json_unsigned(json, "Line", frame->line);
	write_hex(json, "StartAddress", frame->start.address, frame->start.address);
	json_string(json, "StartFileName", frame->start.file ?: "");
	json_unsigned(json, "StartLine", frame->start.line);
	json_close(json, '}');
}

static void write_frames(struct json *json, const char *key, const struct answer_layout *layout,
			 const struct answer *answer)
{
	json_open(json, key, '[');
	vector_for_each(frame, &answer->frames)
		write_frame(json, frame, layout->functions);
	if (!answer->frames.count && !answer->symbol)
		write_frame(json, &(struct answer_frame){}, false);
	json_close(json, ']');
}

static void write_data(struct json *json, const struct answer *answer)
{
	json_open(json, "Data", '{');
	json_string(json, "Name", answer->data.name ?: "");
	json_address(json, "Size", answer->data.size);
	json_address(json, "Start", answer->data.start);
	json_close(json, '}');
}

static void write_locals(struct json *json, const struct answer *answer)
{
	json_open(json, "Frame", '[');
	vector_for_each(local, &answer->locals) {
		const struct frame_slot *slot = &local->slot;

		json_open(json, NULL, '{');
		json_string(json, "DeclFile", local->declaration.file ?: "");
		json_unsigned(json, "DeclLine", local->declaration.line);
		if (slot->has_offset)
			json_signed(json, "FrameOffset", slot->offset);
		json_string(json, "FunctionName", local->function ?: "");
		json_string(json, "Name", local->declaration.name ?: "");
		write_hex(json, "Size", slot->has_size, slot->size);
		write_hex(json, "TagOffset", slot->has_tag_offset, slot->tag_offset);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_answer(struct json *json, const struct answer_layout *layout,
			 const struct answer *answer)
{
	const struct request *request = &answer->request;
	const struct module *module = answer->module;
	const char *fault = module && module->fault ? module->fault->message : request->fault;

	json_open(json, NULL, '{');
	if (request->has_address)
		json_address(json, "Address", request->value);
	if (fault) {
		json_open(json, "Error", '{');
		json_string(json, "Message", fault);
		json_close(json, '}');
	} else if (request->kind == REQUEST_DATA) {
		write_data(json, answer);
	} else if (request->kind == REQUEST_FRAME) {
		write_locals(json, answer);
	} else if (answer->symbol) {
		write_frames(json, "Loc", layout, answer);
	}
	json_string(json, "ModuleName", module ? module->name : "");
	if (answer->symbol)
		json_string(json, "SymName", answer->symbol);
	else if (!fault && request->kind == REQUEST_CODE)
		write_frames(json, "Symbol", layout, answer);
	json_close(json, '}');
}

static void break_line(struct buffer *out, size_t depth)
{
	buffer_char(out, '\n');
	buffer_repeat(out, ' ', depth * INDENTATION);
}

/* Copies the string that opens at `at`, and returns where it closes. */
static const char *copy_string(const char *at, struct buffer *out)
{
	const char *closing = at + 1;

	while (*closing != '"')
		closing += *closing == '\\' ? 2 : 1;
	buffer_append(out, at, closing + 1 - at);
	return closing;
}

/* `compact` is our own JSON, so it is well formed. */
static void copy_indented(const char *compact, size_t depth, struct buffer *out)
{
	for (const char *at = compact; *at; at++) {
		if (*at == '"') {
			at = copy_string(at, out);
			continue;
		}
		if (*at == '}' || (*at == ']' && at[-1] != '['))
			break_line(out, --depth);
		buffer_char(out, *at);
		if (*at == '{' || (*at == '[' && at[1] != ']'))
			break_line(out, ++depth);
		else if (*at == ',')
			break_line(out, depth);
		else if (*at == ':')
			buffer_char(out, ' ');
	}
}

static struct error *append_piece(void *out, struct bytes piece)
{
	buffer_append(out, piece.data, piece.size);
	return NULL;
}

static void print_compact(const struct answer_layout *layout, const struct answer *answer,
			  struct buffer *out)
{
	struct output_stream stream = { .sink = { .write = append_piece, .context = out } };

	write_answer(&(struct json){ .stream = &stream }, layout, answer);

	struct error *error = output_stream_finish(&stream);

	out->failed |= error != NULL;
	error_destroy(error);
}

void answer_print_json(const struct answer_layout *layout, const struct answer *answer,
		       struct buffer *out)
{
	CLEANUP(buffer_deinit) struct buffer compact = {};

	if (layout->in_array)
		buffer_char(out, answer->number ? ',' : '[');
	if (layout->in_array && layout->pretty)
		break_line(out, 1);
	print_compact(layout, answer, layout->pretty ? &compact : out);
	if (layout->pretty)
		copy_indented(buffer_terminate(&compact), layout->in_array, out);
	if (!layout->in_array)
		buffer_char(out, '\n');
	out->failed |= compact.failed;
}

void answer_end_json_array(const struct answer_layout *layout, struct buffer *out)
{
	buffer_string(out, layout->pretty ? "\n]\n" : "]\n");
}
