/* The view that collects a profile: what a worker does with each sample. */
#include "views/profile/profile.h"

#include "views/profile/publish.h"
#include "views/script/tracepoints.h"

#define SAMPLES_BETWEEN_CLOCK_READS 256
#define PROGRESS_INTERVAL_NS (NSEC_PER_SEC / 4)
#define SMALL_PAGE (4 * KIB)
#define HUGE_PAGE (2 * MIB)

struct collector {
	struct view view;
	const struct profile_options *options;
	const struct recording *recording;
	struct frame_set frames;
	struct counts total;
	struct trace_formats *trace_formats;

	pthread_mutex_t progress_lock;
	u64 samples_seen, progress_due;
};

struct worker {
	struct collector *collector;
	struct resolver *resolver;
	struct frame_cache frames;
	struct counts counts;
	struct buffer trace;
	struct tracepoints *tracepoints;
	u64 samples_seen;
};

static u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void show_progress(const struct recording *recording, u64 samples, u64 offset)
{
	const struct log *log = recording->options.log;
	u64 end = recording->parts.count == 1 ? recording->parts.items[0].end : UINT64_MAX;

	if (end == UINT64_MAX || offset >= end || recording->has_auxtrace)
		log_progress(log, "Reading: %" PRIu64 " samples", samples);
	else
		log_progress(log, "Reading: %" PRIu64 " samples, %.0f%%", samples,
			     100.0 * (double)offset / (double)end);
}

static void note_progress(struct collector *collector, const struct item *item)
{
	u64 now = monotonic_ns();

	pthread_mutex_lock(&collector->progress_lock);
	collector->samples_seen += SAMPLES_BETWEEN_CLOCK_READS;
	if (now >= collector->progress_due) {
		collector->progress_due = now + PROGRESS_INTERVAL_NS;
		show_progress(collector->recording, collector->samples_seen, item->record.offset);
	}
	pthread_mutex_unlock(&collector->progress_lock);
}

static struct error *count_stack(struct worker *worker, const struct item *item,
				 const struct stack_context *context, const struct frame *leaf,
				 struct stack stack, u64 period, u16 branch_number)
{
	struct counted_stack *counted = counts_prepare(&worker->counts, stack.count);

	TRY_ALLOC(counted);
	counted->period = period;
	counted->first_sequence = item->sequence;
	counted->first_branch = branch_number;
	TRY_ALLOC(counted->context = counts_context(&worker->counts, context));
	counted->leaf = frame_number(&worker->frames, item, leaf);
	TRY_ALLOC(counted->leaf != INTERNER_NONE);
	for (size_t i = 0; i < stack.count; i++) {
		counted->frames[i] = frame_number(&worker->frames, item, &stack.frames[i]);
		TRY_ALLOC(counted->frames[i] != INTERNER_NONE);
	}
	return counts_add(&worker->counts, item->record.time);
}

static struct profile_branch describe_branch(struct branch branch, bool ends_sample)
{
	bool has_type = branch.type && branch.from;
	u64 differing_bits = branch.from ^ branch.to;

	return (struct profile_branch){
		.cycles = branch.cycles,
		.type = has_type ? branch.type : 0,
		.new_type = branch.new_type,
		.mispredicted = branch.mispredicted,
		.predicted = branch.predicted,
		.in_transaction = branch.in_transaction,
		.aborted = branch.aborted,
		.forward = has_type && branch.to > branch.from,
		.crosses_4k = has_type && differing_bits >= SMALL_PAGE,
		.crosses_2m = has_type && differing_bits >= HUGE_PAGE,
		.ends_sample = ends_sample,
	};
}

static struct error *count_branches(struct worker *worker, const struct item *item,
				    const struct sample *sample, struct stack_context *context)
{
	struct resolver *resolver = worker->resolver;

	for (u32 i = 0; i < sample->branches.count; i++) {
		struct branch branch = sample_branch(sample, i);
		struct frame ends[] = {
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.to),
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.from),
		};

		if (i == 0)
			resolver_account(resolver, ends, ARRAY_SIZE(ends));
		context->branch = describe_branch(branch, i == sample->branches.count - 1);
		TRY(count_stack(worker, item, context, &ends[0],
				(struct stack){ .frames = ends, .count = ARRAY_SIZE(ends) }, 1, i));
	}
	return NULL;
}

static struct error *count_call_chain(struct worker *worker, const struct item *item,
				      const struct sample *sample, struct stack_context *context)
{
	const struct profile_options *options = worker->collector->options;
	struct stack_request request = { .max_frames = options->max_frames ?: SIZE_MAX };
	struct frame leaf = {
		.address = sample->ip,
		.location =
			resolver_locate(worker->resolver, item->scene, sample->mode, sample->ip),
		.mode = sample->mode,
	};
	struct stack stack = {};

	if (options->call_chains)
		TRY(resolver_stack(worker->resolver, item, sample, request, &stack));
	if (!context->excluded)
		resolver_account(worker->resolver, stack.count ? stack.frames : &leaf,
				 stack.count ?: 1);
	return count_stack(worker, item, context, &leaf, stack, sample->period, 0);
}

static struct error *render_trace(struct worker *worker, const struct item *item,
				  const struct sample *sample, const char **trace)
{
	if (!worker->tracepoints || item->event->attr.type != EVENT_TRACEPOINT || !sample->raw.size)
		return NULL;
	worker->trace.size = 0;
	tracepoints_print(worker->tracepoints, item, sample, &worker->trace);
	*trace = frame_set_keep_text(worker->frames.set, buffer_terminate(&worker->trace));
	TRY_ALLOC(*trace && !worker->trace.failed);
	return NULL;
}

static struct error *take_sample(void *state, const struct item *item, const struct sample *sample,
				 UNUSED struct buffer *out)
{
	struct worker *worker = state;
	const struct profile_options *options = worker->collector->options;
	struct stack_context context;

	if (++worker->samples_seen % SAMPLES_BETWEEN_CLOCK_READS == 0)
		note_progress(worker->collector, item);
	memset(&context, 0, sizeof(context));
	context.event = item->event;
	context.comm = item->scene->comm;
	context.comm_recorded = item->scene->comm_recorded;
	context.pid = item->scene->pid;
	context.tid = item->scene->tid;
	context.cpu = options->per_cpu ? sample->id.cpu : UINT32_MAX;
	context.excluded = options->sample_filter &&
			   !filter_accepts(options->sample_filter, worker->resolver, item, sample);
	TRY(render_trace(worker, item, sample, &context.trace));
	if (options->branches)
		return count_branches(worker, item, sample, &context);
	return count_call_chain(worker, item, sample, &context);
}

static struct error *take_naming(void *state, const struct item *item, UNUSED struct buffer *out)
{
	struct worker *worker = state;
	const struct scene *scene = item->scene;

	if (!scene)
		return NULL;

	struct sighted_comm comm = { scene->comm, item->sequence };

	return counts_note_comms(&worker->counts, (struct thread_comms){ scene->tid, comm, comm });
}

static struct error *worker_init(struct view *view, void *state, struct resolver *resolver)
{
	struct worker *worker = state;

	worker->collector = container_of(view, struct collector, view);
	worker->resolver = resolver;
	worker->counts.keeps_timeline = worker->collector->options->timeline;
	worker->frames.set = &worker->collector->frames;
	worker->frames.resolver = resolver;
	if (!worker->collector->trace_formats)
		return NULL;
	return tracepoints_create(worker->collector->trace_formats, resolver, &worker->tracepoints);
}

static struct error *worker_merge(UNUSED struct view *view, void *state)
{
	struct worker *worker = state;

	return counts_merge(&worker->collector->total, &worker->counts,
			    worker->collector->frames.profile);
}

static void worker_deinit(void *state)
{
	struct worker *worker = state;

	frame_cache_deinit(&worker->frames);
	counts_deinit(&worker->counts);
	buffer_deinit(&worker->trace);
	tracepoints_destroy(worker->tracepoints);
}

struct error *profile_collect(struct session *session, const struct profile_options *options,
			      struct profile *profile)
{
	struct collector collector = {
		.view = {
			.worker_size = sizeof(struct worker),
			.worker_init = worker_init,
			.sample = take_sample,
			.record = take_naming,
			.worker_merge = worker_merge,
			.worker_deinit = worker_deinit,
		},
		.options = options,
		.recording = session->recording,
		.frames = { .options = options, .profile = profile, .lock = PTHREAD_MUTEX_INITIALIZER },
		.progress_lock = PTHREAD_MUTEX_INITIALIZER,
		.progress_due = monotonic_ns() + PROGRESS_INTERVAL_NS,
	};

	view_want(&collector.view, RECORD_COMM);
	if (options->per_trace)
		TRY(trace_formats_create(session->recording, &collector.trace_formats));

	struct error *error = session_run(session, &collector.view);

	if (!error || error->code == ERROR_CORRUPT)
		error = error_first(publish_profile(&collector.total, &collector.frames), error);
	log_progress(session->recording->options.log, "%s", "");
	counts_deinit(&collector.total);
	frame_set_deinit(&collector.frames);
	trace_formats_destroy(collector.trace_formats);
	return error;
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->frames);
	vector_deinit(&profile->threads);
	vector_deinit(&profile->stacks);
	vector_deinit(&profile->timeline);
	interner_deinit(&profile->strings);
	arena_deinit(&profile->arena);
	vector_for_each(arena, &profile->stack_arenas)
		arena_deinit(arena);
	vector_deinit(&profile->stack_arenas);
}
