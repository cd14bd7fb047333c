#include "views/script/draft.h"

#include "base/cursor.h"
#include "base/digits.h"

#define USUAL_TEXT_BEFORE ((size_t)96)
#define USUAL_TEXT_AFTER ((size_t)16)

/* For a constant size. For memcpy(), compilers do not take the widest registers that they may. */
static ALWAYS_INLINE void copy_wide(char *to, const char *from, size_t size)
{
	typedef char wide __attribute__((vector_size(32), aligned(1), may_alias));
	size_t at = 0;

#pragma GCC unroll 4
	for (; at + sizeof(wide) <= size; at += sizeof(wide))
		*(wide *)(to + at) = *(const wide *)(from + at);
	memcpy(to + at, from + at, size - at);
}

/* There must be room for `usual` bytes more than `size`, and `readable` bytes at `from`. */
static ALWAYS_INLINE char *copy_text(char *to, const char *from, size_t size, size_t usual,
				     size_t readable)
{
	if (likely(size <= usual) && likely(usual <= readable))
		copy_wide(to, from, usual);
	else
		memcpy(to, from, size);
	return to + size;
}

static ALWAYS_INLINE const u8 *take(struct bytes *draft, size_t size)
{
	draft->data += size;
	draft->size -= size;
	return draft->data - size;
}

static ALWAYS_INLINE char *take_text(char *to, struct bytes *draft, size_t size, size_t usual)
{
	size_t readable = draft->size;

	return copy_text(to, (const char *)take(draft, size), size, usual, readable);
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

static inline size_t room_for_leaf(const struct range_rendering *leaf)
{
	return (size_t)leaf->head_size + HEX_COLUMN_WIDTH + leaf->tail_size;
}

static ALWAYS_INLINE char *write_leaf(char *at, const struct range_rendering *leaf, u64 offset)
{
	const size_t usual = USUAL_RANGE_PART_SIZE;

	at = copy_text(at, leaf->text, leaf->head_size, usual, usual);
	at += write_hex(at, offset - leaf->symbol_start) * leaf->shows_offset;
	return copy_text(at, leaf->text + leaf->head_size, leaf->tail_size, usual, usual);
}

/* The hot loop. There is room for `room` bytes, which is enough if all frames are usual ones. */
static ALWAYS_INLINE char *copy_frames(struct buffer *text, char *at, size_t room, const u8 *frames,
				       size_t size_of_all)
{
	const u8 *end = frames + size_of_all;

	for (; frames < end; frames += sizeof(u64)) {
		u64 frame = load_u64(frames, false);
		const struct rendering *rendering =
			(void *)(uintptr_t)(frame & ~(u64)DRAFT_FRAME_MOVED);
		size_t size = rendering->size;

		if (likely(size <= USUAL_RENDERING_SIZE))
			copy_wide(at, rendering->text, USUAL_RENDERING_SIZE);
		else if ((at = reserve_at(text, at, room + size)))
			memcpy(at, rendering->text, size);
		else
			return NULL;
		if (unlikely(frame & DRAFT_FRAME_MOVED)) {
			frames += sizeof(u64);
			readdress(at, rendering, load_u64(frames, false));
		}
		at += size;
	}
	return at;
}

/* False when memory runs out. */
static ALWAYS_INLINE bool expand_entry(struct bytes *draft, struct buffer *text)
{
	struct draft_header header;

	memcpy(&header, take(draft, sizeof(header)), sizeof(header));

	size_t frames_size = header.frames_size;
	size_t room = frames_size / sizeof(u64) * USUAL_RENDERING_SIZE + header.text_after +
		      MAX(USUAL_TEXT_BEFORE, USUAL_RANGE_PART_SIZE);
	char *at = buffer_reserve(
		text, header.text_before + (header.leaf ? room_for_leaf(header.leaf) : 0) + room);

	if (unlikely(!at))
		return false;
	at = take_text(at, draft, header.text_before, USUAL_TEXT_BEFORE);
	if (header.leaf)
		at = write_leaf(at, header.leaf, header.leaf_offset);
	at = copy_frames(text, at, room, take(draft, frames_size), frames_size);
	if (unlikely(!at))
		return false;
	text->size = take_text(at, draft, header.text_after, USUAL_TEXT_AFTER) - text->data;
	return true;
}

static ALWAYS_INLINE void expand(struct bytes *draft, struct buffer *text, size_t enough)
{
	struct bytes rest = *draft;

	while (rest.size && text->size < enough) {
		if (unlikely(!expand_entry(&rest, text)))
			rest.size = 0;
	}
	*draft = rest;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void expand_with_avx2(struct bytes *draft,
							     struct buffer *text, size_t enough)
{
	expand(draft, text, enough);
}
#endif

void draft_expand(struct bytes *draft, struct buffer *text, size_t enough)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2")) {
		expand_with_avx2(draft, text, enough);
		return;
	}
#endif
	expand(draft, text, enough);
}
