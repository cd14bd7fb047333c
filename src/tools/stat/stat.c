#include "tools/stat/stat.h"

#include <unistd.h>

#include "events/budget.h"
#include "events/host/system_file.h"
#include "events/refusal.h"
#include "tools/stat/keeper.h"
#include "tools/stat/rows.h"
#include "tools/stat/timers.h"

/* Without a ring, nothing tells us that a task has ended or that a CPU has left. */
#define CHECK_INTERVAL (100 * NSEC_PER_MSEC)

struct stat_session {
	const struct stat_options *options;
	struct host host;
	struct target target;
	struct stat_choice choice;
	struct supervisor supervisor;
	struct stat_table table;
	struct hotplug_watch cpus;
};

/* One run of the command. Times are on the monotonic clock. */
struct counting {
	struct stat_session *session;
	struct gauges gauges;
	struct count_keeper keeper;
	struct table task_times; /* for timers_read() */
	u64 started, next_interval, next_check, ends;
	u64 resumed, counted; /* `resumed` is 0 while all is paused; `counted` is the time before */
	unsigned int intervals;
	bool done, spares_command;
};

static struct error *choose_target(struct stat_session *session)
{
	const struct stat_options *options = session->options;
	struct target *target = &session->target;
	struct error *error =
		target_init(target, &options->target, options->supervision.command, &session->host);
	bool can_count = !target->cpus.count;

	vector_for_each(cpu, &target->cpus)
		can_count |= number_set_has(&session->host.online_cpus, *cpu);
	return can_count ? error : refusal_of_all(error);
}

static struct error *choose(struct stat_session *session)
{
	const struct stat_options *options = session->options;
	struct target *target = &session->target;

	TRY(host_init(&session->host, options->sysfs));
	TRY(choose_target(session));
	if (options->aggregation.kind == AGGREGATE_THREAD && target_is_cpus(target))
		TRY(target_take_all_tasks(target));
	TRY(stat_choice_init(&session->choice, options, target, &session->host));
	if (target_is_cpus(target))
		return NULL;
	/* With no ring to share, one descriptor can follow a thread to every CPU. */
	target->cpus.count = 0;
	target->has_all_cpus = false;
	if (options->aggregation.kind == AGGREGATE_ALL ||
	    (options->aggregation.kind == AGGREGATE_THREAD && target->kind == TARGET_TASKS))
		return NULL;
	return error_because(REASON_NEEDS_OTHER_TARGET,
			     error_create(ERROR_USAGE, "the counts of %s cannot be divided so",
					  target->kind == TARGET_TASKS ? "tasks" : "a command"));
}

struct error *stat_create(const struct stat_options *options, struct stat_session **result)
{
	struct stat_session *session = calloc(1, sizeof(*session));

	TRY_ALLOC(session);
	session->options = options;

	struct error *error = choose(session);

	if (error)
		stat_destroy(TAKE(session));
	*result = session;
	return error;
}

void stat_destroy(struct stat_session *session)
{
	if (!session)
		return;
	hotplug_watch_deinit(&session->cpus);
	stat_table_deinit(&session->table);
	supervisor_deinit(&session->supervisor);
	stat_choice_deinit(&session->choice);
	target_deinit(&session->target);
	host_deinit(&session->host);
	free(session);
}

const struct selection *stat_selection(const struct stat_session *session)
{
	return &session->choice.selection;
}

static u64 time_counted(const struct counting *run)
{
	return run->counted + (run->resumed ? host_clock(CLOCK_MONOTONIC) - run->resumed : 0);
}

static void set_counting(struct counting *run, bool counts)
{
	run->counted = time_counted(run);
	run->resumed = counts ? host_clock(CLOCK_MONOTONIC) : 0;
}

static struct error *read_timers(struct counting *run, u64 timers[TIMER_COUNT])
{
	const struct stat_session *session = run->session;
	const struct workload *command = &session->supervisor.workload;
	bool is_wanted = false;

	timers[TIMER_DURATION] = time_counted(run);
	vector_for_each(event, &session->choice.selection.events)
		is_wanted |= (*event)->timer > TIMER_DURATION;
	if (session->target.kind == TARGET_COMMAND && command->ended) {
		timers[TIMER_USER] = command->user_time;
		timers[TIMER_SYSTEM] = command->system_time;
	} else if (is_wanted) {
		TRY(timers_read(&session->target, &run->task_times, timers));
	}
	return NULL;
}

/* Only the user's own events are worth a word, as any CPU lacks some of the default set. */
static void explain_refusals(const struct stat_session *session)
{
	vector_for_each(slot, &session->choice.selection.events) {
		const struct selected_event *event = *slot;
		bool spoils_group =
			event->typed < session->choice.users_names && event->leader != event;

		if (!event->refusal)
			continue;

		struct error *why = refusal_explain(event, &session->target, event->refusal);

		log_message(session->options->log, spoils_group ? LOG_WARNING : LOG_VERBOSE, "%s",
			    why->message);
		error_destroy(why);
	}
}

static struct error *open_events(struct counting *run)
{
	struct stat_session *session = run->session;
	const struct stat_options *options = session->options;
	u64 timers[TIMER_COUNT] = {};

	TRY(selection_open(&session->choice.selection, &session->target, options->log));
	if (!session->table.target) {
		explain_refusals(session);
		TRY(stat_table_init(&session->table, &session->choice, &session->target, options));
	}
	TRY(read_timers(run, timers));
	TRY(gauges_init(&run->gauges, &session->choice.selection, &session->table,
			!options->no_scaling, timers));
	return options->recording ? count_keeper_init(&run->keeper, &run->gauges, options) : NULL;
}

static struct error *start(struct counting *run)
{
	struct stat_session *session = run->session;
	const struct stat_options *options = session->options;
	bool paused = options->supervision.pausing.starts_paused;

	if (paused)
		log_note(options->log, "events disabled");
	else
		TRY(selection_start(&session->choice.selection));
	set_counting(run, !paused);
	run->started = host_clock(CLOCK_MONOTONIC);
	supervisor_start(&session->supervisor);
	run->next_check = run->started + CHECK_INTERVAL;
	run->next_interval = options->interval ? run->started + options->interval : NEVER;
	run->ends = options->timeout ? run->started + options->timeout : NEVER;
	return NULL;
}

static struct error *read_counts(struct counting *run)
{
	struct stat_session *session = run->session;
	const struct stat_options *options = session->options;
	u64 timers[TIMER_COUNT] = {};

	session->table.is_interval = true;
	session->table.time = host_clock(CLOCK_MONOTONIC) - run->started;
	TRY(read_timers(run, timers));
	TRY(gauges_read(&run->gauges, timers));
	if (options->recording)
		TRY(count_keeper_add(&run->keeper, &run->gauges,
				     options->interval ? session->table.time : run->counted,
				     !options->interval));
	return options->interval ? options->show(options->context, &session->table) : NULL;
}

static struct error *end_interval(struct counting *run, u64 now)
{
	const struct stat_options *options = run->session->options;

	/* They keep to their grid, and one that was missed is part of the next. */
	run->next_interval +=
		((now - run->next_interval) / options->interval + 1) * options->interval;
	if (++run->intervals != options->most_intervals)
		return read_counts(run);
	run->done = run->spares_command = true;
	return NULL;
}

static struct error *obey(struct counting *run, const struct order *order)
{
	const struct log *log = run->session->options->log;
	bool enables = order->kind == ORDER_ENABLE;

	run->done |= order->kind == ORDER_STOP;
	if (!enables && order->kind != ORDER_DISABLE)
		return NULL;
	if (!selection_check_name(&run->session->choice.selection, order->event, log))
		return NULL;
	TRY(selection_enable(&run->session->choice.selection, order->event, enables));
	if (enables || !order->event)
		set_counting(run, enables);
	log_note(log, "%s %s", order->event ?: "events", enables ? "enabled" : "disabled");
	return NULL;
}

static struct error *check_target(struct counting *run, u64 now)
{
	struct stat_session *session = run->session;

	run->next_check = now + CHECK_INTERVAL;
	if (session->target.kind == TARGET_TASKS) {
		/* This may be the last chance to see a task's times. */
		TRY(read_timers(run, (u64[TIMER_COUNT]){}));
		run->done |= target_has_ended(&session->target);
	} else if (target_is_cpus(&session->target)) {
		target_check_cpus(&session->target, &session->host, &session->cpus,
				  session->options->log);
	}
	return NULL;
}

static struct error *take_turn(struct counting *run)
{
	struct supervisor *supervisor = &run->session->supervisor;
	u64 deadline = MIN(run->next_interval, run->ends);
	struct order order;

	/* A command says when it ends, and is not to be disturbed before. */
	if (run->session->target.kind != TARGET_COMMAND)
		deadline = MIN(deadline, run->next_check);
	TRY(host_poll(supervisor->polled, SUPERVISOR_FDS,
		      MIN(deadline, supervisor_deadline(supervisor))));
	while (supervisor_next_order(supervisor, &order))
		TRY(obey(run, &order));

	u64 now = host_clock(CLOCK_MONOTONIC);

	run->done |= now >= run->ends;
	if (now >= run->next_check)
		TRY(check_target(run, now));
	return !run->done && now >= run->next_interval ? end_interval(run, now) : NULL;
}

static struct error *count(struct counting *run)
{
	struct stat_session *session = run->session;

	TRY(open_events(run));
	TRY(start(run));
	while (!run->done)
		TRY(take_turn(run));
	set_counting(run, false);
	TRY(selection_enable(&session->choice.selection, NULL, false));
	TRY(workload_check_exec(&session->supervisor.workload));
	TRY(check_target(run, 0));
	TRY(read_counts(run));
	if (session->options->recording)
		TRY(count_keeper_finish(&run->keeper));
	return stat_table_end_run(&session->table, run->counted);
}

static struct error *run_once(struct stat_session *session, struct ending *ending)
{
	const struct workload *command = &session->supervisor.workload;
	struct counting run = { .session = session };

	TRY(supervisor_prepare(&session->supervisor, &session->target));

	u64 limit = budget_claim_descriptors();
	struct error *error = count(&run);

	count_keeper_deinit(&run.keeper);
	gauges_deinit(&run.gauges);
	table_deinit(&run.task_times);
	vector_for_each(event, &session->choice.selection.events)
		selected_event_close(*event);
	budget_return_descriptors(limit);
	if (error || !run.spares_command)
		supervisor_end_command(&session->supervisor);
	error = error_first(error, supervisor_finish(&session->supervisor, ending));
	session->table.has_usage = session->target.kind == TARGET_COMMAND && command->ended;
	session->table.user_time = command->user_time;
	session->table.system_time = command->system_time;
	return error;
}

static struct error *run_shell(const struct stat_options *options, const char *line,
			       struct ending *ending)
{
	char *const words[] = { "/bin/sh", "-c", (char *)line, NULL };
	struct supervisor_options supervision = {
		.command = words,
		.stdout_is_taken = options->supervision.stdout_is_taken,
		.signal_fd = options->supervision.signal_fd,
		.echo_fd = options->supervision.echo_fd,
		.command_signal_mask = options->supervision.command_signal_mask,
	};
	CLEANUP(supervisor_deinit) struct supervisor shell = {};
	struct ending own = {};

	if (!line || ending->signal)
		return NULL;
	TRY(supervisor_init(&shell, &supervision, options->log));
	TRY(supervisor_prepare(&shell, &(struct target){ .kind = TARGET_CPUS }));
	supervisor_start(&shell);
	TRY(supervisor_finish(&shell, &own));
	supervisor_end_command(&shell);
	ending->signal = own.signal;
	if (!own.signal && own.wait_status)
		return error_create(ERROR_OS, "the command '%s' failed", line);
	return NULL;
}

static void warn_of_watchdog(const struct stat_session *session)
{
	bool starved = false;

	vector_for_each(series, &session->table.series) {
		const struct pmu *pmu = (*series)->event->pmu;
		const struct stat_count *count = &(*series)->cells[0].shown;

		starved |= pmu && pmu->is_core && count->enabled && !count->running;
	}
	/* On a hybrid CPU it is usual that a task never ran on one kind of core. */
	if (starved && host_count_core_pmus(&session->host) == 1 &&
	    kernel_setting("nmi_watchdog", 0))
		log_note(
			session->options->log,
			"some events never got a counter; the NMI watchdog holds one, which `sysctl "
			"kernel.nmi_watchdog=0` frees");
}

struct error *stat_run(struct stat_session *session, struct ending *ending)
{
	const struct stat_options *options = session->options;
	struct stat_table *table = &session->table;
	struct error *shell_failure = NULL; /* it ends the runs, and keeps their counts */

	TRY(supervisor_init(&session->supervisor, &options->supervision, options->log));
	for (unsigned int run = 0; !ending->signal && (!options->runs || run < options->runs);
	     run++) {
		shell_failure = run_shell(options, options->before, ending);
		if (shell_failure || ending->signal)
			break;
		if (options->syncs)
			sync();
		TRY(run_once(session, ending));
		shell_failure = run_shell(options, options->after, ending);
		if (shell_failure)
			break;
		if (options->runs)
			continue;
		TRY(options->show(options->context, table));
		stat_table_clear(table);
	}
	if (!table->run_times.count)
		return shell_failure;

	struct error *error = options->show(options->context, table);

	warn_of_watchdog(session);
	return error_first(shell_failure, error);
}
