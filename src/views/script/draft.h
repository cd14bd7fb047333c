/*
 * Text in a short form, in which a frame is a pointer to its rendering. A batch's text can be too
 * large for the CPU's cache, and it would push out all that the next batch needs. Its draft is not,
 * and is expanded piece by piece as it goes out. A draft is also cheap to keep waiting.
 *
 * It is a row of entries, one for each sample or record: a header, some text, the frames, more
 * text.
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

/* So much of its text can always be read. Copying a constant size is quickest, and few are longer.
 */
#define USUAL_RENDERING_SIZE ((size_t)112)

/* In a draft, these two are not aligned. */
struct draft_header {
	size_t text_before, frame_count, text_after;
};

struct draft_frame {
	const struct rendering *rendering; /* immutable */
	u64 address;			   /* the same code lies elsewhere in another process */
};

/* An entry in the making. Its text is appended to the draft as to any buffer. */
struct draft_entry {
	size_t start;
	size_t frames_start, frames_end; /* equal if it has none */
};

static inline struct draft_entry draft_begin(struct buffer *draft)
{
	size_t start = draft->size;

	buffer_append(draft, &(struct draft_header){}, sizeof(struct draft_header));
	return (struct draft_entry){ start, draft->size, draft->size };
}

static inline void draft_end(struct buffer *draft, const struct draft_entry *entry)
{
	if (unlikely(draft->failed))
		return;

	const struct draft_header header = {
		entry->frames_start - entry->start - sizeof(header),
		(entry->frames_end - entry->frames_start) / sizeof(struct draft_frame),
		draft->size - entry->frames_end,
	};

	memcpy(draft->data + entry->start, &header, sizeof(header));
}

/* Takes entries from the front of `draft`, until it is empty or `text` has `enough` bytes. */
void draft_expand(struct bytes *draft, struct buffer *text, size_t enough);
