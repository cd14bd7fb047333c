#include "views/script/draft.h"

#include "base/digits.h"

#define USUAL_TEXT_BEFORE ((size_t)64)
#define USUAL_TEXT_AFTER ((size_t)16)

/* There must be room for `usual` bytes more than `size`. */
static ALWAYS_INLINE char *copy_text(char *to, struct bytes *draft, size_t size, size_t usual)
{
	if (likely(size <= usual && usual <= draft->size))
		memcpy(to, draft->data, usual);
	else
		memcpy(to, draft->data, size);
	draft->data += size;
	draft->size -= size;
	return to + size;
}

static NEVER_INLINE void readdress(char *text, const struct rendering *rendering, u64 address)
{
	const char *tab = rendering->text;

	for (u32 i = 0; i < rendering->addresses; i++) {
		if (i)
			tab = rawmemchr(tab + 1, '\t');
		write_hex_column(text + (tab + 1 - rendering->text), address);
	}
}

/* Makes room at `at`, which moves if the buffer does. NULL when memory runs out. */
static inline char *reserve_at(struct buffer *text, const char *at, size_t size)
{
	text->size = at - text->data;
	return buffer_reserve(text, size);
}

/* The hot loop. There is room for `room` bytes, which is enough if all frames are usual ones. */
static inline char *copy_frames(struct buffer *text, char *at, size_t room, const u8 *frames,
				const u8 *end)
{
	for (struct draft_frame frame; frames < end; frames += sizeof(frame)) {
		memcpy(&frame, frames, sizeof(frame));

		const struct rendering *rendering = frame.rendering;
		size_t size = rendering->size;

		if (likely(size <= USUAL_RENDERING_SIZE))
			memcpy(at, rendering->text, USUAL_RENDERING_SIZE);
		else if ((at = reserve_at(text, at, room + size)))
			memcpy(at, rendering->text, size);
		else
			return NULL;
		if (unlikely(rendering->address != frame.address))
			readdress(at, rendering, frame.address);
		at += size;
	}
	return at;
}

void draft_expand(struct bytes *draft, struct buffer *text, size_t enough)
{
	struct bytes rest = *draft;

	for (struct draft_header header; rest.size && text->size < enough;) {
		memcpy(&header, rest.data, sizeof(header));
		rest = (struct bytes){ rest.data + sizeof(header), rest.size - sizeof(header) };

		size_t frames_size = header.frame_count * sizeof(struct draft_frame);
		size_t room = header.text_before + header.frame_count * USUAL_RENDERING_SIZE +
			      header.text_after + USUAL_TEXT_BEFORE;
		char *at = buffer_reserve(text, room);

		if (likely(at)) {
			at = copy_text(at, &rest, header.text_before, USUAL_TEXT_BEFORE);
			at = copy_frames(text, at, room, rest.data, rest.data + frames_size);
		}
		if (unlikely(!at)) {
			*draft = (struct bytes){};
			return;
		}
		rest = (struct bytes){ rest.data + frames_size, rest.size - frames_size };
		text->size = copy_text(at, &rest, header.text_after, USUAL_TEXT_AFTER) - text->data;
	}
	*draft = rest;
}
