#include "tools/record/unwinding/unwinding.h"

#include "formats/perfdata/recompose.h"
#include "pipeline/timekeeper.h"
#include "pipeline/unwinding/marks.h"
#include "tools/record/live_session.h"
#include "tools/record/stack_pointer.h"
#include "tools/record/unwinding/converter.h"
#include "tools/record/unwinding/late_hashes.h"

#define DEFAULT_BACKLOG_LIMIT (128 * MIB)
/* What is kept of a copy over that limit: a few frames. At twice the limit, nothing is. */
#define SHORT_COPY_SIZE KIB
/* One worker keeps up with the samples of about so many CPUs. */
#define CPUS_PER_WORKER 8
/* Finished records are passed on this often, or once there is a flush. */
#define HANDOVER_INTERVAL (50 * NSEC_PER_MSEC)

struct unwinding_stage {
	struct destination destination;
	struct unwinding_options options;
	struct destination *next;
	struct events written;

	struct reading_pool pool;
	struct held_stacks stacks;
	struct converter converter;
	struct live_session session;

	const struct selected_event *ticking; /* see stack_reader.h; may be NULL */
	bool has_switch_records, sets_pace;
	struct late_hashes hashes;
	struct composer ticketed;
	struct buffer finished;
	u64 next_handover; /* on the monotonic clock */
};

static bool is_unwound(const struct selected_event *event)
{
	return event->leader->is_unwound || event->is_unwound;
}

bool selection_needs_unwinding(const struct selection *selection)
{
	vector_for_each(event, &selection->events) {
		if (is_unwound(*event))
			return true;
	}
	return false;
}

static struct error *describe_written(struct unwinding_stage *stage, const struct event *sampled)
{
	const struct selected_event *selected =
		stage->options.selection->events.items[sampled->index];
	struct attr attr = sampled->attr, encoded;
	struct event *event;

	if (is_unwound(selected) && event_has_stack_copies(sampled))
		attr_make_plain(&attr, stage->options.keeps_registers);
	attr_encode(&attr, false, &encoded, sizeof(encoded));
	TRY(events_add(&stage->written, (struct bytes){ (const u8 *)&encoded, attr.size }, false,
		       &event));
	TRY(events_rename(&stage->written, event, sampled->name));
	vector_for_each(id, &sampled->ids)
		TRY(events_add_id(&stage->written, event, *id));
	event->leader = stage->written.list.items[sampled->leader->index];
	event->group_size = sampled->group_size;
	event->group_name = sampled->group_name;
	return NULL;
}

static size_t affordable_copy_size(const struct unwinding_stage *stage)
{
	size_t backlog = stage->pool.size, limit = stage->options.backlog_limit;

	if (backlog < limit)
		return SIZE_MAX;
	return backlog < 2 * limit ? SHORT_COPY_SIZE : 0;
}

static bool samples_switches(const struct event *event)
{
	return event->attr.type == EVENT_SOFTWARE &&
	       event->attr.config == SOFTWARE_CONTEXT_SWITCHES;
}

/* Puts a sample's stack aside, and sends the sample on with a ticket in its place. */
static struct error *hold_stack(struct unwinding_stage *stage, const struct record *record,
				const struct stopped_stack *stopped)
{
	struct stack_reader *reader = stage->converter.reader;
	const struct selected_event *selected =
		stage->options.selection->events.items[record->event->index];
	struct sample sample;
	struct held_stack *held;
	u64 ticket;

	if (!sample_parse(record, &sample))
		return error_create(ERROR_CORRUPT, "a sample is too short for its fields");

	struct bytes whole = stopped ? stopped->bytes : sample.user_stack;
	struct bytes kept = { whole.data, MIN(whole.size, affordable_copy_size(stage)) };
	u64 sp = user_stack_pointer(stage->converter.arch, &sample.user_registers);

	TRY(held_stacks_add(&stage->stacks, sp, kept, &held, &ticket));
	held->known_registers = stopped ? stopped->known_registers : UINT64_MAX;
	held->is_full = whole.size >= sample.user_stack_capacity;
	held->is_shortened = kept.size < whole.size;
	held->request = (struct reading_request){
		.tid = sample.id.tid,
		.time = sample.id.time,
		.copy = held->copy,
		.is_tick = selected == stage->ticking,
		.wants_no_reading = held->is_shortened,
		.begins_wait = stage->has_switch_records && samples_switches(record->event),
	};
	if (selected->joins_stacks && sp && !stopped)
		TRY(stack_reader_ask(reader, &held->request));
	recompose_with_stack(&stage->ticketed, record, &sample,
			     (struct bytes){ (const u8 *)&ticket, sizeof(ticket) });
	return destination_take(&stage->session.destination, &stage->ticketed);
}

/* What was learnt about a thread's stack ends with the thread, or with its program. */
static void follow_thread(struct stack_reader *reader, const struct record *record)
{
	bool returns = record_is_switch(record) && !(record->misc & MISC_SWITCH_OUT);
	struct sample_id id;

	if (!returns && record->type != RECORD_EXIT &&
	    !(record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC))
		return;
	sample_id_parse(record, &id);
	if (returns)
		stack_reader_note_return(reader, id.tid, id.time);
	else
		stack_reader_forget(reader, id.tid);
}

static struct error *write_records(struct destination *destination, struct bytes records)
{
	struct unwinding_stage *stage =
		container_of(destination, struct unwinding_stage, destination);
	struct record record;

	while (records_next(&records, stage->options.events, &record)) {
		if (record.type == RECORD_SAMPLE && record.event &&
		    event_was_unwound(stage->written.list.items[record.event->index])) {
			TRY(hold_stack(stage, &record, NULL));
			continue;
		}
		if (record.type == RECORD_MMAP2 && record.event &&
		    late_hashes_divert(&stage->hashes, &record))
			continue;
		if (stage->converter.reader && record.event)
			follow_thread(stage->converter.reader, &record);
		TRY(destination_write(&stage->session.destination,
				      (struct bytes){ record.data, record.size }));
	}
	return NULL;
}

struct error *unwinding_stage_write_stopped(struct unwinding_stage *stage, struct bytes sample,
					    const struct stopped_stack *stack)
{
	struct record record;

	if (!records_next(&sample, stage->options.events, &record) || !record.event)
		return error_create(ERROR_CORRUPT, "a sample belongs to no event");
	return hold_stack(stage, &record, stack);
}

/* The converter's records are in order of time, so each handover can be a round. */
static struct error *hand_over(struct unwinding_stage *stage, unsigned int steps)
{
	u64 now = host_clock(CLOCK_MONOTONIC);

	steps &= ~COMMIT_END_ROUND;
	if (!steps && now < stage->next_handover)
		return NULL;
	stage->next_handover = now + HANDOVER_INTERVAL;
	stage->finished.size = 0;
	converter_take(&stage->converter, &stage->finished);
	TRY(buffer_check(&stage->finished));
	TRY(late_hashes_write(&stage->hashes, buffer_bytes(&stage->finished), &stage->written,
			      steps & COMMIT_END_PART, stage->next));
	if (stage->finished.size && late_hashes_allow_round(&stage->hashes))
		steps |= COMMIT_END_ROUND;
	return destination_commit(stage->next, steps);
}

static struct error *commit(struct destination *destination, unsigned int steps)
{
	struct unwinding_stage *stage =
		container_of(destination, struct unwinding_stage, destination);

	if (stage->converter.reader)
		stack_reader_submit(stage->converter.reader);
	if (steps & COMMIT_END_ROUND)
		late_hashes_settle(&stage->hashes);
	if (steps & COMMIT_END_ROUND_BUT_HASHES)
		steps ^= COMMIT_END_ROUND_BUT_HASHES | COMMIT_END_ROUND;

	struct error *error = destination_commit(&stage->session.destination, steps);

	return error_first(error, hand_over(stage, steps));
}

/* How long a thread runs from one of the event's samples to the next; 0 if there is no telling. */
static u64 tick_of(const struct attr *attr)
{
	if (!attr_counts_cpu_time(attr) || !attr->sample_period || attr->flags & ATTR_EXCLUDE_USER)
		return 0;
	return attr->flags & ATTR_FREQ ? NSEC_PER_SEC / attr->sample_period : attr->sample_period;
}

static struct error *set_up_joining(struct unwinding_stage *stage)
{
	bool joins = false;

	vector_for_each(slot, &stage->options.selection->events) {
		const struct selected_event *event = *slot;

		stage->has_switch_records |= !!(event->attr.flags & ATTR_CONTEXT_SWITCH);
		if (!event->joins_stacks)
			continue;
		joins = true;
		stage->sets_pace |= !event->attr.wakeup_events;
		if (!stage->ticking && !stage->options.misses_cpus && tick_of(&event->attr))
			stage->ticking = event;
	}
	if (!joins)
		return NULL;
	return stack_reader_create(&stage->pool,
				   stage->ticking ? tick_of(&stage->ticking->attr) : 0,
				   &stage->converter.reader);
}

static struct error *set_up(struct unwinding_stage *stage)
{
	const struct unwinding_options *options = &stage->options;
	const struct host *host = options->selection->host;

	stage->stacks.pool = &stage->pool;
	stage->converter = (struct converter){ host->arch, &stage->written, &stage->stacks };
	converter_init(&stage->converter);
	stage->session = (struct live_session){
		.host = host,
		.events = options->events,
		.options = { .symbols = options->symbols,
			     .keep_deferred_apart = true,
			     .jobs = 1 + host->online_cpus.count / CPUS_PER_WORKER },
		.view = &stage->converter.view,
	};
	live_session_init(&stage->session);
	vector_for_each(event, &options->events->list)
		TRY(describe_written(stage, *event));
	return set_up_joining(stage);
}

struct error *unwinding_stage_create(const struct unwinding_options *options,
				     struct destination *next, struct unwinding_stage **result)
{
	struct unwinding_stage *stage = malloc(sizeof(*stage));

	TRY_ALLOC(stage);
	*stage = (struct unwinding_stage){ { write_records, commit }, *options, next };
	stage->options.backlog_limit = options->backlog_limit ?: DEFAULT_BACKLOG_LIMIT;

	struct error *error = set_up(stage);

	if (error)
		unwinding_stage_destroy(TAKE(stage));
	*result = stage;
	return error;
}

static void report_cut_stacks(const struct unwinding_stage *stage)
{
	const struct converter *converter = &stage->converter;
	u64 cut = converter->ends[STACK_COPY_EXHAUSTED] + converter->ends[STACK_NOT_COPIED];

	if (converter->ends[STACK_SHORTENED])
		log_warning(stage->options.log,
			    "%" PRIu64 " stacks were shortened, as samples came faster than they "
			    "could be unwound; a lower frequency avoids that",
			    converter->ends[STACK_SHORTENED]);
	if (cut && converter->reader && stack_reader_was_refused(converter->reader))
		log_warning(stage->options.log,
			    "%" PRIu64 " stacks end with the kernel's copy, as we may not read the "
			    "process's memory; that takes the right to trace it (see "
			    "kernel.yama.ptrace_scope)",
			    cut);
}

void unwinding_stage_destroy(struct unwinding_stage *stage)
{
	if (!stage)
		return;
	if (stage->converter.reader)
		stack_reader_submit(stage->converter.reader);
	live_session_deinit(&stage->session);
	report_cut_stacks(stage);
	held_stacks_deinit(&stage->stacks, stage->converter.reader);
	stack_reader_destroy(stage->converter.reader);
	reading_pool_deinit(&stage->pool);
	converter_deinit(&stage->converter);
	events_deinit(&stage->written);
	late_hashes_deinit(&stage->hashes);
	composer_deinit(&stage->ticketed);
	buffer_deinit(&stage->finished);
	free(stage);
}

struct destination *unwinding_stage_destination(struct unwinding_stage *stage)
{
	return &stage->destination;
}

u64 unwinding_stage_deadline(const struct unwinding_stage *stage)
{
	if (!stage || !stage->sets_pace)
		return NEVER;
	return host_clock(CLOCK_MONOTONIC) + stack_reader_pace(stage->converter.reader);
}

const struct events *unwinding_stage_events(const struct unwinding_stage *stage)
{
	return &stage->written;
}
