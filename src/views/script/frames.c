/*
 * Addresses with their names. This is the hot path: a location is rendered once, and every later
 * frame at it is one copy.
 */
#include "base/digits.h"
#include "pipeline/chain_walk.h"
#include "pipeline/inline_frames.h"
#include "symbols/file_object.h"
#include "views/script/printer.h"

/* A style is some of NAME_FIELDS and one of these. */
#define STYLE_ONE_LINE BIT(0)
#define STYLE_CALL_CHAIN BIT(1)

/* A location's lines. Each of the first `addresses` tabs in them is followed by `address`. */
struct rendering {
	u64 address;
	u32 size;
	u16 addresses;
	bool ends_chain;
	_Alignas(u64) char text[];
};

/* Copying a constant size takes no branch, and few lines are longer. So much can always be read. */
#define USUAL_TEXT_SIZE ((size_t)112)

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
				  sizeof(*rendering) + USUAL_TEXT_SIZE);
	if (!rendering)
		return NULL;
	*rendering = header;
	rendering->size = text->size;
	memcpy(rendering->text, buffer_terminate(text), text->size);
	return rendering;
}

static NEVER_INLINE struct rendering *find_or_render(struct printer *printer, const struct frame *frame,
					u64 style)
{
	struct location *location = frame->location;

	if (!printer->memo_style)
		printer->memo_style = style;
	if (style == printer->memo_style) {
		if (!location->memo.rendering)
			location->memo.rendering = render(printer, frame, style);
		resolver_keep_memo(printer->resolver, frame, location->memo);
		return location->memo.rendering;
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

/* The same code lies at another address in another process. */
static void readdress(struct rendering *rendering, u64 address)
{
	char *tab = rendering->text;

	for (u32 i = 0; i < rendering->addresses; i++) {
		if (i)
			tab = rawmemchr(tab + 1, '\t');
		write_hex_column(tab + 1, address);
	}
	rendering->address = address;
}

struct error *print_ip(const struct line *line, u64 fields)
{
	struct printer *printer = line->printer;
	char column[1 + COLUMN_WIDTH] = " ";
	struct frame frame;

	write_hex_column(column + 1, line->sample->ip);
	buffer_append(line->out, column, sizeof(column));
	if (!(fields & NAME_FIELDS))
		return NULL;
	resolver_frame(printer->resolver, line->item->scene, line->sample->mode, line->sample->ip,
		       &frame);

	struct rendering *rendering =
		rendering_of(printer, &frame, (fields & NAME_FIELDS) | STYLE_ONE_LINE);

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

/* Where the next frame's text goes, and how far that may reach for there to be room for a usual one. */
struct pen {
	char *at, *limit;
};

/* `at` is NULL when memory runs out. */
static inline struct pen take_pen(struct buffer *out)
{
	char *room = buffer_reserve(out, USUAL_TEXT_SIZE);

	return (struct pen){ room, room ? out->data + out->capacity - USUAL_TEXT_SIZE : NULL };
}

static NEVER_INLINE struct pen print_any_frame(const struct line *line, const struct frame *frame,
					       char *at)
{
	struct rendering *rendering = rendering_of(line->printer, frame, chain_style(line));
	struct buffer *out = line->out;

	out->size = at - out->data;
	if (!rendering)
		return (struct pen){};
	if (rendering->address != frame->address)
		readdress(rendering, frame->address);
	buffer_append(out, rendering->text, rendering->size);
	return take_pen(out);
}

/* The hot path, for the style of the memos. False when memory runs out. */
static ALWAYS_INLINE bool print_frame(const struct line *line, const struct frame *frame,
				      struct pen *pen)
{
	const struct rendering *rendering = frame->memo.rendering;

	if (unlikely(!rendering || rendering->address != frame->address ||
		     rendering->size > USUAL_TEXT_SIZE || pen->at >= pen->limit)) {
		*pen = print_any_frame(line, frame, pen->at);
		return pen->at;
	}

	char *text = pen->at;

	pen->at += rendering->size;
	memcpy(text, rendering->text, USUAL_TEXT_SIZE);
	return true;
}

static NEVER_INLINE struct error *print_stack(const struct line *line, struct pen pen, bool is_plain)
{
	struct printer *printer = line->printer;
	struct stack stack;
	size_t shown = 0;

	TRY(resolver_stack(printer->resolver, line->item, line->sample, line->layout->stack_request,
			   &stack));
	for (; is_plain && shown < stack.count; shown++)
		TRY_ALLOC(print_frame(line, &stack.frames[shown], &pen));
	while (shown < stack.count) {
		const struct frame *frame = &stack.frames[shown++];

		pen = print_any_frame(line, frame, pen.at);
		TRY_ALLOC(pen.at);
		if (rendering_of(printer, frame, chain_style(line))->ends_chain)
			break;
	}
	line->out->size = pen.at - line->out->data;
	if (printer->script->session->options.keep_deferred_apart)
		print_cookie(line, shown);
	if (line_shows(line, FIELD_SYM))
		resolver_account(printer->resolver, stack.frames, shown);
	return NULL;
}

struct error *print_call_chain(const struct line *line)
{
	struct printer *printer = line->printer;
	const struct script *script = printer->script;
	bool is_plain = chain_style(line) == printer->memo_style && !script->stop_at.keys.count;
	struct buffer *out = line->out;

	buffer_char(out, '\n');

	struct pen pen = take_pen(out);
	size_t start = out->size, count = 0;

	TRY_ALLOC(pen.at);
	if (!is_plain || !line_shows(line, FIELD_SYM) || script->session->options.keep_deferred_apart)
		return print_stack(line, pen, is_plain);

	struct chain_walk walk =
		resolver_walk(printer->resolver, line->item, line->sample, line->layout->stack_request);

	if (!walk.locator)
		return print_stack(line, pen, true);
	for (const struct frame *frame; (frame = chain_walk_next(&walk)); count++)
		TRY_ALLOC(print_frame(line, frame, &pen));
	if (unlikely(!resolver_end_walk(printer->resolver, line->item, count)))
		return print_stack(line, (struct pen){ out->data + start, pen.limit }, true);
	out->size = pen.at - out->data;
	return NULL;
}
