#include "events/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/budget.h"

/* The kernel lets events share a ring if they have one direction, and one CPU or else one task. */
static u64 place_of(const struct event_instance *instance)
{
	u64 place = instance->cpu >= 0 ? (u64)instance->cpu : (u64)instance->tid << 32;

	return place << 2 | instance->is_expendable << 1 | instance->writes_backward;
}

static struct error *map_failure(const char *what, size_t size)
{
	if (errno == EPERM)
		return error_because(REASON_RINGS_TOO_LARGE,
				     budget_explain_locked_memory(what, size));
	return error_os(errno, "cannot map %s of %zu KiB", what, size / KIB);
}

static struct error *map_aux(struct ring *ring, int fd, size_t page_size,
			     struct ring_options options)
{
	ring->page->aux_offset = page_size + ring->data.size;
	ring->page->aux_size = options.aux_size;

	u8 *memory =
		mmap(NULL, options.aux_size, PROT_READ | (options.overwrites_aux ? 0 : PROT_WRITE),
		     MAP_SHARED, fd, (off_t)ring->page->aux_offset);

	if (memory == MAP_FAILED)
		return map_failure("trace buffers", options.aux_size);
	ring->aux = (struct bytes){ memory, options.aux_size };
	return NULL;
}

static struct error *add_ring(struct rings *rings, const struct event_instance *instance,
			      struct ring_options options)
{
	bool overwrites = options.overwrites || instance->writes_backward;
	struct table_slot *slot;

	rings->page_size = sysconf(_SC_PAGESIZE);
	TRY_ALLOC(vector_reserve(&rings->list, rings->list.count + 1));

	u8 *memory = mmap(NULL, rings->page_size + options.size,
			  PROT_READ | (overwrites ? 0 : PROT_WRITE), MAP_SHARED, instance->fd, 0);

	if (memory == MAP_FAILED)
		return map_failure("buffers", options.size);
	rings->list.items[rings->list.count++] = (struct ring){
		.page = (struct perf_event_mmap_page *)memory,
		.data = { memory + rings->page_size, options.size },
		.cpu = instance->cpu,
		.tid = instance->tid,
		.is_backward = instance->writes_backward,
		.is_expendable = instance->is_expendable,
	};
	TRY_ALLOC(slot = table_insert(&rings->by_place, place_of(instance)));
	slot->number = rings->list.count - 1;
	if (!options.aux_size)
		return NULL;
	return map_aux(vector_last(&rings->list), instance->fd, rings->page_size, options);
}

size_t rings_index_of(const struct rings *rings, const struct event_instance *instance)
{
	const struct table_slot *slot = table_find(&rings->by_place, place_of(instance));

	return slot ? slot->number : SIZE_MAX;
}

struct error *rings_attach(struct rings *rings, const struct selected_event *event,
			   struct ring_options options)
{
	vector_for_each(instance, &event->instances) {
		if (rings_index_of(rings, instance) == SIZE_MAX)
			TRY(add_ring(rings, instance, options));

		struct ring *ring = &rings->list.items[rings_index_of(rings, instance)];

		if (ring->fds.count &&
		    ioctl(instance->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.items[0]) < 0)
			return error_os(errno, "%s cannot share a buffer", event->name);
		TRY_ALLOC(vector_push(&ring->fds, instance->fd));
	}
	return NULL;
}

void rings_deinit(struct rings *rings)
{
	vector_for_each(ring, &rings->list) {
		if (ring->aux.size)
			munmap((void *)ring->aux.data, ring->aux.size);
		munmap(ring->page, rings->page_size + ring->data.size);
		vector_deinit(&ring->fds);
	}
	vector_deinit(&rings->list);
	table_deinit(&rings->by_place);
}

struct pollfd ring_prepare_wait(const struct ring *ring)
{
	int fd = ring->watched < ring->fds.count ? ring->fds.items[ring->watched] : -1;

	return (struct pollfd){ .fd = fd, .events = ring->is_backward ? 0 : POLLIN };
}

bool ring_skip_ended(struct ring *ring, const struct pollfd *polled)
{
	ring->watched += !!(polled->revents & (POLLHUP | POLLERR));
	return ring->watched < ring->fds.count;
}

size_t rings_prepare_wait(const struct rings *rings, struct pollfd *polled)
{
	vector_for_each(ring, &rings->list)
		*polled++ = ring->is_lent ? (struct pollfd){ .fd = -1 } : ring_prepare_wait(ring);
	return rings->list.count;
}

bool rings_skip_ended(struct rings *rings, const struct pollfd *polled)
{
	bool any_left = false;

	vector_for_each(ring, &rings->list)
		any_left |=
			!ring->is_lent && ring_skip_ended(ring, &polled[ring - rings->list.items]);
	return any_left;
}

static size_t offset_of(const struct ring *ring, u64 position)
{
	return position & (ring->data.size - 1);
}

/* Records are multiples of eight bytes long, so a header never wraps. */
static size_t record_size_at(const struct ring *ring, u64 position)
{
	const u8 *header = ring->data.data + offset_of(ring, position);

	return load_u16(header + offsetof(struct perf_event_header, size), false);
}

static struct error *write_wrapped(const struct ring *ring, u64 position,
				   struct destination *destination)
{
	u8 whole[RECORD_MAX_SIZE];
	size_t size = record_size_at(ring, position), offset = offset_of(ring, position);
	size_t first = ring->data.size - offset;

	memcpy(mempcpy(whole, ring->data.data + offset, first), ring->data.data, size - first);
	return destination_write(destination, (struct bytes){ whole, size });
}

/* Writes the records from *position on that lie side by side, or else the one that wraps. */
static struct error *write_run(const struct ring *ring, u64 *position, u64 end,
			       struct destination *destination)
{
	u64 start = *position, wrap = start - offset_of(ring, start) + ring->data.size;

	while (*position < MIN(end, wrap)) {
		size_t size = record_size_at(ring, *position);

		if (size < RECORD_HEADER_SIZE || size % sizeof(u64) || size > end - *position)
			return error_create(ERROR_CORRUPT, "the kernel wrote a malformed record");
		if (*position + size > wrap && *position != start)
			break;
		*position += size;
	}
	if (*position > wrap)
		return write_wrapped(ring, start, destination);
	return destination_write(
		destination,
		(struct bytes){ ring->data.data + offset_of(ring, start), *position - start });
}

struct error *ring_drain(struct ring *ring, struct destination *destination)
{
	u64 tail = ring->page->data_tail, head = ring_head(ring);

	if (head == tail)
		return NULL;
	for (u64 position = tail; position < head;)
		TRY(write_run(ring, &position, head, destination));
	ring->was_full |= ring_head(ring) - tail + RECORD_MAX_SIZE >= ring->data.size;
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	return NULL;
}

/* Copies the newest bytes, as many as have come since the last snapshot, and gives their count. */
static size_t copy_newest(struct ring *ring, u8 *copy)
{
	u64 head = ring_head(ring);
	size_t size = MIN(ring->snapshot_head - head, ring->data.size),
	       offset = offset_of(ring, head);
	size_t first = MIN(size, ring->data.size - offset);

	memcpy(mempcpy(copy, ring->data.data + offset, first), ring->data.data, size - first);
	ring->snapshot_head = head;

	/* A record that was begun before the pause may have landed on the oldest ones meanwhile. */
	u64 late = head - ring_head(ring);

	return MIN(size, ring->data.size - MIN(late, ring->data.size));
}

struct error *ring_snapshot(struct ring *ring, struct destination *destination)
{
	AUTO_FREE u8 *copy = malloc(ring->data.size);
	AUTO_FREE VECTOR(struct bytes) records = {};
	int fd = ring->fds.items[0];

	TRY_ALLOC(copy);
	if (ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1) < 0)
		return error_os(errno, "cannot pause a buffer");

	struct bytes rest = { copy, copy_newest(ring, copy) };

	if (ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0) < 0)
		return error_os(errno, "cannot resume a buffer");
	/* The oldest record has usually lost its end to the newest. */
	while (rest.size >= RECORD_HEADER_SIZE) {
		size_t size = load_u16(rest.data + offsetof(struct perf_event_header, size), false);

		if (size < RECORD_HEADER_SIZE || size % sizeof(u64) || size > rest.size)
			break;
		TRY_ALLOC(vector_push(&records, (struct bytes){ rest.data, size }));
		rest = (struct bytes){ rest.data + size, rest.size - size };
	}
	while (records.count)
		TRY(destination_write(destination, records.items[--records.count]));
	return NULL;
}
