/* The bit fields in the third word of a branch stack's entry, for reading and for writing. */
#pragma once

#include "base/common.h"

/* As a little-endian machine numbers the bits. */
struct entry_field {
	unsigned int position, width;
};

#define ENTRY_MISPREDICTED ((struct entry_field){ 0, 1 })
#define ENTRY_PREDICTED ((struct entry_field){ 1, 1 })
#define ENTRY_IN_TRANSACTION ((struct entry_field){ 2, 1 })
#define ENTRY_ABORTED ((struct entry_field){ 3, 1 })
#define ENTRY_CYCLES ((struct entry_field){ 4, 16 })
#define ENTRY_TYPE ((struct entry_field){ 20, 4 })
#define ENTRY_SPECULATION ((struct entry_field){ 24, 2 })
#define ENTRY_NEW_TYPE ((struct entry_field){ 26, 4 })
#define ENTRY_NOT_TAKEN ((struct entry_field){ 33, 1 })

/* A big-endian compiler fills bit fields from the top. */
static inline unsigned int entry_field_shift(struct entry_field field, bool big_endian)
{
	return big_endian ? 64 - field.position - field.width : field.position;
}

static inline u32 entry_field_get(u64 word, struct entry_field field, bool big_endian)
{
	return word >> entry_field_shift(field, big_endian) & (BIT(field.width) - 1);
}

/* The word in which only this field is set. `value` must fit. */
static inline u64 entry_field_of(u64 value, struct entry_field field, bool big_endian)
{
	return value << entry_field_shift(field, big_endian);
}
