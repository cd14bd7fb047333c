#include "events/ring_plan.h"

#include <errno.h>

#include "events/budget.h"
#include "events/open.h"

/* A ring should hold this many samples of a copied stack, as long as all fit in so much memory. */
#define STACKS_PER_RING 256
#define LARGEST_DEFAULT_RING (8 * MIB)
/* Copies that are unwound at once come at a fixed rate of bytes, and this holds 250 ms of them. */
#define UNWINDING_RING (16 * MIB)
#define LARGEST_DEFAULT_TOTAL (256 * MIB)

/* For the mappings and forks beside a ring that overwrites. The doorbell keeps it empty. */
#define SIDE_BAND_RING (128 * KIB)

/* Those for expendable samples are smaller, as their size bounds what a burst of them costs. */
#define EXPENDABLE_SHARE 2
#define SMALLEST_EXPENDABLE_RING (128 * KIB)

/* What a sample with a copy of the stack holds besides, with a kernel chain of usual depth. */
#define SAMPLE_OVERHEAD 512
/* Where we choose the size of the copies, a ring is to hold at least so many. */
#define FEWEST_COPIES 8

static size_t usual_size(const struct host *host, const struct sampler_options *options)
{
	size_t size = budget_usual_ring_size(host);

	/* The AUX areas count against the same allowance. */
	return options->traced && size > host->page_size ? size / 2 : size;
}

static size_t preferred_size(const struct selection *selection, const struct target *target,
			     size_t size)
{
	size_t count = target->cpus.count ?: target->threads.count, wanted = 0;

	vector_for_each(event, &selection->events) {
		size_t copies = (size_t)(*event)->attr.sample_stack_user * STACKS_PER_RING;

		wanted = MAX(wanted, (*event)->is_unwound ? UNWINDING_RING :
							    MIN(copies, LARGEST_DEFAULT_RING));
	}
	while (size < wanted && (u64)2 * size * count <= LARGEST_DEFAULT_TOTAL)
		size *= 2;
	return size;
}

static bool copy_fits(const struct selected_event *event, size_t ring_size)
{
	return event->attr.sample_stack_user + SAMPLE_OVERHEAD < ring_size;
}

/* An event whose every sample such a ring would lose, or NULL. */
static const struct selected_event *find_misfit(const struct selection *selection, size_t ring_size)
{
	vector_for_each(event, &selection->events) {
		if ((*event)->copy_size_chosen && !copy_fits(*event, ring_size))
			return *event;
	}
	return NULL;
}

/* A copy that is not unwound at once is all there will be, so it only shrinks if it must. */
static bool shrink_copies(struct selection *selection, size_t ring_size)
{
	bool changed = false;

	vector_for_each(slot, &selection->events) {
		struct selected_event *event = *slot;
		size_t largest = ring_size / (event->is_unwound ? FEWEST_COPIES : 2);

		if (event->copy_size_chosen || event->attr.sample_stack_user <= largest)
			continue;
		event->attr.sample_stack_user = largest;
		changed = true;
	}
	return changed;
}

/* These are the kernel's own events, so one that is kept to user space needs no room. */
static struct error *attach_expendable(struct rings *rings, struct selected_event *event,
				       struct ring_options ring)
{
	ring.size = MIN(ring.size, MAX(ring.size / EXPENDABLE_SHARE, SMALLEST_EXPENDABLE_RING));
	vector_for_each(instance, &event->instances)
		instance->is_expendable = !(event->attr.flags & ATTR_EXCLUDE_KERNEL);
	return rings_attach(rings, event, ring);
}

static struct error *attach_all(struct rings *rings, const struct selection *selection,
				const struct sampler_options *options, size_t size)
{
	struct ring_options ring = options->rings;

	ring.size = size;
	/* An AUX area belongs to the event whose ring it lies beside. */
	if (options->traced)
		TRY(rings_attach(rings, options->traced, ring));
	ring.aux_size = 0;
	vector_for_each(event, &selection->events) {
		if ((*event)->is_expendable)
			TRY(attach_expendable(rings, *event, ring));
		else if (*event != options->traced && !(*event)->side_band_only)
			TRY(rings_attach(rings, *event, ring));
	}
	if (selection_overwrites(selection))
		ring.size = MIN(size, SIDE_BAND_RING);
	vector_for_each(event, &selection->events) {
		if ((*event)->side_band_only)
			TRY(rings_attach(rings, *event, ring));
	}
	return NULL;
}

struct error *ring_plan_map(struct rings *rings, struct selection *selection,
			    const struct target *target, struct doorbell *doorbell,
			    const struct sampler_options *options)
{
	size_t asked = options->rings.size, usual = usual_size(selection->host, options);
	/* Each CPU then has two rings, which share the allowance. */
	size_t due = asked ?: selection_overwrites(selection) ? usual / 2 : usual;
	size_t size = asked ?: preferred_size(selection, target, usual);
	const struct selected_event *misfit = find_misfit(selection, size);

	if (misfit)
		return error_create(
			ERROR_USAGE,
			"%s: a stack copy of %" PRIu32 " bytes does not fit into a buffer of "
			"%zu KiB; choose a smaller copy or larger buffers",
			misfit->name, misfit->attr.sample_stack_user, (size_t)(size / KIB));
	if (shrink_copies(selection, size))
		TRY(selection_open(selection, target, options->log));
	for (;;) {
		struct error *error = attach_all(rings, selection, options, size);

		if (!error || (error->code != ERROR_LIMIT && error->errnum != ENOMEM))
			return error;
		if (size <= due && doorbell_is_open(doorbell)) {
			doorbell_drop(doorbell, error);
		} else if (!asked && size > RECORD_MAX_SIZE + 1 &&
			   !find_misfit(selection, size / 2)) {
			/* Even the usual size may be too much, if the user is recording already. */
			error_destroy(error);
			size /= 2;
			shrink_copies(selection, size);
		} else {
			return error;
		}
		rings_deinit(rings);
		/* An event that was mapped once keeps that size. */
		TRY(selection_open(selection, target, options->log));
	}
}
