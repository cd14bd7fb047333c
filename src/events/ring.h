/* The buffers that the kernel writes records into: one for each CPU, or for each thread. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>

#include "base/table.h"
#include "events/destination.h"
#include "events/selection.h"

struct ring {
	struct perf_event_mmap_page *page;
	struct bytes data; /* its size is a power of two */
	struct bytes aux;  /* the area beside it that hardware writes a trace into, if any */
	s32 cpu, tid;
	/*
	 * The kernel writes it backwards, over the oldest records, and it is read only when asked.
	 */
	bool is_backward;
	u64 snapshot_head;  /* of such a ring, when it was last read */
	bool is_expendable; /* so are the events that write here */
	bool is_lent;	    /* another thread waits for it and drains it */
	bool was_full;	    /* at some time, a record might not have fitted */
	VECTOR(int) fds;    /* of the events that write here; the first is the one mapped */
	size_t watched;	    /* those before this one have hung up */
};

/* All zeros is empty. */
struct rings {
	VECTOR(struct ring) list;
	struct table by_place;
	size_t page_size;
};

/* Sizes are powers of two. What is overwritten never makes the kernel wait for us. */
struct ring_options {
	size_t size, aux_size;
	bool overwrites, overwrites_aux;
};

/*
 * Gives each instance of an open event its ring, which it shares with the events that were attached
 * before. `options` are for the rings that are new. Too much locked memory is ERROR_LIMIT.
 */
MUST_CHECK struct error *rings_attach(struct rings *rings, const struct selected_event *event,
				      struct ring_options options);
void rings_deinit(struct rings *rings);

/* The index in `list` of an attached instance's ring. */
size_t rings_index_of(const struct rings *rings, const struct event_instance *instance);

/* What to poll for a ring. Polling takes the wake-up, so only one thread may do it. */
struct pollfd ring_prepare_wait(const struct ring *ring);

/* After that poll: moves on from an event whose tasks have all ended. False if none is left. */
bool ring_skip_ended(struct ring *ring, const struct pollfd *polled);

/*
 * The same two for all that are not lent. The first fills in one for each, and gives their count.
 */
size_t rings_prepare_wait(const struct rings *rings, struct pollfd *polled);
bool rings_skip_ended(struct rings *rings, const struct pollfd *polled);

/*
 * Positions only grow, or in a backward ring only fall. A record lies at its position modulo the
 * size.
 */
static inline u64 ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Writes all that the ring holds, and gives the room back to the kernel. */
MUST_CHECK struct error *ring_drain(struct ring *ring, struct destination *destination);

/* Writes what a backward ring holds that is newer than its last snapshot, the oldest first. */
MUST_CHECK struct error *ring_snapshot(struct ring *ring, struct destination *destination);
