#include "hwtrace/synthesizer.h"

/* Bounds the samples that one step can give. */
#define INSTRUCTIONS_AT_ONCE 64

struct traced_thread {
	call_stack calls;
	struct branch_ring branches;
};

void synthesizer_init(struct synthesizer *synthesizer, const struct trace *trace,
		      const struct trace_events *events)
{
	const struct itrace_request *request = &trace->request;

	*synthesizer = (struct synthesizer){
		.trace = trace,
		.events = events,
		.samples.swap = trace->recording->swap,
		.branch_filter = request->calls || request->returns ?
					 trace->format->unfiltered_branches :
					 TRACE_BRANCH,
	};
	if (request->calls)
		synthesizer->branch_filter |= TRACE_CALL | TRACE_ASYNC | TRACE_END;
	if (request->returns)
		synthesizer->branch_filter |= TRACE_RETURN | TRACE_BEGIN;
}

void synthesizer_deinit(struct synthesizer *synthesizer)
{
	table_for_each(slot, &synthesizer->threads) {
		struct traced_thread *thread = slot->pointer;

		if (!thread)
			continue;
		vector_deinit(&thread->calls);
		free(thread->branches.branches);
		free(thread);
	}
	table_deinit(&synthesizer->threads);
	sample_queue_deinit(&synthesizer->samples);
}

static struct error *move(struct synthesizer *synthesizer, struct strand *strand,
			  const struct stamp *stamp)
{
	struct table_slot *slot;

	if (!strand->thread || stamp->thread.tid != strand->stamp.thread.tid) {
		/* Each CPU has its own idle thread, and unknown threads differ too. */
		u64 cpu = stamp->thread.tid > 0 ? 0 : stamp->cpu;

		TRY_ALLOC(slot = table_insert(&synthesizer->threads,
					      cpu << 32 | (u32)stamp->thread.tid));
		if (!slot->pointer)
			TRY_ALLOC(slot->pointer = calloc(1, sizeof(struct traced_thread)));
		strand->thread = slot->pointer;
	}
	strand->stamp = *stamp;
	if (synthesizer->trace->timestamps == TIMESTAMPS_EXACT)
		strand->elapsed = stamp->time;
	return NULL;
}

/* Completes a sample with what all of the strand's have in common. */
static struct error *add_sample(struct synthesizer *synthesizer, const struct strand *strand,
				enum trace_event event, struct synthetic_sample *sample)
{
	const struct trace *trace = synthesizer->trace;

	sample->event = synthesizer->events->of[event];
	if (!sample->event)
		return NULL;
	if (synthesizer->skipped < trace->request.skip) {
		synthesizer->skipped++;
		return NULL;
	}
	sample->stamp = &strand->stamp;
	sample->calls = &strand->thread->calls;
	sample->callchain_size = trace->request.callchain_size;
	sample->branches = &strand->thread->branches;
	sample->branch_capacity = trace->request.branch_stack_size;
	sample->branches_predicted = trace->format->branches_predicted;
	return sample_queue_add(&synthesizer->samples, sample);
}

static struct error *sample_last_instruction(struct synthesizer *synthesizer, struct strand *strand,
					     u32 flags)
{
	struct synthetic_sample sample = {
		.mode = strand->last_instruction.mode,
		.ip = strand->last_instruction.ip,
		.period = strand->unsampled,
		.detail = { flags, strand->thread->calls.count, strand->last_instruction.mode,
			    strand->last_instruction.size },
	};

	strand->unsampled = 0;
	return add_sample(synthesizer, strand, TRACE_EVENT_INSTRUCTIONS, &sample);
}

/* Between timestamps, and without them, an instruction counts as a nanosecond. */
static u64 instructions_to_sample(const struct itrace_request *request, const struct strand *strand)
{
	if (request->period <= 1)
		return 1;
	if (request->unit == PERIOD_INSTRUCTIONS)
		return request->period - strand->unsampled;
	return strand->due > strand->elapsed ? strand->due - strand->elapsed : 1;
}

static void count_instructions(struct strand *strand, const struct step *step, u32 count, u32 last)
{
	strand->unsampled += count;
	strand->elapsed += count;
	strand->last_instruction.ip = instruction_address(&step->instructions, last);
	strand->last_instruction.size = instruction_size(&step->instructions, last);
	strand->last_instruction.mode = step->mode;
	strand->last_instruction.pending = true;
}

static u32 last_instruction_flags(const struct step *step)
{
	return step->flags && !(step->flags & TRACE_ASYNC) ? step->flags | TRACE_BRANCH : 0;
}

static struct error *sample_instructions(struct synthesizer *synthesizer, struct strand *strand,
					 const struct step *step, u32 count)
{
	const struct itrace_request *request = &synthesizer->trace->request;
	u32 passed = 0;

	for (;;) {
		u64 ahead = instructions_to_sample(request, strand);
		bool is_last;

		if (ahead > count - passed)
			break;
		passed += ahead;
		count_instructions(strand, step, ahead, passed - 1);
		strand->due = strand->elapsed + request->period;
		is_last = passed == step->instructions.count;
		TRY(sample_last_instruction(synthesizer, strand,
					    is_last ? last_instruction_flags(step) : 0));
	}
	if (passed < count)
		count_instructions(strand, step, count - passed, count - 1);
	return NULL;
}

/* The branches since the last sample would otherwise be in no sample's stack. */
static struct error *sample_before_gap(struct synthesizer *synthesizer, struct strand *strand)
{
	const struct trace *trace = synthesizer->trace;

	if (!trace->format->samples_before_gaps || !trace->request.branch_stack_size)
		return NULL;
	if (strand->last_instruction.pending)
		TRY(sample_last_instruction(synthesizer, strand, 0));
	strand->last_instruction.pending = false;
	strand->thread->branches.count = 0;
	return NULL;
}

static struct error *remember_branch(struct synthesizer *synthesizer, struct strand *strand,
				     struct taken_branch branch)
{
	u32 capacity = synthesizer->trace->request.branch_stack_size;

	return capacity ? branch_ring_add(&strand->thread->branches, capacity, branch) : NULL;
}

static struct error *take_branch(struct synthesizer *synthesizer, struct strand *strand,
				 const struct step *step)
{
	struct synthetic_sample sample = {
		.mode = step->mode,
		.ip = step->from,
		.addr = step->to,
		.period = 1,
		.detail = { step->flags, 0, step->to_mode, step->branch_size },
	};

	if (step->flags & TRACE_END)
		TRY(sample_before_gap(synthesizer, strand));
	if (!synthesizer->trace->format->samples_before_gaps || (step->from && step->to))
		TRY(remember_branch(
			synthesizer, strand,
			(struct taken_branch){ step->from, step->to, .flags = step->flags }));
	TRY(call_stack_follow(&strand->thread->calls, step, &sample.detail.depth));
	if (!(step->flags & synthesizer->branch_filter))
		return NULL;
	return add_sample(synthesizer, strand, TRACE_EVENT_BRANCHES, &sample);
}

static struct error *run_code(struct synthesizer *synthesizer, struct strand *strand,
			      struct step *step, bool *done)
{
	struct instructions *run = &step->instructions;

	if (run->count && synthesizer->events->of[TRACE_EVENT_INSTRUCTIONS]) {
		u32 count = MIN(run->count, INSTRUCTIONS_AT_ONCE);

		TRY(sample_instructions(synthesizer, strand, step, count));
		run->start += (u64)count * run->fixed_size;
		run->count -= count;
		*done = !run->count;
	}
	return *done && (step->flags & TRACE_BRANCH) ? take_branch(synthesizer, strand, step) :
						       NULL;
}

static struct error *pass_gap(struct synthesizer *synthesizer, struct strand *strand,
			      const struct step *step)
{
	const struct itrace_request *request = &synthesizer->trace->request;
	enum gap kind = step->gap.kind;

	TRY(sample_before_gap(synthesizer, strand));
	strand->thread->branches.count = 0;
	/* Code that we cannot follow still returns to its callers. */
	if (kind != GAP_NO_CODE)
		strand->thread->calls.count = 0;
	if ((kind == GAP_OVERFLOW && request->no_overflow_errors) ||
	    (kind == GAP_DATA_LOST && request->no_loss_errors))
		return NULL;
	synthesizer->gaps[kind]++;
	if (!request->errors)
		return NULL;
	return sample_queue_add_gap(&synthesizer->samples, &strand->stamp, kind, step->gap.ip);
}

static struct error *sample_note(struct synthesizer *synthesizer, const struct strand *strand,
				 const struct step *step)
{
	struct synthetic_sample sample = {
		.mode = step->mode,
		.ip = step->note.ip,
		.period = 1,
		.detail = { step->flags, strand->thread->calls.count, step->mode, 0 },
		.step = step,
	};

	return add_sample(synthesizer, strand, step->note.event, &sample);
}

static struct error *sample_operation(struct synthesizer *synthesizer, struct strand *strand,
				      const struct step *step)
{
	const struct operation *operation = &step->operation;
	const struct itrace_request *request = &synthesizer->trace->request;
	bool is_branch = step->flags & TRACE_BRANCH;
	u32 events = operation->events;
	struct synthetic_sample sample = {
		.mode = step->mode,
		.ip = operation->ip,
		.addr = is_branch ? operation->target : operation->data_address,
		.period = MAX(request->period, 1),
		.detail = { step->flags, 0, step->to_mode, step->branch_size },
		.step = step,
	};

	if (++strand->unsampled < request->period)
		return NULL;
	strand->unsampled = 0;
	strand->thread->branches.count = 0;
	if (operation->previous_target)
		TRY(remember_branch(synthesizer, strand,
				    (struct taken_branch){ .to = operation->previous_target }));
	if (is_branch)
		TRY(remember_branch(synthesizer, strand,
				    (struct taken_branch){ operation->ip, operation->target,
							   step->flags, operation->latency,
							   operation->branch_type }));
	if (step->flags & synthesizer->branch_filter)
		events |= BIT(TRACE_EVENT_BRANCHES);
	for (; events; events &= events - 1)
		TRY(add_sample(synthesizer, strand, __builtin_ctz(events), &sample));
	return NULL;
}

struct error *synthesizer_step(struct synthesizer *synthesizer, struct strand *strand,
			       struct step *step, bool *done)
{
	*done = true;
	switch (step->kind) {
	case STEP_STAMP:
		return move(synthesizer, strand, &step->stamp);
	case STEP_CODE:
		return run_code(synthesizer, strand, step, done);
	case STEP_GAP:
		return pass_gap(synthesizer, strand, step);
	case STEP_NOTE:
		return sample_note(synthesizer, strand, step);
	case STEP_OPERATION:
		return sample_operation(synthesizer, strand, step);
	default:
		return strand->thread ? sample_before_gap(synthesizer, strand) : NULL;
	}
}

void synthesizer_report(const struct synthesizer *synthesizer)
{
	static const char *const causes[GAP_LIMIT] = {
		[GAP_BAD_PACKET] = "at damaged packets",
		[GAP_NO_CODE] = "where code is missing",
		[GAP_MISMATCH] = "where the code is not what ran",
		[GAP_OVERFLOW] = "where the hardware overflowed",
		[GAP_DATA_LOST] = "where the AUX buffer was full",
		[GAP_ENDLESS_LOOP] = "in endless loops",
	};
	const struct trace *trace = synthesizer->trace;
	struct buffer list = {};

	for (enum gap kind = 0; kind < GAP_LIMIT; kind++) {
		if (synthesizer->gaps[kind])
			buffer_printf(&list, "%s%" PRIu64 " %s", list.size ? ", " : "",
				      synthesizer->gaps[kind], causes[kind]);
	}
	if (list.size)
		log_because(trace->recording->options.log, LOG_WARNING, REASON_TRACE_GAPS,
			    "%s: the %s trace has gaps: %s", trace->recording->path,
			    trace->format->name, buffer_terminate(&list));
	buffer_deinit(&list);
}
