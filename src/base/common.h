/*
 * What every layer builds on, and what knows nothing of profiles.
 *
 * A failure is a struct error (error.h), and what a person should hear goes to a log (log.h). Bytes
 * from outside are read through a cursor (cursor.h), which checks each read, and text is built in a
 * buffer (buffer.h). There is one container of each kind: vector.h, table.h, interner.h and
 * arena.h. All zeros is an empty one, and each says when memory runs out. Threads come from
 * parallel.h, and once.h builds shared data on first use.
 *
 * This header has the integer names, the attributes and the few macros that every file uses.
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define MUST_CHECK __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define FALLTHROUGH __attribute__((fallthrough))

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((u64)1 << 30)
#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* These evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Moves a pointer out of a variable that has a cleanup. */
#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})

#define HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Borrowed bytes. */
struct bytes {
	const u8 *data;
	size_t size;
};

static inline void free_pointer(void *variable)
{
	free(*(void **)variable);
}

/* `alignment` is a power of two. */
static inline u64 align_up(u64 value, u64 alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

static inline u64 add_saturating(u64 a, u64 b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

#define CACHE_LINE ((size_t)64)

/* For a constant size. For an assignment or one memset(), GCC would use the slow `rep stos`. */
static ALWAYS_INLINE void clear_small(void *data, size_t size)
{
	const size_t step = 32;

#pragma GCC unroll 16
	for (size_t at = 0; at < size; at += step)
		memset((u8 *)data + at, 0, MIN(step, size - at));
}

/* These start to load memory into the CPU's cache. The bytes need not exist. */
static inline void prefetch_line(const void *data)
{
	__builtin_prefetch(data);
	/* GCC drops the calls to a function whose only effect is a prefetch. */
	__asm__ volatile("");
}

static inline void prefetch_bytes(const void *data, size_t size)
{
#pragma GCC unroll 4
	for (size_t at = 0; at < size; at += CACHE_LINE)
		prefetch_line((const char *)data + at);
}

/* These bytes should leave the cache first, and so spare what is used again and again. */
static inline void prefetch_for_one_use(const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)data + at, 0, 0);
	__asm__ volatile("");
}
