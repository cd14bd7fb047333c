#include "views/cpu_list.h"

#include <limits.h>

enum cpu_map_encoding {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE
};

/* Takes numbers in ascending order. */
struct ranges {
	struct buffer *out;
	bool started;
	s64 first, last;
};

static void end_range(const struct ranges *ranges)
{
	if (!ranges->started)
		return;
	buffer_signed(ranges->out, ranges->first, 0);
	if (ranges->last > ranges->first) {
		buffer_char(ranges->out, '-');
		buffer_signed(ranges->out, ranges->last, 0);
	}
}

static void add_number(struct ranges *ranges, s64 number)
{
	if (!ranges->started || number != ranges->last + 1) {
		end_range(ranges);
		if (ranges->started)
			buffer_char(ranges->out, ',');
		ranges->first = number;
	}
	ranges->last = number;
	ranges->started = true;
}

void bitmap_print(struct cursor *cursor, u64 count, size_t word_size, struct buffer *out)
{
	struct ranges ranges = { .out = out };

	for (u64 i = 0; i < count && !cursor->failed; i++) {
		for (u64 word = cursor_uint(cursor, word_size); word; word &= word - 1)
			add_number(&ranges,
				   (s64)(i * word_size * CHAR_BIT + __builtin_ctzll(word)));
	}
	end_range(&ranges);
}

void cpu_map_print(struct cursor *cursor, struct buffer *out)
{
	struct ranges ranges = { .out = out };
	u16 encoding = cursor_u16(cursor);

	if (encoding == CPU_MAP_RANGE) {
		bool any_cpu = cursor_u8(cursor);

		cursor_skip(cursor, 1);
		if (any_cpu)
			add_number(&ranges, -1);
		add_number(&ranges, (s16)cursor_u16(cursor));
		ranges.last = (s16)cursor_u16(cursor);
	} else if (encoding == CPU_MAP_LIST) {
		for (u16 count = cursor_u16(cursor); count && !cursor->failed; count--)
			add_number(&ranges, (s16)cursor_u16(cursor));
	} else {
		u16 count = cursor_u16(cursor), word_size = cursor_u16(cursor);

		cursor_skip(cursor, word_size == sizeof(u64) ? sizeof(u32) : 0);
		bitmap_print(cursor, count, word_size, out);
	}
	end_range(&ranges);
}
