#include "events/doorbell.h"

#include "events/budget.h"
#include "events/open.h"

/* It rests this long after it has rung, which bounds its cost in a storm of execs. */
#define REST NSEC_PER_MSEC
#define TIMER_MSEC 10
/* It is of no use unless a few files can be opened when it rings. */
#define DESCRIPTORS_FOR_FILES 16

static void define_event(struct selected_event *event, const struct selection *selection)
{
	const u64 shared = ATTR_INHERIT | ATTR_ENABLE_ON_EXEC;

	*event = (struct selected_event){
		.name = "the event that watches mappings",
		.leader = event,
		.side_band_only = true,
		.attr = { .type = EVENT_SOFTWARE,
			  .config = SOFTWARE_DUMMY,
			  .flags = ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_MMAP |
				   ATTR_WATERMARK,
			  .wakeup_events = 1 },
	};
	vector_for_each(other, &selection->events)
		event->attr.flags |= (*other)->tracks ? (*other)->attr.flags & shared : 0;
	if (event->attr.flags & ATTR_ENABLE_ON_EXEC)
		event->attr.flags |= ATTR_DISABLED;
}

static struct error *check_descriptors(const struct selected_event *event,
				       const struct selection *selection,
				       const struct target *target)
{
	size_t spare = budget_spare_descriptors();
	size_t wanted =
		event_count_instances(event, target, selection->host) + DESCRIPTORS_FOR_FILES;

	vector_for_each(other, &selection->events)
		wanted += event_count_instances(*other, target, selection->host);
	if (wanted <= spare)
		return NULL;
	return error_create(ERROR_LIMIT, "`ulimit -n` allows %zu file descriptors too few",
			    wanted - spare);
}

void doorbell_open(struct doorbell *doorbell, const struct selection *selection,
		   const struct target *target)
{
	struct ring_options ring = { .size = selection->host->page_size, .overwrites = true };

	define_event(&doorbell->event, selection);

	struct error *error = check_descriptors(&doorbell->event, selection, target)	    ?:
				      event_open(&doorbell->event, target, selection->host) ?:
				      rings_attach(&doorbell->rings, &doorbell->event, ring);

	if (error)
		doorbell_drop(doorbell, error);
}

void doorbell_close(struct doorbell *doorbell)
{
	rings_deinit(&doorbell->rings);
	selected_event_close(&doorbell->event);
	error_destroy(TAKE(doorbell->dropped));
}

void doorbell_drop(struct doorbell *doorbell, struct error *cause)
{
	doorbell_close(doorbell);
	doorbell->dropped = cause;
}

void doorbell_warn(const struct doorbell *doorbell, const struct log *log)
{
	if (doorbell->dropped)
		log_warning(log,
			    "new mappings are noticed up to %d ms late, so the files of shorter "
			    "programs may be gone by then: %s",
			    TIMER_MSEC, doorbell->dropped->message);
}

bool doorbell_may_have_rung(const struct doorbell *doorbell)
{
	bool rang = !doorbell_is_open(doorbell);

	vector_for_each(ring, &doorbell->rings.list)
		rang |= ring_head(ring) != 0;
	return rang;
}

size_t doorbell_prepare_wait(const struct doorbell *doorbell, u64 now, struct pollfd *polled,
			     u64 *deadline)
{
	if (doorbell->dropped)
		*deadline = MIN(*deadline, now + TIMER_MSEC * NSEC_PER_MSEC);
	if (now >= doorbell->rests_until)
		return rings_prepare_wait(&doorbell->rings, polled);
	*deadline = MIN(*deadline, doorbell->rests_until);
	return 0;
}

void doorbell_answer(struct doorbell *doorbell, const struct pollfd *polled, size_t count)
{
	bool rang = false;

	for (size_t i = 0; i < count; i++)
		rang |= polled[i].revents & POLLIN;
	if (rang)
		doorbell->rests_until = host_clock(CLOCK_MONOTONIC) + REST;
	if (count)
		rings_skip_ended(&doorbell->rings, polled);
}
