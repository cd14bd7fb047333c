/* Fast hashes for tables in memory. Their values must never show in output. */
#pragma once

#include "base/cursor.h"

static inline u64 hash_u64(u64 value)
{
	value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return value ^ value >> 32;
}

static inline u64 hash_bytes(const void *data, size_t size)
{
	const u8 *at = data;
	u64 hash = size, tail = 0;

	for (; size >= sizeof(u64); at += sizeof(u64), size -= sizeof(u64)) {
		hash = (hash ^ load_u64(at, false)) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	while (size--)
		tail = tail << 8 | *at++;
	return hash_u64(hash ^ tail);
}
