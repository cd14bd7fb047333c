#include <errno.h>
#include <sys/resource.h>

#include "events/host/system_file.h"
#include "events/open.h"
#include "tools/record/state.h"

#define USUAL_MLOCK_KIB 516
/* A ring should hold this many samples of a copied stack, as long as all fit in so much memory. */
#define STACKS_PER_RING 256
#define LARGEST_DEFAULT_RING (8 * MIB)
#define LARGEST_DEFAULT_TOTAL (256 * MIB)

/* Each event takes a descriptor for each CPU and thread, and the capture one for each file. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* What every user may lock for each CPU, less the ring's first page. */
static size_t unprivileged_ring_size(const struct host *host)
{
	u64 allowed = kernel_setting("perf_event_mlock_kb", USUAL_MLOCK_KIB) * KIB;
	size_t size = host->page_size;

	while (2 * size + host->page_size <= MIN(allowed, 2 * LARGEST_DEFAULT_RING))
		size *= 2;
	return size;
}

static size_t preferred_ring_size(const struct recorder *recorder)
{
	size_t size = unprivileged_ring_size(&recorder->host), wanted = 0;
	size_t rings = recorder->target.cpus.count ?: recorder->target.threads.count;

	/* The AUX areas count against the same allowance. */
	if (recorder->tracing.tracer && size > recorder->host.page_size)
		size /= 2;
	vector_for_each(event, &recorder->selection.events)
		wanted = MAX(wanted, (size_t)(*event)->attr.sample_stack_user * STACKS_PER_RING);
	while (size < MIN(wanted, LARGEST_DEFAULT_RING) &&
	       (u64)2 * size * rings <= LARGEST_DEFAULT_TOTAL)
		size *= 2;
	return size;
}

static struct error *attach_all(struct recorder *recorder, size_t size)
{
	const struct selected_event *traced = recorder->tracing.setup.event;
	struct ring_options ring = { .size = size };

	/* An AUX area belongs to the event whose ring it lies beside. */
	if (traced)
		TRY(rings_attach(&recorder->rings, traced, ring));
	vector_for_each(event, &recorder->selection.events) {
		if (*event != traced)
			TRY(rings_attach(&recorder->rings, *event, ring));
	}
	return NULL;
}

/* Unless the size was asked for, it shrinks to what we may lock: others may be recording too. */
static struct error *map_rings(struct recorder *recorder)
{
	size_t asked = recorder->options->ring_size;

	for (size_t size = asked ?: preferred_ring_size(recorder);; size /= 2) {
		struct error *error = attach_all(recorder, size);

		if (!error || asked || size <= RECORD_MAX_SIZE + 1 ||
		    (error->code != ERROR_LIMIT && error->errnum != ENOMEM))
			return error;
		error_destroy(error);
		rings_deinit(&recorder->rings);
		/* An event that was mapped once keeps that size. */
		TRY(events_open(&recorder->selection, &recorder->target, recorder->options->log));
	}
}

/* The kernel writes to the newest event first, so this one, to ring last, is opened first. */
static void open_doorbell(struct recorder *recorder)
{
	const u64 shared = ATTR_INHERIT | ATTR_ENABLE_ON_EXEC;
	struct selected_event *doorbell = &recorder->doorbell;

	*doorbell = (struct selected_event){
		.name = "the event that watches mappings",
		.leader = doorbell,
		.side_band_only = true,
		.attr = { .type = EVENT_SOFTWARE,
			  .config = SOFTWARE_DUMMY,
			  .flags = ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_MMAP |
				   ATTR_WATERMARK,
			  .wakeup_events = 1 },
	};
	vector_for_each(event, &recorder->selection.events)
		doorbell->attr.flags |= (*event)->tracks ? (*event)->attr.flags & shared : 0;
	if (doorbell->attr.flags & ATTR_ENABLE_ON_EXEC)
		doorbell->attr.flags |= ATTR_DISABLED;

	struct error *error = event_open(doorbell, &recorder->target, &recorder->host);

	/* If the kernel refuses this, it will refuse the real events, which explains why. */
	if (error)
		selected_event_close(doorbell);
	error_destroy(error);
}

static void map_doorbell(struct recorder *recorder)
{
	struct ring_options ring = { .size = recorder->host.page_size, .only_wakes = true };
	struct error *error = rings_attach(&recorder->doorbell_rings, &recorder->doorbell, ring);

	if (!error)
		return;
	log_verbose(recorder->options->log, "files are opened late: %s", error->message);
	error_destroy(error);
	rings_deinit(&recorder->doorbell_rings);
	selected_event_close(&recorder->doorbell);
}

static struct error *describe_event(struct recorder *recorder,
				    const struct selected_event *selected, struct event **leader)
{
	size_t group_size = selection_group_size(&recorder->selection, selected);
	struct attr attr = selected->attr, encoded;
	struct event *event;

	attr.size = attr_smallest_size(&attr);
	attr_encode(&attr, false, &encoded, sizeof(encoded));
	TRY(events_add(&recorder->events, (struct bytes){ (const u8 *)&encoded, attr.size }, false,
		       &event));
	TRY(events_rename(&recorder->events, event, selected->name));
	vector_for_each(instance, &selected->instances)
		TRY(events_add_id(&recorder->events, event, instance->id));
	if (group_size)
		*leader = event;
	if (group_size > 1) {
		event->group_size = group_size;
		event->group_name = *selected->group_name ? selected->group_name : NULL;
	}
	event->leader = *leader;
	if (selected->tracks && event->ids.count && !recorder->synthetic.attr)
		recorder->synthetic =
			(struct record_origin){ &event->attr, .id.id = event->ids.items[0] };
	return NULL;
}

struct error *recorder_open_events(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct event *leader = NULL;

	allow_many_files();
	open_doorbell(recorder);
	TRY(events_open(&recorder->selection, &recorder->target, options->log));
	TRY(map_rings(recorder));
	TRY(tracing_map(&recorder->tracing, &recorder->rings));
	map_doorbell(recorder);
	TRY_ALLOC(recorder->unwrapped = malloc(RECORD_MAX_SIZE));
	vector_for_each(event, &recorder->selection.events)
		TRY(describe_event(recorder, *event, &leader));
	if (!recorder->synthetic.attr)
		return error_create(ERROR_NOT_FOUND, "the tasks to record have ended");
	return NULL;
}

struct error *recorder_enable(struct recorder *recorder, const char *name, bool enabled)
{
	bool found = false;

	vector_for_each(slot, &recorder->selection.events) {
		const struct selected_event *event = *slot;

		if (name ? strcmp(event->name, name) != 0 :
			   event->side_band_only || event->leader != event)
			continue;
		found = true;
		if (event == recorder->tracing.setup.event)
			recorder->tracing.paused = !enabled;
		TRY(event_enable(event, enabled));
	}
	if (name && !found)
		log_warning(recorder->options->log, "no event is named '%s'", name);
	return NULL;
}
