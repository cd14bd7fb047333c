/* The view that collects a profile: what a worker does with each sample. */
#include "profile/collect.h"

#include "base/host_clock.h"
#include "profile/branch_history.h"
#include "profile/describe.h"
#include "profile/detail_finder.h"
#include "profile/labels_cache.h"
#include "profile/location_cache.h"

#define SAMPLES_BETWEEN_CLOCK_READS 4096
#define PROGRESS_INTERVAL_NS (NSEC_PER_SEC / 4)
#define BRANCH_ENDS 2

struct collector {
	struct view view;
	struct session *session;
	struct profile_options options;
	struct profile_builder *builder;
	bool labels_are_plain; /* the options ask for none but the thread, its state and the event
				*/

	pthread_mutex_t progress_lock;
	u64 samples_seen, progress_due;
};

struct collecting_worker {
	struct collector *collector;
	struct resolver *resolver;
	struct stack_counter *counter;
	struct location_cache location_cache;
	struct labels_cache labels_cache;
	/*
	 * Of the sample in hand. Labels that the options do not ask for stay zero, as does padding.
	 */
	struct labels_description labels;
	VECTOR(u32) locations;
	history_frames history;
	struct detail_finder details;
	struct buffer trace;
	void *trace_state;
	u64 samples_seen;
};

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

static NEVER_INLINE void note_progress(struct collector *collector, const struct item *item)
{
	u64 now = host_clock(CLOCK_MONOTONIC);

	pthread_mutex_lock(&collector->progress_lock);
	collector->samples_seen += SAMPLES_BETWEEN_CLOCK_READS;
	if (now >= collector->progress_due) {
		collector->progress_due = now + PROGRESS_INTERVAL_NS;
		show_progress(collector->session->recording, collector->samples_seen,
			      item->record.offset);
	}
	pthread_mutex_unlock(&collector->progress_lock);
}

/* Makes the name of the thread's state the leaf, if it has one. */
static struct error *add_state_frame(struct collecting_worker *worker, const struct item *item,
				     struct counted_sample *counted)
{
	const char *name = thread_state_frame(item->state, !item->is_unseen);
	bool has_callers = counted->locations != &counted->leaf;

	if (!name)
		return NULL;
	TRY(location_cache_find_state(&worker->location_cache, item, name, &counted->leaf));
	if (has_callers) {
		u32 *locations = worker->locations.items;

		memmove(locations + 1, locations, counted->depth++ * sizeof(*locations));
		locations[0] = counted->leaf;
	}
	return NULL;
}

/* Fills in all but the labels and the values. An empty stack stands for the leaf alone. */
static ALWAYS_INLINE struct error *locate_stack(struct collecting_worker *worker,
						const struct item *item, const struct frame *leaf,
						const struct stack *stack,
						struct counted_sample *counted)
{
	counted->sequence = item->sequence;
	counted->time = item->record.time;
	counted->depth = 1;
	counted->locations = &counted->leaf;
	TRY(location_cache_find(&worker->location_cache, item, leaf, 1, &counted->leaf));
	if (stack->count) {
		TRY_ALLOC(vector_reserve(&worker->locations, stack->count + 1));
		TRY(location_cache_find(&worker->location_cache, item, stack->frames, stack->count,
					worker->locations.items));
		counted->depth = stack->count;
		counted->locations = worker->locations.items;
	}
	return NULL;
}

static void describe_thread(struct collecting_worker *worker, const struct item *item)
{
	struct labels_description *description = &worker->labels;

	description->comm = item->scene->comm;
	description->comm_recorded = item->scene->comm_recorded;
	description->pid = item->scene->pid;
	description->tid = item->scene->tid;
	description->labels.event = item->state ? 0 : item->event->index;
	description->labels.state = item->state;
}

/* A branch gets no frame for its thread's state, since its ends are known by their places. */
static NEVER_INLINE struct error *count_branches(struct collecting_worker *worker,
						 const struct item *item,
						 const struct sample *sample)
{
	struct profile_labels *labels = &worker->labels.labels;
	struct resolver *resolver = worker->resolver;
	/* Where only some kinds of branch were sampled, others lie between the entries. */
	bool with_starts =
		worker->collector->options.block_starts &&
		(item->event->synthesized || (item->event->attr.branch_sample_type & BRANCH_ANY));

	describe_thread(worker, item);
	for (u32 i = 0; i < sample->branches.count; i++) {
		struct branch branch = sample_branch(sample, i);
		struct frame ends[BRANCH_ENDS + 1] = {
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.to),
			resolver_locate_any_mode(resolver, item->scene, sample->mode, branch.from),
		};
		struct counted_sample counted = {
			.part = i,
			.values = { [PROFILE_SAMPLES] = 1, [PROFILE_PERIOD] = 1 },
		};
		struct stack stack = { .frames = ends, .count = BRANCH_ENDS };

		if (with_starts && i + 1 < sample->branches.count)
			ends[stack.count++] =
				resolver_locate_any_mode(resolver, item->scene, sample->mode,
							 sample_branch(sample, i + 1).to);
		if (i == 0)
			resolver_account(resolver, ends, BRANCH_ENDS);
		labels->branch = profile_branch_of(branch);
		labels->branch.ends_sample = i == sample->branches.count - 1;
		TRY(labels_cache_find(&worker->labels_cache, &worker->labels, &counted.labels));
		TRY(locate_stack(worker, item, &ends[0], &stack, &counted));
		TRY(counter_add(worker->counter, &counted));
	}
	return NULL;
}

/* A hidden function's time is that of its innermost caller that is shown. */
static NEVER_INLINE struct error *find_shown_leaf(struct collecting_worker *worker,
						  const struct item *item,
						  const struct sample *sample, struct stack stack,
						  struct frame *leaf)
{
	if (!worker->collector->options.call_chains)
		TRY(resolver_stack(worker->resolver, item, sample,
				   (struct stack_request){ .max_frames = SIZE_MAX }, &stack));
	if (stack.count)
		*leaf = stack.frames[0];
	return NULL;
}

static NEVER_INLINE struct error *find_labels(struct collecting_worker *worker,
					      const struct item *item, bool has_call_chain,
					      u32 *number)
{
	describe_thread(worker, item);
	worker->labels.labels.has_call_chain = has_call_chain;
	return labels_cache_find_recent(&worker->labels_cache, &worker->labels, number);
}

static inline struct error *find_plain_labels(struct collecting_worker *worker,
					      const struct item *item, bool has_call_chain,
					      u32 *number)
{
	if (likely(labels_cache_recall_plain(&worker->labels_cache, item, has_call_chain, number)))
		return NULL;
	TRY(find_labels(worker, item, has_call_chain, number));
	labels_cache_keep_plain(&worker->labels_cache, item, has_call_chain, *number);
	return NULL;
}

/* `is_plain` rules out all that is rare: other labels, and a clock. */
static ALWAYS_INLINE struct error *count_call_chain(struct collecting_worker *worker,
						    const struct item *item,
						    const struct sample *sample, bool is_plain)
{
	const struct profile_labels *labels = &worker->labels.labels;
	const struct profile_options *options = &worker->collector->options;
	struct stack_request request = { .max_frames = options->max_frames ?: SIZE_MAX };
	struct frame leaf;
	struct stack stack = {};
	struct counted_sample counted;
	enum thread_state state = is_plain ? THREAD_UNTIMED : item->state;
	bool is_running = state ? state == THREAD_RUNNING : event_counts_cpu_time(item->event);
	bool is_waiting = state ? !is_running : item->event->off_cpu;

	counted.part = 0;
	counted.values[PROFILE_SAMPLES] = 1;
	counted.values[PROFILE_PERIOD] = options->by_weight ? sample->weight ?: 1 : sample->period;
	counted.values[PROFILE_ON_CPU] = is_running ? sample->period : 0;
	counted.values[PROFILE_OFF_CPU] = is_waiting ? sample->period : 0;
	resolver_sampled_frame(worker->resolver, item, sample, &leaf);
	if (options->call_chains)
		TRY(resolver_stack(worker->resolver, item, sample, request, &stack));
	if (unlikely(!leaf.is_ordinary) && leaf.location->is_hidden)
		TRY(find_shown_leaf(worker, item, sample, stack, &leaf));
	if (!is_plain && (options->details.wanted & BIT(DETAIL_BRANCH_HISTORY))) {
		TRY(branch_history_trace(labels->details->history, worker->resolver, item, sample,
					 leaf, &worker->history, &stack));
		stack.count = MIN(stack.count, request.max_frames);
	}
	if (is_plain || !labels->excluded)
		resolver_account(worker->resolver, stack.count ? stack.frames : &leaf,
				 stack.count ?: 1);
	TRY(is_plain ? find_plain_labels(worker, item, stack.count, &counted.labels) :
		       find_labels(worker, item, stack.count, &counted.labels));
	TRY(locate_stack(worker, item, &leaf, &stack, &counted));
	if (state)
		TRY(add_state_frame(worker, item, &counted));
	return counter_add(worker->counter, &counted);
}

static struct error *render_trace(struct collecting_worker *worker, const struct item *item,
				  const struct sample *sample, const char **trace)
{
	const struct collector *collector = worker->collector;

	*trace = NULL;
	if (item->event->attr.type != EVENT_TRACEPOINT || !sample->raw.size)
		return NULL;
	worker->trace.size = 0;
	collector->options.per_trace->write(worker->trace_state, item, sample, &worker->trace);
	*trace = builder_keep_text(collector->builder, buffer_terminate(&worker->trace));
	TRY_ALLOC(*trace && !worker->trace.failed);
	return NULL;
}

static NEVER_INLINE struct error *count_any_sample(struct collecting_worker *worker,
						   const struct item *item,
						   const struct sample *sample)
{
	const struct profile_options *options = &worker->collector->options;
	struct profile_labels *labels = &worker->labels.labels;

	if (options->per_cpu)
		labels->cpu = sample->id.cpu;
	if (options->sample_filter)
		labels->excluded =
			!filter_accepts(options->sample_filter, worker->resolver, item, sample);
	if (worker->trace_state)
		TRY(render_trace(worker, item, sample, &labels->trace));
	if (options->details.wanted)
		TRY(details_find(&worker->details, item, sample, &labels->details));
	if (options->branches)
		return count_branches(worker, item, sample);
	return count_call_chain(worker, item, sample, false);
}

static struct error *take_sample(void *state, const struct item *item, const struct sample *sample,
				 UNUSED struct buffer *out)
{
	struct collecting_worker *worker = state;
	struct collector *collector = worker->collector;

	if (++worker->samples_seen % SAMPLES_BETWEEN_CLOCK_READS == 0 && !collector->options.live)
		note_progress(collector, item);
	if (unlikely(!collector->labels_are_plain || item->state))
		return count_any_sample(worker, item, sample);
	return count_call_chain(worker, item, sample, true);
}

static struct error *take_record(void *state, const struct item *item, UNUSED struct buffer *out)
{
	struct collecting_worker *worker = state;

	TRY(details_note_record(&worker->details, item));
	/* A new thread has its parent's name, whatever an earlier one of its number had. */
	if (!item->scene || !item->scene->comm_recorded ||
	    (item->record.type != RECORD_COMM && item->record.type != RECORD_FORK))
		return NULL;
	return builder_note_comm(worker->collector->builder, item->scene->tid,
				 (struct timed_comm){ item->scene->comm, item->sequence });
}

static struct error *worker_init(struct view *view, void *state, struct resolver *resolver)
{
	struct collector *collector = container_of(view, struct collector, view);
	const struct trace_writer *writer = collector->options.per_trace;
	struct collecting_worker *worker = state;

	worker->collector = collector;
	worker->resolver = resolver;
	worker->location_cache = (struct location_cache){ .builder = collector->builder,
							  .options = &collector->options,
							  .resolver = resolver };
	worker->labels.labels.cpu = UINT32_MAX;
	worker->labels_cache.builder = collector->builder;
	worker->details =
		(struct detail_finder){ &collector->options.details, collector->session->recording,
					collector->builder, resolver };
	TRY(counts_add_counter(&collector->builder->counts, &worker->counter));
	return writer ? writer->create(writer->context, resolver, &worker->trace_state) : NULL;
}

static void worker_deinit(void *state)
{
	struct collecting_worker *worker = state;

	location_cache_deinit(&worker->location_cache);
	labels_cache_deinit(&worker->labels_cache);
	vector_deinit(&worker->locations);
	vector_deinit(&worker->history);
	detail_finder_deinit(&worker->details);
	buffer_deinit(&worker->trace);
	if (worker->trace_state)
		worker->collector->options.per_trace->destroy(worker->trace_state);
}

struct error *collector_create(struct session *session, const struct profile_options *options,
			       struct collector **result)
{
	AUTO_FREE struct collector *collector = malloc(sizeof(*collector));

	TRY_ALLOC(collector);
	*collector = (struct collector){
		.view = {
			.adds_up = !options->branches,
			.shares_locations = true,
			.any_order = !options->live,
			.worker_size = sizeof(struct collecting_worker),
			.worker_init = worker_init,
			.sample = take_sample,
			.record = take_record,
			.worker_deinit = worker_deinit,
		},
		.session = session,
		.options = *options,
		.labels_are_plain = !options->per_cpu && !options->sample_filter && !options->per_trace &&
				    !options->details.wanted && !options->branches,
		.progress_lock = PTHREAD_MUTEX_INITIALIZER,
		.progress_due = host_clock(CLOCK_MONOTONIC) + PROGRESS_INTERVAL_NS,
	};
	view_want(&collector->view, RECORD_COMM);
	view_want(&collector->view, RECORD_FORK);
	details_configure_view(&options->details, &collector->view);
	TRY(builder_create(options->time_index, options->live, &collector->builder));
	*result = TAKE(collector);
	return NULL;
}

void collector_destroy(struct collector *collector)
{
	if (collector)
		builder_destroy(collector->builder);
	free(collector);
}

struct error *collector_run(struct collector *collector)
{
	struct error *error = session_run(collector->session, &collector->view);

	log_progress(collector->session->recording->options.log, "%s", "");
	return error;
}

static struct error *add_event(struct profile *profile, const struct event *source)
{
	struct profile_event event = {
		.name = source->name,
		.group_name = source->group_name,
		.leader = source->leader->index,
		.group_size = source->group_size,
		.counts_nanoseconds =
			event_counts_cpu_time(source) || event_counts_waiting_time(source),
		.has_stacks = event_has_stacks(source),
	};

	TRY(profile_keep_string(profile, &event.name));
	TRY(profile_keep_string(profile, &event.group_name));
	TRY_ALLOC(vector_push(&profile->events, event));
	return NULL;
}

/* With a clock there is one event, which has the clock's name. */
static struct error *add_events(struct profile *profile, const struct collector *collector)
{
	const struct session *session = collector->session;
	struct profile_event clock = { clock_name(session->clock.kind),
				       .counts_nanoseconds = true };

	vector_for_each(event, &session->recording->events.list) {
		TRY(add_event(profile, *event));
		clock.has_stacks |= event_has_stacks(*event);
	}
	if (!session_uses_clock(session, &collector->view))
		return NULL;
	TRY(profile_keep_string(profile, &clock.name));
	profile->events.items[0] = clock;
	profile->events.count = 1;
	return NULL;
}

static struct error *add_input(struct profile *profile, const struct recording *recording)
{
	const struct environment *environment = &recording->environment;
	const struct profile_samples *samples = &profile->samples;
	u64 first = samples->count ? UINT64_MAX : environment->first_sample_time;
	u64 last = environment->last_sample_time;
	struct profile_input input = { .path = recording->path };
	bool has_states = false;

	vector_for_each(labels, &profile->labels)
		has_states |= labels->state != THREAD_UNTIMED;
	for (size_t i = 0; i < samples->count; i++) {
		bool lasts = has_states && stack_labels(profile, samples->stack[i])->state;

		first = MIN(first, samples->time[i]);
		last = MAX(last, samples->time[i] + (lasts ? samples->period[i] : 0));
	}
	input.start_time = first;
	input.duration_ns = last > first ? last - first : 0;
	if (environment->has_clock_data)
		input.wall_clock_ns = environment->wall_clock_ns +
				      (first ? first - environment->sample_clock_ns : 0);
	TRY(profile_keep_string(profile, &input.path));
	TRY_ALLOC(vector_push(&profile->inputs, input));
	return NULL;
}

struct error *collector_snapshot(struct collector *collector, struct profile *profile)
{
	const struct recording *recording = collector->session->recording;

	TRY(builder_snapshot(collector->builder, collector->session->options.jobs, profile));
	TRY(add_events(profile, collector));
	return add_input(profile, recording);
}

struct error *collector_decay(struct collector *collector, double factor)
{
	return builder_decay(collector->builder, factor);
}

static struct error *collect(struct session *session, const struct profile_options *options,
			     bool can_try_again, struct profile *profile)
{
	struct collector *collector;

	TRY(collector_create(session, options, &collector));
	collector->view.can_try_again = can_try_again;

	struct error *error = collector_run(collector);

	if (!error || error->code == ERROR_CORRUPT)
		error = error_first(collector_snapshot(collector, profile), error);
	collector_destroy(collector);
	return error;
}

struct error *profile_collect(struct session *session, const struct profile_options *options,
			      struct profile *profile)
{
	struct error *error = collect(session, options, !session->hwtrace, profile);

	if (!error || error->code != ERROR_TRY_AGAIN)
		return error;
	error_destroy(error);
	return collect(session, options, false, profile);
}
