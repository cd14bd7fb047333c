/*
 * Addresses with their names. This is the hot path: a location is rendered once, and every later
 * frame at it is one entry in the draft.
 */
#include "base/digits.h"
#include "pipeline/chain_walk.h"
#include "pipeline/inline_frames.h"
#include "symbols/file_object.h"
#include "views/script/printer.h"

/* A style is some of NAME_FIELDS and one of these. */
#define STYLE_ONE_LINE BIT(0)
#define STYLE_CALL_CHAIN BIT(1)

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
		buffer_hex(out, header->address, COLUMN_WIDTH);
		header->addresses++;
		if (frames.inlined)
			render_inlined(script, out, &frames, style);
		else
			render_function(script, out, location, &frames.source, style);
		buffer_char(out, '\n');
		header->ends_chain = is_stop(script, frames.source.function);
	}
}

static struct rendering *render(struct printer *printer, const struct frame *frame, u64 style)
{
	struct rendering header = { .address = frame->address }, *rendering;
	struct buffer *text = &printer->scratch;

	text->size = 0;
	if (style & STYLE_CALL_CHAIN)
		render_chain_lines(printer->script, text, frame->location, style, &header);
	else
		render_function(printer->script, text, frame->location,
				innermost_source(frame->location), style);
	if (text->failed || text->size > UINT32_MAX)
		return NULL;
	rendering = resolver_reserve(printer->resolver, sizeof(*rendering) + text->size,
				     sizeof(*rendering) + USUAL_RENDERING_SIZE);
	if (!rendering)
		return NULL;
	*rendering = header;
	rendering->size = text->size;
	memcpy(rendering->text, buffer_terminate(text), text->size);
	return rendering;
}

static NEVER_INLINE struct rendering *find_or_render(struct printer *printer,
						     const struct frame *frame, u64 style)
{
	struct location *location = frame->location;

	if (!printer->memo_style && atomic_compare_exchange_strong(printer->script->memo_style,
								   &printer->memo_style, style))
		printer->memo_style = style;
	if (style == printer->memo_style) {
		union memo memo = location_memo(location);

		if (!memo.rendering && (memo.rendering = render(printer, frame, style)))
			location_set_memo(location, memo);
		resolver_keep_memo(printer->resolver, frame, memo);
		return memo.rendering;
	}

	struct table_slot *slot =
		table_insert(&printer->other_styles, style << 32 | location->index);

	if (slot && !slot->pointer)
		slot->pointer = render(printer, frame, style);
	return slot ? slot->pointer : NULL;
}

/* NULL when memory runs out. */
static inline struct rendering *rendering_of(struct printer *printer, const struct frame *frame,
					     u64 style)
{
	struct rendering *memo = frame->memo.rendering;

	if (likely(memo && style == printer->memo_style))
		return memo;
	return find_or_render(printer, frame, style);
}

static NEVER_INLINE struct range_rendering *render_range(struct printer *printer,
							 const struct location *location, u64 style)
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

	size_t size = sizeof(header) + text->size;
	struct range_rendering *rendering =
		resolver_reserve(printer->resolver, size, size + USUAL_RANGE_PART_SIZE);

	if (rendering) {
		*rendering = header;
		memcpy(rendering->text, text->data, text->size);
	}
	return rendering;
}

/* It follows what has been printed so far. False when memory runs out. */
static inline bool put_leaf(const struct line *line, struct leaf leaf, u64 style)
{
	union memo *memo = &leaf.range->memo;

	if (unlikely(!memo->rendering))
		memo->rendering = render_range(line->printer, leaf.range->location, style);
	prefetch_bytes(memo->rendering, 2 * CACHE_LINE);
	draft_set(line->out, &line->printer->entry, leaf, memo->rendering);
	draft_set(line->out, &line->printer->entry, leaf_offset, leaf.offset);
	return memo->rendering;
}

/* Ranges keep one rendering, in the first style that can do with them. */
static inline bool takes_range(const struct line *line, u64 style)
{
	struct printer *printer = line->printer;

	if (unlikely(!printer->range_style) && line->layout->may_take_range)
		printer->range_style = style;
	return style == printer->range_style;
}

static inline void end_frames(const struct line *line, size_t count)
{
	line->printer->entry.frames_start = line->out->size;
	line->out->size += count * sizeof(struct draft_frame);
	line->printer->entry.frames_end = line->out->size;
}

struct error *print_ip(const struct line *line, u64 fields)
{
	struct printer *printer = line->printer;
	char column[1 + COLUMN_WIDTH] = " ";
	u64 style = (fields & NAME_FIELDS) | STYLE_ONE_LINE;
	struct leaf leaf = {};
	struct frame frame;

	write_hex_column(column + 1, line->sample->ip);
	buffer_append(line->out, column, sizeof(column));
	if (!(fields & NAME_FIELDS))
		return NULL;
	if (takes_range(line, style))
		leaf = resolver_account_leaf(printer->resolver, line->item, line->sample);
	if (leaf.range) {
		TRY_ALLOC(put_leaf(line, leaf, style));
		end_frames(line, 0);
		return NULL;
	}
	resolver_frame(printer->resolver, line->item->scene, line->sample->mode, line->sample->ip,
		       &frame);

	struct rendering *rendering = rendering_of(printer, &frame, style);

	TRY_ALLOC(rendering);
	buffer_append(line->out, rendering->text, rendering->size);
	if (fields & FIELD_SYM)
		resolver_account(printer->resolver, &frame, 1);
	return NULL;
}

void print_named_address(const struct line *line, const struct frame *frame)
{
	u64 fields = line->layout->fields & NAME_FIELDS & ~FIELD_SRCLINE;
	struct rendering *rendering = rendering_of(line->printer, frame, fields | STYLE_ONE_LINE);
	char column[COLUMN_WIDTH];

	write_hex_column(column, frame->address);
	buffer_append(line->out, column, sizeof(column));
	if (rendering)
		buffer_append(line->out, rendering->text, rendering->size);
	else
		line->out->failed = true;
}

/* Stands for the user frames that a later record holds. */
static void print_cookie(const struct line *line, size_t frames_shown)
{
	const struct words *chain = &line->sample->callchain;

	if (chain->count < 2 || words_at(chain, chain->count - 2) != CONTEXT_USER_DEFERRED ||
	    frames_shown >= line->printer->script->options.max_stack)
		return;
	buffer_char(line->out, '\t');
	buffer_hex(line->out, words_at(chain, chain->count - 1), COLUMN_WIDTH);
	if (line_shows(line, FIELD_SYM))
		buffer_string(line->out, " (cookie)");
	print_object(line->out, &(struct location){}, line->layout->fields);
	buffer_char(line->out, '\n');
}

static inline u64 chain_style(const struct line *line)
{
	return (line->layout->fields & NAME_FIELDS) | STYLE_CALL_CHAIN;
}

static inline char *put_frame(char *at, const struct rendering *rendering, u64 address)
{
	return mempcpy(at, &(struct draft_frame){ rendering, address }, sizeof(struct draft_frame));
}

/* False when memory runs out. */
static inline bool put_chain_leaf(const struct line *line, struct leaf leaf, u64 address, u64 style)
{
	char *column = buffer_reserve(line->out, 1 + COLUMN_WIDTH);

	if (unlikely(!column))
		return false;
	*column = '\t';
	write_hex_column(column + 1, address);
	line->out->size += 1 + COLUMN_WIDTH;
	return put_leaf(line, leaf, style);
}

static NEVER_INLINE struct error *print_stack(const struct line *line)
{
	struct printer *printer = line->printer;
	bool may_stop = printer->script->stop_at.keys.count;
	u64 style = chain_style(line);
	struct stack_request request = line->layout->stack_request;
	struct stack stack;

	request.takes_range = takes_range(line, style);
	TRY(resolver_stack(printer->resolver, line->item, line->sample, request, &stack));
	if (stack.leaf.range)
		TRY_ALLOC(put_chain_leaf(line, stack.leaf, stack.frames->address, style));

	char *at = buffer_reserve(line->out, stack.count * sizeof(struct draft_frame));
	size_t first = !!stack.leaf.range, shown = first;

	TRY_ALLOC(at);
	while (shown < stack.count) {
		const struct frame *frame = &stack.frames[shown++];
		const struct rendering *rendering = rendering_of(printer, frame, style);

		TRY_ALLOC(rendering);
		at = put_frame(at, rendering, frame->address);
		if (unlikely(may_stop) && rendering->ends_chain)
			break;
	}
	end_frames(line, shown - first);
	if (printer->script->session->options.keep_deferred_apart)
		print_cookie(line, shown);
	if (line_shows(line, FIELD_SYM))
		resolver_account(printer->resolver, stack.frames, shown);
	return NULL;
}

struct error *print_call_chain(const struct line *line)
{
	struct printer *printer = line->printer;
	u64 style = chain_style(line), address;

	buffer_char(line->out, '\n');
	if (unlikely(style != printer->memo_style) || unlikely(!line->layout->may_walk))
		return print_stack(line);

	struct chain_walk walk = resolver_walk(printer->resolver, line->item, line->sample,
					       line->layout->stack_request);
	size_t size_before = line->out->size;
	struct leaf leaf = {};

	if (unlikely(!walk.locator))
		return print_stack(line);
	if (likely(takes_range(line, style)))
		leaf = chain_walk_take_leaf(&walk, line->item, &address);
	if (leaf.range)
		TRY_ALLOC(put_chain_leaf(line, leaf, address, style));

	char *const first = buffer_reserve(line->out, line->sample->callchain.count *
							      sizeof(struct draft_frame));
	char *at = first;

	TRY_ALLOC(first);
	for (const struct frame *frame; (frame = chain_walk_next(&walk));) {
		const struct rendering *rendering = frame->memo.rendering;

		if (unlikely(!rendering))
			TRY_ALLOC(rendering = find_or_render(printer, frame, style));
		at = put_frame(at, rendering, frame->address);
	}

	size_t count = (at - first) / sizeof(struct draft_frame);

	if (unlikely(!resolver_end_walk(printer->resolver, line->item, count + !!leaf.range))) {
		line->out->size = size_before;
		draft_set(line->out, &printer->entry, leaf, NULL);
		return print_stack(line);
	}
	end_frames(line, count);
	return NULL;
}
