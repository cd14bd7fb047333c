#include "tools/record/recorder.h"

#include <errno.h>
#include <sched.h>

#include "tools/record/chain.h"
#include "tools/record/consumer.h"
#include "tools/record/files.h"

#define DEFAULT_EVENT "cycles:P"
#define DEFAULT_EVENT_FOR_TIME "cpu-clock"
/* All that the kernel has written is in the file this much later, whatever then happens to us. */
#define FLUSH_INTERVAL (200 * NSEC_PER_MSEC)

struct recorder {
	const struct record_options *options;
	struct host host;
	struct target target;
	struct selection selection;
	struct tracing tracing;
	struct supervisor supervisor;
	struct sampler *sampler;

	struct selected_event *switches; /* NULL unless waits are recorded */
	struct lanes *lanes;		 /* NULL unless threads empty the rings */
	struct record_chain chain;
	struct record_files files;

	u64 next_flush, next_switch; /* on the monotonic clock */
	bool is_consumed;	     /* a consumer has begun its first part */
	bool done;
};

static struct error *select_events(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	const struct supervisor_options *supervision = &options->supervision;
	struct selection *selection = &recorder->selection;
	struct configuration configuration = {
		.sampling = &options->sampling,
		.target = &recorder->target,
		.starts_paused = supervision->pausing.starts_paused,
		.may_pause = supervision->pausing.starts_paused || supervision->control,
		.log = options->log,
	};

	TRY(host_init(&recorder->host, options->sysfs));
	TRY(target_init(&recorder->target, &options->target, supervision->command,
			&recorder->host));
	selection->host = &recorder->host;
	TRY(selection_add_requests(selection, &options->events,
				   options->waiting ? DEFAULT_EVENT_FOR_TIME : DEFAULT_EVENT));
	if (options->waiting)
		TRY(waiting_select(selection, options->waiting, &recorder->switches));
	if (options->target.cgroups)
		TRY(selection_assign_cgroups(selection, options->target.cgroups));
	if (options->waiting && options->target.cgroups)
		TRY(waiting_keep_to_cgroup(selection, recorder->switches));
	TRY(tracing_select(&recorder->tracing, selection, &recorder->target, options));
	return configure_events(selection, &configuration);
}

/* Unwinding follows the records in order of time, and a trace is written by the main thread. */
static struct error *plan_draining(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	bool overwrites = selection_overwrites(&recorder->selection);

	if ((overwrites || options->threads) && selection_needs_unwinding(&recorder->selection))
		return error_because(REASON_CANNOT_UNWIND_LIVE,
				     error_create(ERROR_USAGE,
						  "stacks cannot be unwound while recording if %s",
						  overwrites ? "samples are overwritten" :
							       "several threads write"));
	if (!options->threads)
		return NULL;
	if (overwrites || recorder->tracing.tracer)
		return error_create(ERROR_USAGE, "several threads cannot write %s",
				    overwrites ? "samples that are overwritten" :
						 "a hardware trace");
	return lanes_create(options, &recorder->host, &recorder->target, &recorder->lanes);
}

struct error *recorder_create(const struct record_options *options, struct recorder **result)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	TRY_ALLOC(recorder);
	recorder->options = recorder->files.options = options;

	struct error *error = select_events(recorder) ?: plan_draining(recorder);

	if (error)
		recorder_destroy(TAKE(recorder));
	*result = recorder;
	return error;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	lanes_destroy(recorder->lanes);
	record_chain_deinit(&recorder->chain);
	record_files_deinit(&recorder->files);
	tracing_deinit(&recorder->tracing);
	sampler_close(recorder->sampler);
	selection_deinit(&recorder->selection);
	supervisor_deinit(&recorder->supervisor);
	target_deinit(&recorder->target);
	host_deinit(&recorder->host);
	free(recorder);
}

const struct selection *recorder_selection(const struct recorder *recorder)
{
	return &recorder->selection;
}

const number_set *recorder_processes(const struct recorder *recorder)
{
	return &recorder->target.processes;
}

bool recorder_secured_jit_files(struct recorder *recorder, s32 pid)
{
	return jit_ledger_is_secured(&recorder->chain.jit_ledger, pid);
}

static struct error *open_sampler(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct sampler_options sampler = {
		.log = options->log,
		.rings = { .size = options->ring_size,
			   .aux_size = recorder->tracing.area_size,
			   .overwrites_aux = options->snapshots.enabled },
		.traced = recorder->tracing.setup.event,
		.wakes_at_mappings = true,
		.describes_again = switches_output(&options->switching) || options->consumer ||
				   options->lists_processes,
		.description.omissions = options->omissions |
					 (options->sampling.no_bpf_event ? OMIT_BPF_PROGRAMS : 0),
	};

	if (!options->sampling.no_build_id_mmap)
		sampler.description.read_build_id = capture_stage_read_build_id;
	if (recorder->lanes)
		TRY(lanes_reserve_descriptors(recorder->lanes));
	TRY(sampler_open(&recorder->selection, &recorder->target, &sampler, &recorder->sampler));
	return tracing_find_areas(&recorder->tracing, sampler_rings(recorder->sampler));
}

static struct error *build_chain(struct recorder *recorder)
{
	const struct record_consumer *consumer = recorder->options->consumer;
	struct chain_parts parts = {
		.options = recorder->options,
		.selection = &recorder->selection,
		.target = &recorder->target,
		.events = sampler_events(recorder->sampler),
		.switches = recorder->switches,
		.lanes = recorder->lanes,
		.has_trace = recorder->tracing.tracer,
		.output = consumer ? consumer->destination : &recorder->files.output.destination,
	};

	return record_chain_build(&recorder->chain, &parts);
}

static struct error *take_priority(unsigned int realtime_priority)
{
	struct sched_param priority = { .sched_priority = realtime_priority };

	if (realtime_priority &&
	    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority) < 0)
		return error_os(errno, "cannot take real-time priority (that needs CAP_SYS_NICE)");
	return NULL;
}

static struct error *begin_file(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct preamble preamble = { &recorder->selection,    recorder->sampler,
				     recorder->chain.written, &recorder->tracing,
				     &options->sampling,      options->command_line };
	u64 interval = options->switching.interval;

	recorder->next_switch = interval ? host_clock(CLOCK_MONOTONIC) + interval : NEVER;
	if (!options->consumer)
		return record_files_begin(&recorder->files, &preamble);
	options->consumer->begin_part(options->consumer, &recorder->host, recorder->chain.written,
				      recorder->chain.held);
	recorder->is_consumed = true;
	return NULL;
}

/* The chain must have been told that a part has ended. */
static struct error *finish_file(struct recorder *recorder)
{
	CLEANUP(composer_deinit) struct composer build_ids = {};
	struct sampler_totals samples = sampler_totals(recorder->sampler);

	if (recorder->is_consumed)
		return NULL;
	if (!recorder->options->no_build_id_table)
		capture_compose_table(recorder->chain.capture_stage.capture, &build_ids);
	return record_files_finish(&recorder->files, &build_ids, &samples);
}

static struct error *switch_file(struct recorder *recorder)
{
	if (selection_overwrites(&recorder->selection))
		TRY(sampler_snapshot(recorder->sampler, recorder->chain.destination));
	TRY(wait_watcher_describe(recorder->chain.watcher));
	TRY(destination_commit(recorder->chain.destination, COMMIT_END_PART));
	TRY(finish_file(recorder));
	capture_begin_file(recorder->chain.capture_stage.capture);
	TRY(begin_file(recorder));
	TRY(sampler_describe(recorder->sampler, recorder->chain.destination));
	TRY(wait_watcher_describe(recorder->chain.watcher));
	return destination_commit(recorder->chain.destination, 0);
}

static struct error *start(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	bool paused = options->supervision.pausing.starts_paused;

	TRY(supervisor_init(&recorder->supervisor, &options->supervision, options->log));
	TRY(supervisor_prepare(&recorder->supervisor, &recorder->target));
	TRY(open_sampler(recorder));
	TRY(build_chain(recorder));
	TRY(take_priority(options->realtime_priority));
	TRY(begin_file(recorder));
	if (recorder->lanes)
		TRY(lanes_start(recorder->lanes, recorder->sampler, options->output.path));
	TRY(sampler_start(recorder->sampler, paused, recorder->chain.destination));
	TRY(wait_watcher_start(recorder->chain.watcher, &recorder->target));
	TRY(destination_commit(recorder->chain.destination, 0));
	if (paused)
		log_note(options->log, "events disabled");
	supervisor_start(&recorder->supervisor);
	return NULL;
}

static struct error *drain(struct recorder *recorder)
{
	u64 now = host_clock(CLOCK_MONOTONIC);
	bool flush = now >= recorder->next_flush || recorder->options->sampling.no_buffering;
	bool wrote = false;

	if (flush)
		recorder->next_flush = now + FLUSH_INTERVAL;
	TRY(sampler_drain(recorder->sampler, recorder->chain.destination, &wrote));
	TRY(wait_watcher_look(recorder->chain.watcher, &wrote));
	TRY(tracing_drain(&recorder->tracing, &recorder->files.output, &wrote));
	if (recorder->lanes)
		TRY(lanes_drain(recorder->lanes, flush));
	/* The samples of a snapshot may be older than any round. */
	wrote &= !selection_overwrites(&recorder->selection);
	return destination_commit(recorder->chain.destination,
				  (wrote ? COMMIT_END_ROUND : 0) | (flush ? COMMIT_FLUSH : 0));
}

static struct error *take_snapshot(struct recorder *recorder)
{
	if (selection_overwrites(&recorder->selection)) {
		TRY(sampler_snapshot(recorder->sampler, recorder->chain.destination));
		TRY(destination_commit(recorder->chain.destination, COMMIT_FLUSH));
	}
	return tracing_snapshot(&recorder->tracing, &recorder->files.output);
}

/* The time whose waits count encloses all samples. */
static struct error *enable_events(struct recorder *recorder, const char *name, bool enables)
{
	struct wait_watcher *watcher = recorder->chain.watcher;
	bool includes_waits = watcher && (!name || strcmp(name, recorder->switches->name) == 0);

	if (includes_waits && enables)
		TRY(wait_watcher_pause(watcher, false));
	TRY(selection_enable(&recorder->selection, name, enables));
	return includes_waits && !enables ? wait_watcher_pause(watcher, true) : NULL;
}

static struct error *obey(struct recorder *recorder, const struct order *order)
{
	const struct record_options *options = recorder->options;
	bool enables = order->kind == ORDER_ENABLE;

	switch (order->kind) {
	case ORDER_ENABLE:
	case ORDER_DISABLE:
		if (!selection_check_name(&recorder->selection, order->event, options->log))
			return NULL;
		TRY(enable_events(recorder, order->event, enables));
		log_note(options->log, "%s %s", order->event ?: "events",
			 enables ? "enabled" : "disabled");
		return NULL;
	case ORDER_USER_SIGNAL:
		if (options->switching.on_signal)
			recorder->next_switch = 0;
		return take_snapshot(recorder);
	case ORDER_SNAPSHOT:
		if (!options->snapshots.enabled && !selection_overwrites(&recorder->selection))
			log_warning(options->log, "this recording takes no snapshots");
		return take_snapshot(recorder);
	default:
		recorder->done = true;
		return NULL;
	}
}

static void obey_consumer(struct recorder *recorder, struct record_consumer *consumer)
{
	consumer->lost = sampler_totals(recorder->sampler).lost;
	recorder->done |= consumer->wants_end;
	if (atomic_exchange(&consumer->wants_new_part, false))
		recorder->next_switch = 0;
}

static struct error *obey_limits(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	u64 size =
		recorder->files.output.size + (recorder->lanes ? lanes_size(recorder->lanes) : 0);
	bool switches = host_clock(CLOCK_MONOTONIC) >= recorder->next_switch ||
			(options->switching.size && size >= options->switching.size);

	if (options->max_size && recorder->files.finished_size + size >= options->max_size) {
		log_note(options->log, "the recording has reached its maximum size, and ends");
		recorder->done = true;
	}
	return switches && !recorder->done ? switch_file(recorder) : NULL;
}

static struct error *take_turn(struct recorder *recorder)
{
	struct supervisor *supervisor = &recorder->supervisor;
	u64 deadline = MIN(recorder->next_flush, recorder->next_switch);
	struct order order;

	deadline = MIN(deadline, unwinding_stage_deadline(recorder->chain.unwinding));
	deadline = MIN(deadline, wait_watcher_deadline(recorder->chain.watcher));
	TRY(sampler_wait(recorder->sampler, supervisor->polled, SUPERVISOR_FDS,
			 MIN(deadline, supervisor_deadline(supervisor))));
	recorder->done = sampler_tasks_have_ended(recorder->sampler) &&
			 (!recorder->lanes || lanes_have_ended(recorder->lanes));
	TRY(drain(recorder));
	while (supervisor_next_order(supervisor, &order))
		TRY(obey(recorder, &order));
	if (recorder->options->consumer)
		obey_consumer(recorder, recorder->options->consumer);
	return obey_limits(recorder);
}

/* The output asks us to stop when it cannot write, and finishing the file then tells why. */
static struct error *unless_stop(struct error *error)
{
	return error && error->code == ERROR_STOP ? NULL : error;
}

static struct error *save_the_rest(struct recorder *recorder)
{
	bool wrote = false;

	TRY(sampler_stop(recorder->sampler, recorder->chain.destination));
	TRY(wait_watcher_stop(recorder->chain.watcher));
	TRY(tracing_drain(&recorder->tracing, &recorder->files.output, &wrote));
	if (recorder->options->snapshots.at_exit)
		TRY(tracing_snapshot(&recorder->tracing, &recorder->files.output));
	return NULL;
}

static struct error *stop(struct recorder *recorder)
{
	if (!recorder->files.is_open && !recorder->is_consumed) {
		supervisor_end_command(&recorder->supervisor);
		return NULL;
	}

	struct error *error = recorder->lanes ? lanes_finish(recorder->lanes) : NULL;

	error = error_first(error, unless_stop(save_the_rest(recorder)));
	error = error_first(error,
			    unless_stop(destination_commit(recorder->chain.destination,
							   COMMIT_END_PART | COMMIT_END_ALL)));
	/* Only now, as the capture may have needed its view of the file system. */
	supervisor_end_command(&recorder->supervisor);
	return error_first(finish_file(recorder), error);
}

struct error *recorder_run(struct recorder *recorder, struct record_outcome *outcome)
{
	struct error *error = start(recorder);

	while (!error && !recorder->done)
		error = take_turn(recorder);
	error = error_first(unless_stop(error), stop(recorder));
	error = error_first(error, supervisor_finish(&recorder->supervisor, &outcome->ending));
	outcome->path = recorder->files.path;
	outcome->size =
		recorder->files.finished_size + (recorder->lanes ? lanes_size(recorder->lanes) : 0);
	outcome->totals = recorder->files.totals;
	if (recorder->lanes)
		lanes_add_compression(recorder->lanes, &outcome->totals);
	if (recorder->sampler)
		outcome->sampled = sampler_totals(recorder->sampler);
	outcome->sampled.samples += wait_watcher_samples(recorder->chain.watcher);
	record_chain_finish(&recorder->chain);
	return error;
}
