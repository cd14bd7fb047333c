/* Sets of numbers as ranges: "0-3,8". */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Reads and prints `count` words of a bitmap. */
void bitmap_print(struct cursor *cursor, u64 count, size_t word_size, struct buffer *out);

/* The same for the CPU map in a record, in any of its encodings. */
void cpu_map_print(struct cursor *cursor, struct buffer *out);
