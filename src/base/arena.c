#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

/* Blocks double between these, so that the many small arenas cost little. */
#define SMALLEST_BLOCK ((size_t)256)
#define LARGEST_SMALL_BLOCK (256 * KIB)
/* From this size on, an arena takes whole huge pages. */
#define LARGE_ARENA (2 * HUGE_PAGE_SIZE)

struct arena_block {
	struct arena_block *older;
	size_t size, total; /* its own, and with the older ones */
	_Alignas(u64) u8 data[];
};

static struct arena_block *create_block(size_t least, const struct arena_block *older)
{
	size_t size =
		MAX(least, older ? MIN(older->size, LARGEST_SMALL_BLOCK / 2) * 2 : SMALLEST_BLOCK);
	size_t before = older ? older->total : 0;
	struct arena_block *block;

	if (before >= LARGE_ARENA && least < LARGEST_SMALL_BLOCK) {
		size = HUGE_PAGE_SIZE - sizeof(*block);
		block = memory_in_huge_pages(HUGE_PAGE_SIZE);
	} else {
		block = memory_for_array(1, sizeof(*block) + size);
	}
	if (block)
		*block = (struct arena_block){ .size = size, .total = before + size };
	return block;
}

void *arena_reserve(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->newest;

	if (size > SIZE_MAX / 2)
		return NULL;
	size = align_up(size, sizeof(u64));
	if (unlikely(!block || size > block->size - arena->used)) {
		block = create_block(size, block);
		if (!block)
			return NULL;
		block->older = arena->newest;
		*arena = (struct arena){ .newest = block };
	}
	arena->used += size;
	return block->data + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory = arena_reserve(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
	size_t size;

	return __builtin_mul_overflow(count, item_size, &size) ? NULL : arena_alloc(arena, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = arena_reserve(arena, size + 1);

	if (!copy)
		return NULL;
	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	char *text = length < 0 ? NULL : arena_reserve(arena, (size_t)length + 1);

	if (text) {
		va_start(arguments, format);
		vsnprintf(text, (size_t)length + 1, format, arguments);
		va_end(arguments);
	}
	return text;
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *older = block->older;

		free(block);
		block = older;
	}
}

void arena_clear(struct arena *arena)
{
	if (arena->newest)
		free_blocks(TAKE(arena->newest->older));
	arena->used = 0;
}

void arena_deinit(struct arena *arena)
{
	free_blocks(arena->newest);
	*arena = (struct arena){};
}
