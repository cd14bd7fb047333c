#include "views/script/renderings.h"

#include "base/digits.h"
#include "pipeline/inline_frames.h"
#include "symbols/file_object.h"

static void print_name(struct buffer *out, const char *name, u64 offset, u64 fields)
{
	buffer_printable(out, name);
	if (fields & FIELD_SYMOFF) {
		buffer_string(out, "+0x");
		buffer_hex(out, offset, 0);
	}
}

void print_symbol(struct buffer *out, const struct location *location, u64 fields)
{
	if (location->symbol.name)
		print_name(out, location->symbol.name, location->symbol.offset, fields);
	else
		buffer_string(out, "[unknown]");
}

bool has_file_offset(const struct location *location)
{
	if (!location->object)
		return false;

	enum object_kind kind = location->object->identity.kind;

	return kind == OBJECT_FILE || kind == OBJECT_VDSO || kind == OBJECT_ANONYMOUS;
}

void print_object(struct buffer *out, const struct location *location, u64 fields)
{
	if (!(fields & FIELD_DSO))
		return;

	struct object *object = location->object;
	u64 offset = location->offset;
	const char *file =
		object && (fields & FIELD_DSOFF) ? object_file_position(object, &offset) : NULL;

	buffer_string(out, " (");
	if (file)
		buffer_printable(out, file);
	else
		buffer_printable(out, object ? object_display_name(object) : "[unknown]");
	if (file || ((fields & FIELD_DSOFF) && has_file_offset(location))) {
		buffer_string(out, "+0x");
		buffer_hex(out, offset, 0);
	}
	buffer_char(out, ')');
}

/* What addr2line and objdump take. */
static u64 link_address(const struct location *location)
{
	u64 address;

	if (location->object->identity.kind == OBJECT_FILE &&
	    file_object_address(location->object, location->offset, &address))
		return address;
	return location->offset;
}

/* `source` is NULL if there is none. */
static void print_source(const struct script *script, struct buffer *out,
			 const struct location *location, const struct source_frame *source)
{
	CLEANUP(buffer_deinit) struct buffer name = {};

	if (!location->object)
		return;
	buffer_string(out, "\n  ");
	if (source && source->file) {
		buffer_printable(out, script->options.full_source_path ? source->file :
									 base_name(source->file));
		buffer_char(out, ':');
		buffer_decimal(out, source->line, 0);
	} else if (location->source_count > 1) {
		buffer_string(out, "??:0");
	} else {
		object_short_name(location->object, &name);
		buffer_printable(out, buffer_terminate(&name));
		buffer_printf(out, "[%" PRIx64 "]", link_address(location));
		out->failed |= name.failed;
	}
}

static const struct source_frame *innermost_source(const struct location *location)
{
	return location->source_count ? location->source : NULL;
}

void print_source_line(const struct line *line, const struct location *location)
{
	print_source(line->printer->script, line->out, location, innermost_source(location));
}

static void render_function(const struct script *script, struct buffer *out,
			    const struct location *location, const struct source_frame *source,
			    u64 style)
{
	if (style & FIELD_SYM) {
		buffer_char(out, ' ');
		print_symbol(out, location, style);
	}
	print_object(out, location, style);
	if (style & FIELD_SRCLINE)
		print_source(script, out, location, source);
}

static void render_inlined(const struct script *script, struct buffer *out,
			   const struct inline_frames *frames, u64 style)
{
	if (style & FIELD_SYM) {
		buffer_char(out, ' ');
		print_name(out, inline_frames_name(frames), frames->location->symbol.offset, style);
	}
	if (style & FIELD_SRCLINE)
		print_source(script, out, frames->location, &frames->source);
	buffer_string(out, " (inlined)");
}

static bool is_stop(const struct script *script, const char *function)
{
	return script->stop_at.keys.count && function &&
	       interner_find(&script->stop_at, function, strlen(function)) != INTERNER_NONE;
}

static void render_chain_lines(const struct script *script, struct buffer *out,
			       const struct location *location, u64 style, struct rendering *header)
{
	/* Without a name or a line, an inlined frame would only repeat an address. */
	bool expands = (style & (FIELD_SYM | FIELD_SRCLINE)) && location->symbol.name;
	struct inline_frames frames = inline_frames_of(location, expands);

	if (script->options.hide_unresolved && !location->symbol.name)
		return;
	while (!header->ends_chain && inline_frames_next(&frames)) {
		buffer_char(out, '\t');
		buffer_hex(out, location->first_address, COLUMN_WIDTH);
		header->addresses++;
		if (frames.inlined)
			render_inlined(script, out, &frames, style);
		else
			render_function(script, out, location, &frames.source, style);
		buffer_char(out, '\n');
		header->ends_chain = is_stop(script, frames.source.function);
	}
}

static struct rendering *render(struct printer *printer, const struct location *location, u64 style)
{
	struct rendering header = {}, *rendering;
	struct buffer *text = &printer->scratch;

	text->size = 0;
	if (style & STYLE_CALL_CHAIN)
		render_chain_lines(printer->script, text, location, style, &header);
	else
		render_function(printer->script, text, location, innermost_source(location), style);
	if (text->failed || text->size > UINT32_MAX)
		return NULL;
	rendering = resolver_reserve(printer->resolver,
				     sizeof(*rendering) + MAX(text->size, USUAL_RENDERING_SIZE));
	if (!rendering)
		return NULL;
	*rendering = header;
	rendering->size = text->size;
	memcpy(rendering->text, buffer_terminate(text), text->size);
	return rendering;
}

struct rendering *find_or_render(struct printer *printer, const struct frame *frame, u64 style)
{
	struct location *location = frame->location;

	if (!printer->memo_style && atomic_compare_exchange_strong(printer->script->memo_style,
								   &printer->memo_style, style))
		printer->memo_style = style;
	if (style == printer->memo_style) {
		union memo memo = location_memo(location);

		if (!memo.rendering && (memo.rendering = render(printer, location, style)))
			location_set_memo(location, memo);
		resolver_keep_memo(printer->resolver, frame, memo);
		return memo.rendering;
	}

	struct table_slot *slot =
		table_insert(&printer->other_styles, style << 32 | location->index);

	if (slot && !slot->pointer)
		slot->pointer = render(printer, location, style);
	return slot ? slot->pointer : NULL;
}

struct range_rendering *render_range(struct printer *printer, const struct location *location,
				     u64 style)
{
	struct range_rendering header = {
		.symbol_start = location->offset - location->symbol.offset,
		.shows_offset = location->symbol.name && (style & FIELD_SYMOFF),
	};
	struct buffer *text = &printer->scratch;

	text->size = 0;
	buffer_char(text, ' ');
	print_symbol(text, location, style & ~FIELD_SYMOFF);
	if (header.shows_offset)
		buffer_string(text, "+0x");
	header.head_size = text->size;
	print_object(text, location, style);
	if (style & STYLE_CALL_CHAIN)
		buffer_char(text, '\n');
	header.tail_size = text->size - header.head_size;
	if (text->failed || text->size > UINT32_MAX)
		return NULL;

	size_t size =
		sizeof(header) + header.head_size + MAX(header.tail_size, USUAL_RANGE_PART_SIZE);
	struct range_rendering *rendering = resolver_reserve(printer->resolver, size);

	if (rendering) {
		*rendering = header;
		memcpy(rendering->text, text->data, text->size);
	}
	return rendering;
}
