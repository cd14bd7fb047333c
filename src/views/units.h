/* Shares, sizes and dates as perf prints them. */
#pragma once

#include <time.h>

#include "base/buffer.h"

static inline double percent_of(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline void print_size(struct buffer *out, u64 size)
{
	const char *unit = "BKMG";

	for (; size / KIB > 1 && unit[1]; unit++)
		size /= KIB;
	buffer_decimal(out, size, 0);
	buffer_char(out, *unit);
}

static inline void print_page_size(struct buffer *out, u64 size)
{
	if (size)
		print_size(out, size);
	else
		buffer_string(out, "N/A");
}

/* In local time. A macro, so that the compiler can check the format. */
#define print_date(out, format, seconds)                                                \
	do {                                                                            \
		time_t seconds_ = (seconds);                                            \
		char date_[64];                                                         \
		struct tm local_;                                                       \
                                                                                        \
		if (localtime_r(&seconds_, &local_))                                    \
			buffer_append(out, date_,                                       \
				      strftime(date_, sizeof(date_), format, &local_)); \
	} while (0)
