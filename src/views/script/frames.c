/*
 * Puts a sample's addresses in the draft. This is the hot path: a location or a name range is
 * rendered once, and every later frame there only points to that.
 */
#include "base/digits.h"
#include "pipeline/chain_walk.h"
#include "views/script/renderings.h"

/* NULL when memory runs out. */
static inline struct rendering *rendering_of(struct printer *printer, const struct frame *frame,
					     u64 style)
{
	struct rendering *memo = frame->memo.rendering;

	if (likely(memo && style == printer->memo_style))
		return memo;
	return find_or_render(printer, frame, style);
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

static inline void end_frames(const struct line *line, size_t size)
{
	line->printer->entry.frames_start = line->out->size;
	line->out->size += size;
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

	char *at = buffer_reserve(line->out, stack.count * DRAFT_FRAME_SIZE_MAX);
	const char *first = at;
	size_t shown = !!stack.leaf.range;

	TRY_ALLOC(at);
	while (shown < stack.count) {
		const struct frame *frame = &stack.frames[shown++];
		const struct rendering *rendering = rendering_of(printer, frame, style);

		TRY_ALLOC(rendering);
		at = draft_put_frame(at, rendering, frame);
		if (unlikely(may_stop) && rendering->ends_chain)
			break;
	}
	end_frames(line, at - first);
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

	char *const first =
		buffer_reserve(line->out, line->sample->callchain.count * DRAFT_FRAME_SIZE_MAX);
	char *at = first;
	size_t count = 0;

	TRY_ALLOC(first);
	for (const struct frame *frame; (frame = chain_walk_next(&walk)); count++) {
		const struct rendering *rendering = frame->memo.rendering;

		if (unlikely(!rendering))
			TRY_ALLOC(rendering = find_or_render(printer, frame, style));
		at = draft_put_frame(at, rendering, frame);
	}
	if (unlikely(!resolver_end_walk(printer->resolver, line->item, count + !!leaf.range))) {
		line->out->size = size_before;
		draft_set(line->out, &printer->entry, leaf, NULL);
		return print_stack(line);
	}
	end_frames(line, at - first);
	return NULL;
}
