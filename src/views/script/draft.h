/*
 * Text in a short form, in which a frame is a pointer to its rendering. A batch's text can be too
 * large for the CPU's cache, and it would push out all that the next batch needs. Its draft is not,
 * and is expanded piece by piece as it goes out. A draft is also cheap to keep waiting.
 *
 * It is a row of entries, one for each sample or record: a header, some text, a leaf that was found
 * by its range, the other frames, more text.
 */
#pragma once

#include "base/buffer.h"
#include "pipeline/resolver.h"

/* A location's lines. Its first address follows each of the first `addresses` tabs in them. */
struct rendering {
	u32 size;
	u16 addresses;
	bool ends_chain;
	_Alignas(u64) char text[];
};

/* It has room for at least so much. Copying a constant size is quickest, and few are longer. */
#define USUAL_RENDERING_SIZE ((size_t)112)

/* What follows an address in a range. The offset in the symbol comes between the two parts. */
struct range_rendering {
	u64 symbol_start; /* in the object */
	u32 head_size, tail_size;
	bool shows_offset;
	char text[];
};

/* It has room for at least so much from the start of either part. */
#define USUAL_RANGE_PART_SIZE ((size_t)64)

/* Nothing in a draft is aligned. */
struct draft_header {
	u32 text_before, frames_size; /* the size of a record bounds these */
	size_t text_after;
	const struct range_rendering *leaf; /* immutable; NULL if there is no such leaf */
	u64 leaf_offset;		    /* in the object */
};

/*
 * A frame is a pointer to its rendering, which is immutable. The same code lies elsewhere in
 * another process: the pointer then has this bit set, and the frame's own address follows it.
 */
#define DRAFT_FRAME_MOVED 1
#define DRAFT_FRAME_SIZE_MAX (2 * sizeof(u64))

/* There must be room for the largest. Returns the frame's end. */
static inline char *draft_put_frame(char *at, const struct rendering *rendering,
				    const struct frame *frame)
{
	u64 words[] = { (uintptr_t)rendering, frame->address };

	if (likely(frame->is_at_first_address))
		return mempcpy(at, words, sizeof(*words));
	words[0] |= DRAFT_FRAME_MOVED;
	return mempcpy(at, words, sizeof(words));
}

/*
 * An entry in the making. Its text is appended to the draft as to any buffer. It is written and
 * read field by field, since a wide read of what was just written piecemeal stalls the CPU.
 */
struct draft_entry {
	size_t start;
	size_t frames_start, frames_end; /* equal if it has none */
};

#define draft_set(draft, entry, field, value)                                         \
	memcpy((draft)->data + (entry)->start + offsetof(struct draft_header, field), \
	       &(typeof((struct draft_header){}.field)){ value },                     \
	       sizeof((struct draft_header){}.field))

/* False when memory runs out. */
MUST_CHECK static inline bool draft_begin(struct buffer *draft, struct draft_entry *entry)
{
	if (unlikely(!buffer_reserve(draft, sizeof(struct draft_header))))
		return false;
	entry->start = draft->size;
	draft->size += sizeof(struct draft_header);
	entry->frames_start = entry->frames_end = draft->size;
	draft_set(draft, entry, leaf, NULL);
	return true;
}

static inline void draft_end(struct buffer *draft, const struct draft_entry *entry)
{
	draft_set(draft, entry, text_before,
		  entry->frames_start - entry->start - sizeof(struct draft_header));
	draft_set(draft, entry, frames_size, entry->frames_end - entry->frames_start);
	draft_set(draft, entry, text_after, draft->size - entry->frames_end);
}

/* Takes entries from the front of `draft`, until it is empty or `text` has `enough` bytes. */
void draft_expand(struct bytes *draft, struct buffer *text, size_t enough);
