/* The buffers that the kernel writes records into: one for each CPU, or for each thread. */
#pragma once

#include <linux/perf_event.h>

#include "base/table.h"
#include "events/selection.h"

struct ring {
	struct perf_event_mmap_page *page;
	const u8 *data;
	size_t size; /* of the data; a power of two */
	s32 cpu, tid;
	bool was_full;	 /* at some time, a record might not have fitted */
	VECTOR(int) fds; /* of the events that write here; the first is the one mapped */
	size_t watched;	 /* those before this one have hung up */
};

/* All zeros is empty. */
struct rings {
	VECTOR(struct ring) list;
	struct table by_place;
	size_t page_size;
};

struct ring_options {
	size_t size;
	bool only_wakes; /* it is never read, and the kernel overwrites it */
};

/* Gives each instance of an open event its ring. Too much locked memory is ERROR_LIMIT. */
MUST_CHECK struct error *rings_attach(struct rings *rings, const struct selected_event *event,
				      struct ring_options options);
void rings_deinit(struct rings *rings);

/* The index in `list` of an attached instance's ring. */
size_t rings_index_of(const struct rings *rings, const struct event_instance *instance);

/* The descriptor to poll, or -1 once every task that writes here has ended. */
static inline int ring_fd(const struct ring *ring)
{
	return ring->watched < ring->fds.count ? ring->fds.items[ring->watched] : -1;
}

/* Positions only grow; a record lies at its position modulo the size. */
static inline u64 ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline u64 ring_tail(const struct ring *ring)
{
	return ring->page->data_tail;
}

/* Gives all before `position` back to the kernel. */
static inline void ring_consume(struct ring *ring, u64 position)
{
	__atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

/* The bytes from `start` up to `end`, or up to where the ring wraps if that comes first. */
static inline struct bytes ring_stretch(const struct ring *ring, u64 start, u64 end)
{
	size_t offset = start & (ring->size - 1);

	return (struct bytes){ ring->data + offset, MIN(end - start, ring->size - offset) };
}
