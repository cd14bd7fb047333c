#include "hwtrace/flow.h"

#define CODE_LINE_SIZE 256
#define CODE_LINE_COUNT 512
/* How many times the usual number of steps may wait for a timestamp. */
#define PATIENCE 8
/* Estimates between timestamps can run ahead a little. A longer way back means damage. */
#define MAX_TIME_JITTER UINT64_C(1000000)

/* Code from `start`, which is as early in the line as a read has asked for. */
struct code_line {
	const struct scene *scene;
	u64 start;
	u64 hole; /* the last address that had no code: decoders read ahead into these */
	u16 size;
	u8 mode;
	u8 bytes[CODE_LINE_SIZE];
};

struct error *flow_init(struct flow *flow, const struct trace *trace,
			const struct trace_queue *queue, size_t step_limit)
{
	*flow = (struct flow){
		.trace = trace,
		.queue = queue,
		.context = { history_kernel_start(trace->history), .level = LEVEL_UNKNOWN },
		.step_limit = step_limit,
		.undated_from = SIZE_MAX,
		.stamp = { .thread = { -1, -1 }, .cpu = queue->cpu },
	};
	TRY_ALLOC(flow->code = calloc(CODE_LINE_COUNT, sizeof(*flow->code)));
	return NULL;
}

void flow_deinit(struct flow *flow)
{
	vector_deinit(&flow->steps);
	free(TAKE(flow->code));
}

void flow_take_steps(struct flow *flow, steps *taken)
{
	steps empty = *taken;

	*taken = flow->steps;
	flow->steps = empty;
	flow->steps.count = 0;
	if (flow->undated_from != SIZE_MAX)
		flow->undated_from = 0;
}

bool flow_full(const struct flow *flow)
{
	return flow->failed ||
	       flow->steps.count >=
		       flow->step_limit * (flow->undated_from == SIZE_MAX ? 1 : PATIENCE);
}

static bool follows_clock(const struct flow *flow)
{
	return flow->dated && flow->trace->timestamps == TIMESTAMPS_EXACT;
}

static void refresh_era(struct flow *flow, struct era *era, enum cpu_mode mode)
{
	if (flow->now < era->since || flow->now >= era->until)
		*era = history_era(flow->trace->history, mode, flow->stamp.thread.pid, flow->now);
}

static void refresh_stamp(struct flow *flow)
{
	refresh_era(flow, &flow->user, CPU_MODE_USER);
	refresh_era(flow, &flow->kernel, CPU_MODE_KERNEL);
	flow->moved = true;
	flow->stamp.time = flow->trace->timed ? flow->now : 0;
	if (flow->trace->timestamps == TIMESTAMPS_FOREIGN) {
		/* As early as the names allow, so as not to take other queues past theirs. */
		flow->stamp.moment = MAX(flow->user.since, flow->kernel.since);
	} else {
		flow->stamp.moment = flow->stamp.order = flow->now;
	}
}

static void set_thread(struct flow *flow, struct thread_id thread)
{
	if (thread.tid == flow->stamp.thread.tid && thread.pid == flow->stamp.thread.pid)
		return;
	flow->stamp.thread = thread;
	flow->user = (struct era){};
	refresh_stamp(flow);
}

static void set_now(struct flow *flow, u64 now)
{
	bool went_back = now < flow->now;

	flow->now = now;
	if (follows_clock(flow) && !flow->thread_traced && flow->queue->cpu != UINT32_MAX &&
	    (went_back || now >= flow->turn.until)) {
		flow->turn = history_turn(flow->trace->history, flow->queue->cpu, now);
		if (!flow->turn.between)
			set_thread(flow, flow->turn.thread);
	}
	refresh_stamp(flow);
}

void flow_begin(struct flow *flow, const struct fragment *fragment, bool after_break)
{
	flow->fragment = fragment;
	if (after_break)
		flow->dated = false;
	if (follows_clock(flow))
		return;
	flow->turn = (struct turn){};
	if (flow->queue->cpu == UINT32_MAX)
		flow->stamp.cpu = fragment->cpu;
	set_now(flow, fragment->moment);
	if (flow->thread_traced && !after_break)
		return;
	if (fragment->thread.pid >= 0)
		set_thread(flow, fragment->thread);
	else
		set_thread(flow,
			   history_thread(flow->trace->history, fragment->thread.tid, flow->now));
}

void flow_await_timestamp(struct flow *flow)
{
	if (flow->trace->timestamps == TIMESTAMPS_NONE)
		return;
	flow->dated = false;
	flow->undated_from = flow->steps.count;
	set_now(flow, flow->fragment->moment);
}

static void date_waiting_steps(struct flow *flow)
{
	for (size_t i = flow->undated_from; i < flow->steps.count; i++) {
		struct stamp *stamp = &flow->steps.items[i].stamp;

		if (flow->steps.items[i].kind != STEP_STAMP)
			continue;
		stamp->order = flow->stamp.order;
		if (follows_clock(flow))
			stamp->moment = stamp->time = flow->now;
	}
	flow->undated_from = SIZE_MAX;
}

void flow_timestamp(struct flow *flow, u64 ticks)
{
	const struct trace *trace = flow->trace;
	bool was_dated = flow->dated;
	u64 time;

	if (trace->timestamps == TIMESTAMPS_NONE)
		return;
	flow->dated = true;
	if (trace->timestamps == TIMESTAMPS_FOREIGN) {
		flow->stamp.order = ticks;
		flow->moved = true;
	} else {
		time = MAX(counter_clock_time(&trace->clock, ticks), flow->not_before);
		if (was_dated && time <= flow->now && flow->now - time < MAX_TIME_JITTER)
			return;
		set_now(flow, time);
	}
	date_waiting_steps(flow);
}

void flow_thread(struct flow *flow, s32 tid)
{
	flow->thread_traced = true;
	if (tid != flow->stamp.thread.tid)
		set_thread(flow, history_thread(flow->trace->history, tid, flow->now));
}

void flow_arrive(struct flow *flow)
{
	if (flow->turn.between && flow->turn.thread.tid >= 0 && !flow->thread_traced)
		set_thread(flow, flow->turn.thread);
}

/* Timestamps lag. Code that runs is mapped, so its mapping can show that it is later. */
static bool catch_up(struct flow *flow, enum cpu_mode mode, u64 address)
{
	u64 mapped;

	if (!follows_clock(flow))
		return false;
	mapped = history_mapped_at(flow->trace->history, mode, flow->stamp.thread.pid, address,
				   flow->now, flow->fragment->moment);
	if (!mapped)
		return false;
	flow->not_before = mapped;
	set_now(flow, mapped);
	return true;
}

static struct bytes cached_code(struct flow *flow, enum cpu_mode mode, u64 address)
{
	struct code_line *line = &flow->code[hash_u64(address / CODE_LINE_SIZE) % CODE_LINE_COUNT];
	const struct scene *scene = flow_scene(flow, mode);

	if (line->scene != scene || line->mode != mode) {
		line->scene = scene;
		line->mode = mode;
		line->size = line->hole = 0;
	}
	if (!scene || address == line->hole)
		return (struct bytes){};
	if (address - line->start >= line->size) {
		u8 code[CODE_LINE_SIZE];
		size_t got = scene_read_code(scene, mode, address, code,
					     CODE_LINE_SIZE - address % CODE_LINE_SIZE);

		if (!got) {
			line->hole = address;
			return (struct bytes){};
		}
		memcpy(line->bytes, code, got);
		line->start = address;
		line->size = got;
	}
	return (struct bytes){ line->bytes + (address - line->start),
			       line->size - (address - line->start) };
}

size_t flow_read_code(struct flow *flow, enum cpu_mode mode, u64 address, void *code, size_t size)
{
	size_t got = 0;

	while (got < size) {
		struct bytes part = cached_code(flow, mode, address + got);

		if (!part.size && !got && catch_up(flow, mode, address))
			part = cached_code(flow, mode, address);
		if (!part.size)
			break;
		part.size = MIN(part.size, size - got);
		memcpy((u8 *)code + got, part.data, part.size);
		got += part.size;
	}
	return got;
}

struct step *flow_step(struct flow *flow, enum step_kind kind, enum cpu_mode mode)
{
	struct step *step;

	if (!vector_reserve(&flow->steps, flow->steps.count + 2)) {
		flow->failed = true;
		return &flow->spare;
	}
	if (flow->moved)
		flow->steps.items[flow->steps.count++] =
			(struct step){ .kind = STEP_STAMP, .stamp = flow->stamp };
	flow->moved = false;
	step = &flow->steps.items[flow->steps.count++];
	memset(step, 0, sizeof(*step));
	step->kind = kind;
	step->mode = mode;
	if (kind != STEP_NOTE)
		flow->in_gap = kind == STEP_GAP;
	return step;
}

struct step *flow_instructions(struct flow *flow, enum cpu_mode mode,
			       struct instructions instructions)
{
	struct step *step = instructions.count ? flow_step(flow, STEP_CODE, mode) : &flow->spare;

	step->instructions = instructions;
	return step;
}

void flow_branch(struct flow *flow, struct flow_branch branch)
{
	enum cpu_mode mode = branch.from ? branch.from_mode : branch.to_mode;
	bool goes_on = flow->steps.count && !flow->moved;
	struct step *step = goes_on ? vector_last(&flow->steps) : NULL;

	/* Most branches share the step of the instructions that they end. */
	if (!goes_on || step->kind != STEP_CODE || step->mode != mode || step->flags)
		step = flow_step(flow, STEP_CODE, mode);
	step->flags = branch.flags | TRACE_BRANCH;
	step->branch_size = branch.size;
	step->from = branch.from;
	step->to = branch.to;
	step->to_mode = branch.to ? branch.to_mode : mode;
	if (step->to_mode == CPU_MODE_USER && mode != CPU_MODE_USER)
		flow_arrive(flow);
}

void flow_gap(struct flow *flow, enum gap kind, u64 ip)
{
	struct step *step;

	if (flow->in_gap && kind != GAP_OVERFLOW && kind != GAP_DATA_LOST)
		return;
	step = flow_step(flow, STEP_GAP, flow_mode(flow, ip));
	step->gap.kind = kind;
	step->gap.ip = ip;
}
