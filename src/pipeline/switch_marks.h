/*
 * What a recorder of waits adds to the switch records that it makes up. Like a chain's marks, these
 * are in bits of `misc` that the kernel leaves unused, and other readers pass over them.
 */
#pragma once

#include "formats/perfdata/record.h"

/* On a switch-out: the wait is the sum of several, all of this class. */
#define MARK_WAIT_CLASS_SHIFT 4
#define WAIT_CLASS_COUNT 16
/* On a switch-in: the thread's time is not recorded from here until its next record. */
#define MARK_UNTIMED (1 << 8)

/*
 * Waits are of one class if their lengths lie between the same powers of two. Class 1 has all
 * under 33 µs. Those of over half a second are each a case of its own, and have the class 0.
 */
static inline unsigned int wait_class_of(u64 length)
{
	unsigned int number = 1;

	for (length >>= 15; length; length >>= 1)
		number++;
	return number < WAIT_CLASS_COUNT ? number : 0;
}

/* 0 unless the record begins a sum of waits. */
static inline unsigned int marked_wait_class(const struct record *record)
{
	return record->misc >> MARK_WAIT_CLASS_SHIFT & (WAIT_CLASS_COUNT - 1);
}
