#include "events/sampler.h"

#include "events/budget.h"
#include "events/describe/kernel_maps.h"
#include "events/host/process.h"
#include "events/host/system_file.h"
#include "events/intake.h"
#include "events/open.h"
#include "events/ring_plan.h"

#define CPU_CHECK_INTERVAL (200 * NSEC_PER_MSEC)

struct sampler {
	struct sampler_options options;
	struct selection *selection;
	struct target *target;

	struct rings rings;
	struct doorbell doorbell;
	struct pollfd *polled; /* room for the caller's, the rings' and the doorbell's */
	bool tasks_have_ended;
	struct hotplug_watch cpus;
	u64 next_cpu_check;

	struct events events;
	struct record_origin origin; /* of the records that we make up */
	struct mmap_record kernel;   /* its length is 0 if the kernel is not sampled, or hidden */
	struct sampler_totals totals;
};

static struct error *add_event(struct sampler *sampler, const struct selected_event *selected,
			       struct event **leader)
{
	size_t group_size = selection_group_size(sampler->selection, selected);
	struct attr attr = selected->attr, encoded;
	struct event *event;

	attr.size = attr_smallest_size(&attr);
	attr_encode(&attr, false, &encoded, sizeof(encoded));
	TRY(events_add(&sampler->events, (struct bytes){ (const u8 *)&encoded, attr.size }, false,
		       &event));
	TRY(events_rename(&sampler->events, event, selected->name));
	vector_for_each(instance, &selected->instances)
		TRY(events_add_id(&sampler->events, event, instance->id));
	if (group_size)
		*leader = event;
	if (group_size > 1) {
		event->group_size = group_size;
		event->group_name = *selected->group_name ? selected->group_name : NULL;
	}
	event->leader = *leader;
	if (selected->tracks && event->ids.count && !sampler->origin.attr)
		sampler->origin =
			(struct record_origin){ &event->attr, .id.id = event->ids.items[0] };
	return NULL;
}

static void find_kernel(struct sampler *sampler)
{
	bool sampled = false;

	vector_for_each(event, &sampler->selection->events) {
		sampled |= !((*event)->attr.flags & ATTR_EXCLUDE_KERNEL) ||
			   ((*event)->attr.branch_sample_type & BRANCH_KERNEL);
	}
	if (!sampled || kernel_text_mapping(sampler->selection->host, &sampler->kernel))
		return;
	sampler->kernel = (struct mmap_record){};
	log_warning(sampler->options.log,
		    "the kernel hides its addresses, so its frames will have no names; that takes "
		    "CAP_SYSLOG, or kernel.kptr_restrict=0 (it is %" PRId64
		    ") with kernel.perf_event_paranoid at most 1",
		    kernel_setting("kptr_restrict", 0));
}

static struct error *open_all(struct sampler *sampler)
{
	const struct sampler_options *options = &sampler->options;
	struct selection *selection = sampler->selection;
	struct event *leader = NULL;

	budget_claim_descriptors();
	if (options->wakes_at_mappings)
		doorbell_open(&sampler->doorbell, selection, sampler->target);
	TRY(selection_open(selection, sampler->target, options->log));
	TRY(ring_plan_map(&sampler->rings, selection, sampler->target, &sampler->doorbell,
			  options));
	TRY_ALLOC(sampler->polled = calloc(SAMPLER_OTHER_FDS + sampler->rings.list.count +
						   sampler->doorbell.rings.list.count,
					   sizeof(*sampler->polled)));
	vector_for_each(event, &selection->events)
		TRY(add_event(sampler, *event, &leader));
	if (!sampler->origin.attr)
		return error_create(ERROR_NOT_FOUND, "the tasks to record have ended");
	doorbell_warn(&sampler->doorbell, options->log);
	find_kernel(sampler);
	return NULL;
}

struct error *sampler_open(struct selection *selection, struct target *target,
			   const struct sampler_options *options, struct sampler **result)
{
	struct sampler *sampler = malloc(sizeof(*sampler));

	TRY_ALLOC(sampler);
	*sampler =
		(struct sampler){ .options = *options, .selection = selection, .target = target };

	struct error *error = open_all(sampler);

	if (error)
		sampler_close(TAKE(sampler));
	*result = sampler;
	return error;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	rings_deinit(&sampler->rings);
	doorbell_close(&sampler->doorbell);
	events_deinit(&sampler->events);
	hotplug_watch_deinit(&sampler->cpus);
	free(sampler->polled);
	free(sampler);
}

const struct events *sampler_events(const struct sampler *sampler)
{
	return &sampler->events;
}

const struct rings *sampler_rings(const struct sampler *sampler)
{
	return &sampler->rings;
}

struct sampler_totals sampler_totals(const struct sampler *sampler)
{
	return sampler->totals;
}

static struct error *describe_running(const struct description *description, struct target *target)
{
	AUTO_FREE number_set running = {};
	size_t kept = 0;

	if (!process_numbers_are_ours())
		return NULL;
	TRY(process_list_all(&running));
	vector_for_each(pid, &target->processes) {
		if (number_set_has(&running, *pid))
			target->processes.items[kept++] = *pid;
	}
	target->processes.count = kept;
	return describe_processes(description,
				  target_is_cpus(target) ? &running : &target->processes);
}

static struct error *describe_surroundings(struct sampler *sampler, struct destination *destination,
					   struct description *description)
{
	*description = (struct description){ sampler->options.description, sampler->selection->host,
					     sampler->origin, destination };
	sampler->totals.first_time = sampler->totals.last_time = 0;
	if (sampler->kernel.length)
		TRY(describe_kernel(description, &sampler->kernel));
	return describe_cgroups(description);
}

struct error *sampler_describe(struct sampler *sampler, struct destination *destination)
{
	struct description description;

	TRY(describe_surroundings(sampler, destination, &description));
	return describe_running(&description, sampler->target);
}

/* If the event that tracks also samples, it starts late, and misses what was mapped meanwhile. */
static bool may_have_missed_mappings(const struct sampler *sampler)
{
	vector_for_each(event, &sampler->selection->events) {
		if ((*event)->tracks && (*event)->side_band_only)
			return false;
	}
	return doorbell_may_have_rung(&sampler->doorbell);
}

struct error *sampler_start(struct sampler *sampler, bool paused, struct destination *destination)
{
	struct target *target = sampler->target;
	bool is_held = target->kind == TARGET_COMMAND;
	struct description description;

	if (!is_held && !process_numbers_are_ours())
		log_warning(sampler->options.log,
			    "tasks that are running already will have no names: " FOREIGN_PROC);
	TRY(describe_surroundings(sampler, destination, &description));
	TRY(is_held ? describe_held_command(&description, target->processes.items[0]) :
		      describe_running(&description, target));
	if (!paused)
		TRY(selection_start(sampler->selection));
	if (!is_held && may_have_missed_mappings(sampler))
		TRY(describe_running(&description, target));
	return NULL;
}

static void check_cpus(struct sampler *sampler, u64 now)
{
	if (now < sampler->next_cpu_check)
		return;
	sampler->next_cpu_check = add_saturating(now, CPU_CHECK_INTERVAL);
	target_check_cpus(sampler->target, sampler->selection->host, &sampler->cpus,
			  sampler->options.log);
}

struct error *sampler_wait(struct sampler *sampler, struct pollfd *others, size_t count,
			   u64 deadline)
{
	u64 now = host_clock(CLOCK_MONOTONIC);
	struct pollfd *rings = mempcpy(sampler->polled, others, count * sizeof(*others));
	struct pollfd *doorbells = rings + rings_prepare_wait(&sampler->rings, rings);
	size_t doorbell_count =
		doorbell_prepare_wait(&sampler->doorbell, now, doorbells, &deadline);

	check_cpus(sampler, now);
	TRY(host_poll(sampler->polled, doorbells + doorbell_count - sampler->polled, deadline));
	memcpy(others, sampler->polled, count * sizeof(*others));
	sampler->totals.wakeups++;
	doorbell_answer(&sampler->doorbell, doorbells, doorbell_count);
	/* A command's end is told by SIGCHLD, which comes a little later and brings its status. */
	sampler->tasks_have_ended =
		!rings_skip_ended(&sampler->rings, rings) && sampler->target->kind == TARGET_TASKS;
	return NULL;
}

bool sampler_tasks_have_ended(const struct sampler *sampler)
{
	return sampler->tasks_have_ended;
}

static struct intake intake_for(struct sampler *sampler, struct destination *destination,
				struct sampler_totals *totals)
{
	/* The next description must hold the processes that have joined the target by then. */
	bool follows_forks = sampler->options.describes_again && !target_is_cpus(sampler->target);

	return intake_before(destination, &sampler->events, totals,
			     follows_forks ? &sampler->target->processes : NULL);
}

struct error *sampler_drain(struct sampler *sampler, struct destination *destination, bool *wrote)
{
	struct intake intake = intake_for(sampler, destination, &sampler->totals);

	vector_for_each(ring, &sampler->rings.list) {
		intake.hides_losses = ring->is_expendable;
		if (!ring->is_lent && !ring->is_backward)
			TRY(ring_drain(ring, &intake.destination));
	}
	*wrote |= intake.wrote;
	return NULL;
}

struct error *sampler_snapshot(struct sampler *sampler, struct destination *destination)
{
	struct intake intake = intake_for(sampler, destination, &sampler->totals);

	vector_for_each(ring, &sampler->rings.list) {
		if (ring->is_backward)
			TRY(ring_snapshot(ring, &intake.destination));
	}
	/* Last, so that every mapping which those samples need is there. */
	return sampler_drain(sampler, destination, &intake.wrote);
}

struct ring *sampler_lend(struct sampler *sampler, size_t index)
{
	sampler->rings.list.items[index].is_lent = true;
	return &sampler->rings.list.items[index];
}

struct error *sampler_drain_lent(struct sampler *sampler, struct ring *ring,
				 struct destination *destination, struct sampler_totals *totals)
{
	struct intake intake = intake_for(sampler, destination, totals);

	return ring_drain(ring, &intake.destination);
}

void sampler_add_totals(struct sampler *sampler, const struct sampler_totals *more)
{
	struct sampler_totals *totals = &sampler->totals;

	totals->samples += more->samples;
	totals->lost += more->lost;
	totals->outsiders += more->outsiders;
	if (more->first_time && (!totals->first_time || more->first_time < totals->first_time))
		totals->first_time = more->first_time;
	totals->last_time = MAX(totals->last_time, more->last_time);
}

/* A loss shows in a ring only once there is room again, but each event keeps a count too. */
static u64 compose_losses(struct composer *out, const struct selected_event *event,
			  const struct rings *rings)
{
	u64 total = 0;

	vector_for_each(instance, &event->instances) {
		/* Some kernels also count as lost what :u and :k leave out. */
		bool was_full = rings->list.items[rings_index_of(rings, instance)].was_full;
		u64 lost =
			was_full && !instance->is_expendable ? event_read_lost(event, instance) : 0;

		if (!lost)
			continue;

		size_t begun = compose_begin(out, RECORD_LOST_SAMPLES, 0);

		compose_u64(out, lost);
		compose_trailer(out, &event->attr, &(struct sample_id){ .id = instance->id });
		compose_end(out, begun);
		total += lost;
	}
	return total;
}

struct error *sampler_stop(struct sampler *sampler, struct destination *destination)
{
	CLEANUP(composer_deinit) struct composer out = {};
	u64 lost = 0;

	TRY(selection_enable(sampler->selection, NULL, false));
	TRY(sampler_snapshot(sampler, destination));
	vector_for_each(event, &sampler->selection->events)
		lost += compose_losses(&out, *event, &sampler->rings);
	check_cpus(sampler, NEVER);
	if (sampler->totals.outsiders)
		log_warning(sampler->options.log,
			    "%" PRIu64
			    " samples are in programs outside our PID namespace; they have "
			    "the process ID 0, and no names",
			    sampler->totals.outsiders);
	sampler->totals.lost = MAX(sampler->totals.lost, lost);
	return destination_take(destination, &out);
}
