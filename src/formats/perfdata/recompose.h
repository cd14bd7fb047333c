/* Writes a sample again with a part of it changed: its stack copy, or its time and period. */
#pragma once

#include "formats/perfdata/compose.h"

/* Whether the samples have a call chain, user registers and a stack copy, as these need. */
bool event_has_stack_copies(const struct event *event);

/* The same sample with another copy, whose size is a multiple of eight bytes. */
void recompose_with_stack(struct composer *out, const struct record *record,
			  const struct sample *sample, struct bytes stack);

/* The user part of a call chain, to stand in place of the means to find it. */
struct plain_chain {
	const u64 *addresses; /* leaf first; with none, the sample's own chain stays as it is */
	size_t count;
	u16 misc; /* added to that of the record */
	bool keeps_registers;
};

/* What the attr of such samples becomes. It still gives the size of the copies. */
void attr_make_plain(struct attr *attr, bool keeps_registers);

/* How many addresses the record has room for. */
size_t plain_chain_room(const struct record *record, const struct sample *sample);

void recompose_with_chain(struct composer *out, const struct record *record,
			  const struct sample *sample, const struct plain_chain *chain);

/* For any well-formed sample that has a time and a period: the same, with others. */
void recompose_with_times(struct composer *out, const struct record *record, u64 time, u64 period);
