#include "events/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/host/system_file.h"

/* The kernel lets events share a ring if they have one CPU or, lacking any, one task. */
static u64 place_of(const struct event_instance *instance)
{
	return instance->cpu >= 0 ? (u64)instance->cpu : (u64)instance->tid << 32;
}

static struct error *add_ring(struct rings *rings, const struct event_instance *instance,
			      struct ring_options options)
{
	struct table_slot *slot;

	rings->page_size = sysconf(_SC_PAGESIZE);
	TRY_ALLOC(vector_reserve(&rings->list, rings->list.count + 1));

	u8 *memory = mmap(NULL, rings->page_size + options.size,
			  PROT_READ | (options.only_wakes ? 0 : PROT_WRITE), MAP_SHARED,
			  instance->fd, 0);

	if (memory == MAP_FAILED && errno == EPERM)
		return error_create(ERROR_LIMIT,
				    "buffers of %zu KiB take more locked memory than is allowed; "
				    "lower -m, raise `ulimit -l` or kernel.perf_event_mlock_kb (it "
				    "is %" PRId64 "), or get CAP_IPC_LOCK",
				    options.size / KIB, kernel_setting("perf_event_mlock_kb", 0));
	if (memory == MAP_FAILED)
		return error_os(errno, "cannot map a buffer of %zu KiB", options.size / KIB);
	rings->list.items[rings->list.count++] = (struct ring){
		.page = (struct perf_event_mmap_page *)memory,
		.data = memory + rings->page_size,
		.size = options.size,
		.cpu = instance->cpu,
		.tid = instance->tid,
	};
	TRY_ALLOC(slot = table_insert(&rings->by_place, place_of(instance)));
	slot->number = rings->list.count - 1;
	return NULL;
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
		munmap(ring->page, rings->page_size + ring->size);
		vector_deinit(&ring->fds);
	}
	vector_deinit(&rings->list);
	table_deinit(&rings->by_place);
}
