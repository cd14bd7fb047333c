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

/* A location's lines. Each of the first `addresses` tabs in them is followed by `address`. */
struct rendering {
	u64 address;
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

/* In a draft, these two are not aligned. */
struct draft_header {
	size_t text_before, frame_count, text_after;
	const struct range_rendering *leaf; /* immutable; NULL if there is no such leaf */
	u64 leaf_offset;		    /* in the object */
};

struct draft_frame {
	const struct rendering *rendering; /* immutable */
	u64 address;			   /* the same code lies elsewhere in another process */
};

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
	draft_set(draft, entry, frame_count,
		  (entry->frames_end - entry->frames_start) / sizeof(struct draft_frame));
	draft_set(draft, entry, text_after, draft->size - entry->frames_end);
}

/* Takes entries from the front of `draft`, until it is empty or `text` has `enough` bytes. */
void draft_expand(struct bytes *draft, struct buffer *text, size_t enough);
