/* A typed growable array. All zeros is empty. The macros evaluate `vector` more than once. */
#pragma once

#include "base/common.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): types and declarators cannot be parenthesized */
#define VECTOR(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

#define vector_for_each(item, vector)                          \
	for (typeof(*(vector)->items) *item = (vector)->items; \
	     item && item < (vector)->items + (vector)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Makes room for `wanted` items in all. False when memory runs out, as for all that grow. */
#define vector_reserve(vector, wanted)             \
	(likely((wanted) <= (vector)->capacity) || \
	 vector_grow(&(vector)->items, &(vector)->capacity, wanted, sizeof(*(vector)->items)))

#define vector_push(vector, ...)                        \
	(vector_reserve(vector, (vector)->count + 1) && \
	 ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

/* Grows to at least `wanted` items; the new ones are zero. */
#define vector_extend(vector, wanted)                                       \
	((wanted) <= (vector)->count ||                                     \
	 (vector_reserve(vector, wanted) &&                                 \
	  (memset((vector)->items + (vector)->count, 0,                     \
		  ((wanted) - (vector)->count) * sizeof(*(vector)->items)), \
	   (vector)->count = (wanted), true)))

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define vector_deinit(vector) (free((vector)->items), (void)memset(vector, 0, sizeof(*(vector))))

/* For local vectors: AUTO_FREE frees the items, as they are the first member. */

MUST_CHECK bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* For one that is going to be large. Otherwise as vector_grow(). */
MUST_CHECK bool vector_move_to_huge_pages(void *items, size_t *capacity, size_t wanted,
					  size_t item_size);

/* How many of the ascending u64 keys, `stride` bytes apart, are at most `value`. */
static inline size_t count_at_most(const void *keys, size_t count, size_t stride, u64 value)
{
	size_t low = 0;

	if (!count)
		return 0;
	/* In this form it compiles to no branch that the CPU could guess wrong. */
	for (size_t half; (half = count / 2); count -= half)
		low += half & -(size_t)(*(const u64 *)((const char *)keys +
						       (low + half) * stride) <= value);
	return low + (*(const u64 *)((const char *)keys + low * stride) <= value);
}

/* In a vector sorted by the u64 `member`: the last item with at most `value` there, or NULL. */
#define vector_floor(vector, member, value)                                                      \
	({                                                                                       \
		size_t below_ = (vector)->count ?                                                \
					count_at_most(&(vector)->items->member, (vector)->count, \
						      sizeof(*(vector)->items), value) :         \
					0;                                                       \
		below_ ? &(vector)->items[below_ - 1] : NULL;                                    \
	})
