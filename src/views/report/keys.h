/* What rows can be told apart and sorted by, and the figures that they sum. */
#pragma once

#include "base/text.h"
#include "profile/details.h"
#include "views/data_source.h"
#include "views/report/frames.h"

/* One frame in one stack: all that a key can ask about. */
struct occurrence {
	const struct report_frames *frames;
	u32 stack;
	const struct report_frame *frame; /* in a branch, the target */
	const struct key *key;		  /* that is asking */
	u64 samples;			  /* in a row's occurrence, the row's own */
};

struct key_value {
	u64 identity; /* equal for the occurrences of one row; must not show in output */
	/* Rows are ordered by text, those with none last, and then by number. */
	const char *text;
	s64 number;
};

static inline struct key_value key_value_of_text(const char *text)
{
	return (struct key_value){ .identity = (uintptr_t)text, .text = text };
}

static inline struct key_value key_value_of_number(s64 number)
{
	return (struct key_value){ .identity = number, .number = number };
}

enum key_trait {
	KEY_OF_THREAD = 1 << 0, /* the same for every frame of a stack */
	KEY_OF_BRANCH = 1 << 1,
	KEY_OF_SOURCE = 1 << 2, /* looks at the source of a branch in place of the target */
	KEY_NEEDS_CPU = 1 << 3,
	KEY_NEEDS_ADDRESSES = 1 << 4,
	KEY_NEEDS_LINES = 1 << 5,
	KEY_DESCENDS = 1 << 6,
	KEY_NUMBER_COMES_LAST = 1 << 7, /* it only orders rows that all other keys leave tied */
	KEY_IS_PADDED = 1 << 8,		/* even at the end of a line */
	KEY_ALIGNS_RIGHT = 1 << 9,
	KEY_NEEDS_TRACE = 1 << 10,
	KEY_NEEDS_PARENTS = 1 << 11,
};

struct key {
	const char *name, *header;
	u64 traits;
	struct key_value (*value)(const struct occurrence *occurrence);
	void (*write)(const struct occurrence *occurrence, const struct report_options *options,
		      struct buffer *out);
	/* How wide the row makes the column. If NULL, as wide as what it writes. */
	size_t (*width)(const struct occurrence *occurrence, const struct report_options *options,
			size_t written);
	enum detail detail;
	unsigned int least_width;
	enum data_source_part part; /* of DETAIL_DATA_SOURCE */
};

/* It ends with a key that has no name. */
extern const struct key detail_keys[];

/* The letter in brackets before a name. */
char mode_mark(enum cpu_mode mode);

enum figure {
	FIGURE_SELF,
	FIGURE_KERNEL,
	FIGURE_USER,
	FIGURE_GUEST_KERNEL,
	FIGURE_GUEST_USER,
	FIGURE_CHILDREN,
	FIGURE_SAMPLES,
	/* A period counts for less here, the more threads were running beside its own. */
	FIGURE_LATENCY,
	FIGURE_LATENCY_CHILDREN,
	FIGURE_WEIGHT,
	FIGURE_INSTRUCTION_LATENCY,
	FIGURE_RETIRE_LATENCY,
	FIGURE_COUNT,
};

struct figure_column {
	const char *name, *header;
	enum figure figure;
	enum {
		SHOWN_AS_SUM,
		SHOWN_AS_SHARE,
		SHOWN_AS_MEAN,
	} form;
	unsigned int width;
	enum detail detail; /* that it is worked out from */
};

/* Names may be abbreviated, and in either case. These give NULL if nothing matches. */
const struct key *key_find(struct text name);
const struct figure_column *figure_column_find(struct text name);

/* The occurrence as the key's functions want it. */
static inline struct occurrence key_occurrence(const struct key *key, struct occurrence occurrence)
{
	occurrence.key = key;
	if (key->traits & KEY_OF_SOURCE)
		occurrence.frame =
			sampled_frame(occurrence.frames, stack_locations(occurrence.frames->profile,
									 occurrence.stack)[1]);
	return occurrence;
}

static inline struct key_value key_value_at(const struct key *key, struct occurrence occurrence)
{
	occurrence = key_occurrence(key, occurrence);
	return key->value(&occurrence);
}
