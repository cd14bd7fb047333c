#include "tools/record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events/configure.h"
#include "events/describe/kernel_maps.h"
#include "events/host/system_file.h"
#include "events/open.h"
#include "formats/kernel/kcore.h"
#include "tools/record/state.h"

#define DEFAULT_EVENT "cycles:P"

static struct error *add_request(struct recorder *recorder, const struct event_request *request)
{
	struct selection *selection = &recorder->selection;
	const char *filter = request->filter;
	size_t first = selection->events.count;

	TRY(selection_add(selection, request->list));
	if (request->excludes_recorder)
		TRY_ALLOC(filter = arena_format(&recorder->host.arena, "%s%s%scommon_pid != %d",
						filter ? "(" : "", filter ?: "",
						filter ? ") && " : "", getpid()));
	/* As in perf, a filter is for the last event that was typed, with all that this matches. */
	for (size_t i = selection->events.count; filter && i-- > first;) {
		selection->events.items[i]->filter = filter;
		if (selection->events.items[i]->starts_name)
			break;
	}
	return NULL;
}

static struct error *select_events(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct selection *selection = &recorder->selection;

	selection->host = &recorder->host;
	vector_for_each(request, &options->events)
		TRY(add_request(recorder, request));
	if (!options->events.count) {
		TRY(selection_add(selection, DEFAULT_EVENT));
		vector_for_each(event, &selection->events)
			(*event)->is_default = true;
	}
	if (options->target.cgroups)
		TRY(selection_assign_cgroups(selection, options->target.cgroups));
	TRY(tracing_select(&recorder->tracing, selection, &recorder->target, options));

	struct configuration configuration = {
		.sampling = &options->sampling,
		.target = &recorder->target,
		.starts_paused = options->pausing.starts_paused,
		.may_pause = options->pausing.starts_paused || options->control,
		.log = options->log,
	};

	return configure_events(selection, &configuration);
}

static struct error *check_output(const struct record_options *options)
{
	bool renames = switches_output(&options->switching) || options->timestamp_filename;
	struct stat status;
	bool is_stream = strcmp(options->output.path, "-") == 0 ||
			 (stat(options->output.path, &status) == 0 && !S_ISREG(status.st_mode) &&
			  !S_ISDIR(status.st_mode));

	if (is_stream && (renames || options->kcore))
		return error_create(ERROR_USAGE,
				    "--switch-output, --timestamp-filename and --kcore "
				    "need a file to write to");
	if (options->kcore && switches_output(&options->switching))
		return error_create(ERROR_USAGE, "--kcore and --switch-output exclude each other");
	if (options->switching.max_files && !switches_output(&options->switching))
		return error_create(ERROR_USAGE, "--switch-max-files needs --switch-output");
	if (!options->kcore)
		return NULL;

	struct kcore *kcore = NULL;
	struct error *error = kcore_open(RUNNING_KCORE, &kcore);

	kcore_close(kcore);
	return error_wrap(error, "--kcore takes root or CAP_SYS_RAWIO, CONFIG_PROC_KCORE, and a "
				 "kernel that is not locked down");
}

struct error *recorder_create(const struct record_options *options, struct recorder **result)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	TRY_ALLOC(recorder);
	recorder->options = options;
	recorder->control = CONTROL_NONE;

	struct error *error = check_output(options);

	if (!error)
		error = host_init(&recorder->host, options->sysfs);
	if (!error)
		error = target_init(&recorder->target, &options->target, options->command,
				    &recorder->host, options->log);
	if (!error)
		error = select_events(recorder);
	if (error)
		recorder_destroy(TAKE(recorder));
	*result = recorder;
	return error;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	capture_destroy(recorder->capture);
	output_close(&recorder->output);
	tracing_deinit(&recorder->tracing);
	rings_deinit(&recorder->rings);
	rings_deinit(&recorder->doorbell_rings);
	selected_event_close(&recorder->doorbell);
	selection_deinit(&recorder->selection);
	events_deinit(&recorder->events);
	workload_deinit(&recorder->workload);
	control_close(&recorder->control);
	composer_deinit(&recorder->scratch);
	vector_deinit(&recorder->finished_paths);
	free(recorder->unwrapped);
	target_deinit(&recorder->target);
	host_deinit(&recorder->host);
	free(recorder);
}

const struct selection *recorder_selection(const struct recorder *recorder)
{
	return &recorder->selection;
}

static void find_kernel(struct recorder *recorder)
{
	bool sampled = false;

	vector_for_each(event, &recorder->selection.events) {
		sampled |= !((*event)->attr.flags & ATTR_EXCLUDE_KERNEL) ||
			   ((*event)->attr.branch_sample_type & BRANCH_KERNEL);
	}
	if (!sampled)
		return;
	if (kernel_text_mapping(&recorder->host, &recorder->kernel)) {
		capture_note_kernel(recorder->capture, &recorder->kernel);
		return;
	}
	recorder->kernel = (struct mmap_record){};
	log_warning(recorder->options->log,
		    "the kernel hides its addresses, so its frames will have no names; that takes "
		    "CAP_SYSLOG, or kernel.kptr_restrict=0 (it is %" PRId64
		    ") with kernel.perf_event_paranoid at most 1",
		    kernel_setting("kptr_restrict", 0));
}

static struct error *prepare(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct capture_options capture = {
		.host = &recorder->host,
		.log = options->log,
		.cache = options->cache,
		.amends = !options->sampling.no_build_id_mmap,
		.all_are_hit = options->all_build_ids || recorder->tracing.tracer,
	};

	if (options->control)
		TRY(control_open(&recorder->control, options->control));
	if (options->command)
		TRY(workload_prepare(&recorder->workload, options->command,
				     &options->command_signal_mask,
				     strcmp(options->output.path, "-") == 0));
	if (recorder->target.kind == TARGET_COMMAND)
		TRY(target_add_thread(&recorder->target, recorder->workload.pid,
				      recorder->workload.pid));
	TRY(recorder_open_events(recorder));
	TRY(capture_create(&capture, &recorder->capture));
	find_kernel(recorder);

	struct sched_param priority = { .sched_priority = options->realtime_priority };

	if (priority.sched_priority &&
	    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority) < 0)
		return error_os(errno, "cannot take real-time priority (that needs CAP_SYS_NICE)");
	return NULL;
}

/* Starts the events that no exec will start. */
static struct error *start_events(struct recorder *recorder)
{
	vector_for_each(slot, &recorder->selection.events) {
		const struct selected_event *event = *slot;
		bool is_uncore = event->pmu && event->pmu->is_uncore;

		if (event->leader == event &&
		    (is_uncore || !(event->attr.flags & ATTR_ENABLE_ON_EXEC)))
			TRY(event_enable(event, true));
	}
	return NULL;
}

/* If the event that tracks also samples, it starts late, and misses what was mapped meanwhile. */
static bool may_have_missed_mappings(const struct recorder *recorder)
{
	bool rang = false;

	vector_for_each(event, &recorder->selection.events) {
		if ((*event)->tracks && (*event)->side_band_only)
			return false;
	}
	vector_for_each(ring, &recorder->doorbell_rings.list)
		rang |= ring_head(ring) != 0;
	return rang;
}

static struct error *start(struct recorder *recorder)
{
	TRY(recorder_begin_file(recorder));
	TRY(recorder_synthesize_tasks(recorder));
	capture_submit(recorder->capture);
	if (recorder->options->pausing.starts_paused)
		log_note(recorder->options->log, "events disabled");
	else
		TRY(start_events(recorder));
	if (may_have_missed_mappings(recorder))
		TRY(recorder_synthesize_tasks(recorder));
	if (recorder->workload.pid)
		workload_start(&recorder->workload);
	return NULL;
}

/* A loss shows in a ring only once there is room again, but each event keeps a count too. */
static void compose_losses(struct recorder *recorder)
{
	u64 total = 0;

	for (size_t i = 0; i < recorder->selection.events.count; i++) {
		const struct selected_event *event = recorder->selection.events.items[i];

		vector_for_each(instance, &event->instances) {
			size_t ring = rings_index_of(&recorder->rings, instance);
			/* Some kernels also count as lost what :u and :k leave out. */
			u64 lost = recorder->rings.list.items[ring].was_full ?
					   event_read_lost(event, instance) :
					   0;

			if (!lost)
				continue;

			size_t begun = compose_begin(&recorder->scratch, RECORD_LOST_SAMPLES, 0);

			compose_u64(&recorder->scratch, lost);
			compose_trailer(&recorder->scratch, &event->attr,
					&(struct sample_id){ .id = instance->id });
			compose_end(&recorder->scratch, begun);
			total += lost;
		}
	}
	recorder->outcome.lost = MAX(recorder->outcome.lost, total);
}

static struct error *stop(struct recorder *recorder)
{
	struct error *error =
		recorder_enable(recorder, NULL, false) ?: recorder_drain(recorder, false);

	if (!error && recorder->options->snapshots.at_exit)
		error = tracing_snapshot(&recorder->tracing, &recorder->output);
	compose_losses(recorder);
	capture_submit(recorder->capture);
	capture_settle(recorder->capture, true);
	if (workload_is_running(&recorder->workload))
		kill(recorder->workload.pid, SIGTERM);
	return error_first(recorder_finish_file(recorder), error);
}

/* Gives up on a command that will not end when we are interrupted once more. */
static void await_command(struct recorder *recorder)
{
	struct pollfd signals = { .fd = recorder->options->signal_fd, .events = POLLIN };

	while (workload_is_running(&recorder->workload)) {
		poll(&signals, 1, -1);

		int signal = recorder_take_signal(recorder);

		if (signal && signal != SIGCHLD && signal != SIGUSR2) {
			recorder->outcome.signal = signal;
			break;
		}
	}
	recorder->outcome.command_ended = workload_has_ended(&recorder->workload);
	recorder->outcome.wait_status = recorder->workload.wait_status;
}

struct error *recorder_run(struct recorder *recorder, struct record_outcome *outcome)
{
	struct error *error = prepare(recorder) ?: start(recorder) ?: recorder_loop(recorder);

	/* That is how the output asks us to stop; finishing it tells why. */
	if (error && error->code == ERROR_STOP)
		error = NULL;
	if (recorder->output.writer && recorder->outcome.path)
		error = error_first(error, stop(recorder));
	else if (workload_is_running(&recorder->workload))
		kill(recorder->workload.pid, SIGTERM);
	await_command(recorder);
	/* Last, since a runtime may write its map as it exits. */
	capture_destroy(TAKE(recorder->capture));
	*outcome = recorder->outcome;
	return error_first(error, workload_check_exec(&recorder->workload));
}
