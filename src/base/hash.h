/* Fast hashes for tables in memory. Their values must never show in output. */
#pragma once

#include "base/cursor.h"

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* The quickest, for a cache, where a collision costs little. */
static inline u64 hash_bits(u64 value, unsigned int bits)
{
	return value * HASH_MULTIPLIER >> (64 - bits);
}

static inline u64 hash_u64(u64 value)
{
	value = (value ^ value >> 32) * HASH_MULTIPLIER;
	value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return value ^ value >> 32;
}

/* Adds a word to the hash of those before it. */
static inline u64 hash_step(u64 hash, u64 word)
{
	hash = (hash ^ word) * HASH_MULTIPLIER;
	return hash ^ hash >> 32;
}

static inline u64 hash_bytes(const void *data, size_t size)
{
	const u8 *at = data;
	u64 hash = size, tail = 0;

	for (; size >= sizeof(u64); at += sizeof(u64), size -= sizeof(u64))
		hash = hash_step(hash, load_u64(at, false));
	while (size--)
		tail = tail << 8 | *at++;
	return hash_u64(hash ^ tail);
}
