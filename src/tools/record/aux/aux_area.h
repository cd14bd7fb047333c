/* The buffer beside a ring that the hardware writes its trace into. Main thread only. */
#pragma once

#include "events/ring.h"
#include "formats/perfdata/writer.h"

struct aux_area {
	struct perf_event_mmap_page *page; /* its ring's */
	const u8 *data;
	size_t size; /* a power of two */
	u32 index;   /* of its ring */
	s32 cpu, tid;
	u64 saved; /* the position up to which the file has it */
};

static inline u64 aux_area_head(const struct aux_area *area)
{
	return __atomic_load_n(&area->page->aux_head, __ATOMIC_ACQUIRE);
}

/* Writes what is new as a RECORD_AUXTRACE, and gives its room back. */
MUST_CHECK struct error *aux_area_drain(struct aux_area *area, struct writer *writer);

/*
 * Writes the latest of what an area that overwrites holds, while the hardware is stopped. With
 * `head_wraps`, its head is a place in the area rather than a count of all bytes written.
 */
MUST_CHECK struct error *aux_area_snapshot(struct aux_area *area, bool head_wraps,
					   struct writer *writer);
