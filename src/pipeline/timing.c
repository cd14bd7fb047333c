#include "pipeline/timing.h"

struct bare_sample {
	u32 type;
	u16 misc, size;
	s32 pid, tid;
	u32 cpu, reserved;
};

static struct error *make_up_sample(struct timing *timing, const struct interval *interval,
				    struct record *record)
{
	const struct bare_sample sample = { RECORD_SAMPLE, CPU_MODE_USER, sizeof(sample),
					    interval->pid, interval->tid, interval->cpu };
	struct chunk *chunk = chunk_create(sizeof(sample));

	TRY_ALLOC(chunk);

	bool is_held = batch_hold(timing->batch, chunk);

	*record = (struct record){ .chunk = chunk, .event = &timing->bare_event };
	record_read_header(record, memcpy(chunk->data, &sample, sizeof(sample)), false);
	chunk_release(chunk);
	TRY_ALLOC(is_held);
	return NULL;
}

/* The event under which a view that tells events apart shows time without a sample. */
static const struct event *nearest_event(const struct session *session, enum thread_state state)
{
	const struct time_sources *sources = &session->clock.sources;

	return (state == THREAD_RUNNING ? sources->running : sources->switches) ?:
		       session->recording->events.list.items[0];
}

static struct error *add_interval(struct timekeeper *keeper, const struct interval *interval)
{
	struct timing *timing = container_of(keeper, struct timing, timekeeper);
	const struct record *sample = interval->sample;
	struct item item = {
		.event = sample ? sample->event : nearest_event(timing->session, interval->state),
		.state = interval->state,
		.is_unseen = !sample,
	};

	if (!clock_counts(&timing->session->clock, interval->state))
		return NULL;
	if (sample)
		item.record = *sample;
	else
		TRY(make_up_sample(timing, interval, &item.record));
	if (sample == timing->record)
		item.deferred_callchain = timing->deferred_callchain;
	TRY(machine_scene(timing->machine, interval->pid, interval->tid,
			  record_cpu_mode(&item.record), keeper->now, &timing->batch->scenes,
			  &item.scene));
	/* Of a wait that reaches into the chosen times, just that part counts. */
	item.record.time = interval->start;
	for (u64 left = interval->length; left; left -= item.counter_delta) {
		item.counter_delta =
			filter_cut_time(timing->session->filter, item.record.time, left);
		TRY(batch_add(timing->batch, &item));
		item.record.time += item.counter_delta;
	}
	return NULL;
}

void timing_init(struct timing *timing, const struct session *session, struct machine *machine)
{
	*timing = (struct timing){
		.session = session,
		.machine = machine,
		.timekeeper = { session->clock.sources, add_interval },
		.bare_event = { .attr.sample_type = SAMPLE_TID | SAMPLE_CPU,
				.name = "",
				.leader = &timing->bare_event },
	};
	event_locate_fields(&timing->bare_event);
}

void timing_deinit(struct timing *timing)
{
	timekeeper_deinit(&timing->timekeeper);
}

struct error *timing_take(struct timing *timing, struct batch *batch, const struct record *record,
			  struct words deferred_callchain)
{
	timing->batch = batch;
	timing->record = record;
	timing->deferred_callchain = deferred_callchain;
	return timekeeper_take(&timing->timekeeper, record);
}

struct error *timing_finish(struct timing *timing, struct batch *batch)
{
	timing->batch = batch;
	timing->deferred_callchain = (struct words){};
	return timekeeper_finish(&timing->timekeeper);
}
