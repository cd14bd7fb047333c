/*
 * What a chain that was unwound while recording says about itself: why it ends, and whether it was
 * joined from two readings of the stack. These marks are in bits of the record's `misc` that the
 * kernel leaves unused, so they take no room and other readers pass over them. They count only if
 * the event's attr has a size for stack copies although its samples have none.
 *
 * The user part of a marked chain holds each return address less one, so every address in it is
 * to be named as it stands.
 */
#pragma once

#include "formats/perfdata/record.h"
#include "unwind/stack_end.h"

#define MARK_END_SHIFT 4
#define MARK_END_MASK 0xf
#define MARK_JOINED (1 << 8)

_Static_assert(STACK_END_COUNT <= MARK_END_MASK + 1, "each end must fit in its mark");

struct chain_marks {
	enum stack_end end; /* STACK_NOT_UNWOUND if there are no marks */
	bool is_joined;
};

static inline bool event_was_unwound(const struct event *event)
{
	return event->attr.sample_stack_user && !event_has(event, SAMPLE_STACK_USER);
}

static inline u16 chain_marks_encode(struct chain_marks marks)
{
	return marks.end << MARK_END_SHIFT | (marks.is_joined ? MARK_JOINED : 0);
}

static inline struct chain_marks chain_marks_of(const struct record *record)
{
	enum stack_end end = record->misc >> MARK_END_SHIFT & MARK_END_MASK;

	if (likely(end == STACK_NOT_UNWOUND) || end >= STACK_END_COUNT ||
	    !event_was_unwound(record->event))
		return (struct chain_marks){};
	return (struct chain_marks){ end, record->misc & MARK_JOINED };
}
