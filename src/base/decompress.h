/* Whole buffers of xz, zstd, gzip or zlib, with a cap on what comes out. Any thread may call. */
#pragma once

#include "base/buffer.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_XZ,
	COMPRESSION_ZSTD,
	COMPRESSION_GZIP,
	COMPRESSION_ZLIB, /* has no magic number, so it is never detected */
};

enum compression compression_detect(struct bytes start);

/* A cap that real files stay far below, and that keeps memory in proportion to the input. */
u64 decompress_limit(u64 input_size);

/* Appends, and fails soon after passing `limit` bytes. Errors do not name the file. */
MUST_CHECK struct error *decompress(enum compression compression, struct bytes input, u64 limit,
				    struct buffer *output);

/* Faster, for zlib and zstd where the size is known. False unless exactly `size` bytes result. */
MUST_CHECK bool decompress_exact(enum compression compression, struct bytes input, void *output,
				 size_t size);

/* For streams of any length. Mostly empty 64 KiB stack copies shrink about 2,000 times. */
#define EXPANSION_LIMIT 10000

static inline bool expansion_is_bomb(u64 bytes_in, u64 bytes_out)
{
	const u64 always_allowed = 256 * MIB;

	return bytes_out > always_allowed + bytes_in * EXPANSION_LIMIT;
}
