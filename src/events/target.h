/* What is measured: a command, running tasks, or CPUs. */
#pragma once

#include "events/host/hotplug.h"

/* As typed; NULL if not given. */
struct target_options {
	const char *pids, *tids, *user, *cpus, *cgroups;
	bool all_cpus, per_thread;
};

static inline bool target_names_tasks(const struct target_options *options)
{
	return options->pids || options->tids || options->user;
}

enum target_kind {
	TARGET_COMMAND,
	TARGET_TASKS,
	TARGET_CPUS,
};

/* All zeros is safe to deinit. */
struct target {
	enum target_kind kind;
	number_set cpus; /* empty if each thread is followed with a ring of its own */
	number_set processes, threads;
	bool has_all_cpus;	  /* `cpus` are all that were online, and not a choice */
	bool has_whole_processes; /* and not just some of their threads */
	bool inherits;		  /* tasks that these start are recorded too */
	bool skips_refusals;	  /* a task that we may not watch is left out */
};

/* Tasks win over CPUs. With neither options nor a command, the target is every CPU. */
MUST_CHECK struct error *target_init(struct target *target, const struct target_options *options,
				     bool has_command, const struct host *host);

MUST_CHECK struct error *target_add_thread(struct target *target, u32 pid, u32 tid);

/* Makes it all the tasks that are running now, but ourselves. */
MUST_CHECK struct error *target_take_all_tasks(struct target *target);

/* Whether none of the tasks that it began with is left. */
bool target_has_ended(const struct target *target);

void target_deinit(struct target *target);

static inline bool target_is_cpus(const struct target *target)
{
	return target->kind == TARGET_CPUS;
}

/* Warns of CPUs that have come or gone, where that leaves a gap in what is measured. */
static inline void target_check_cpus(const struct target *target, const struct host *host,
				     struct hotplug_watch *watch, const struct log *log)
{
	/* A task's events outlast their CPU. */
	hotplug_check(watch, host, target_is_cpus(target) ? &target->cpus : &(number_set){},
		      target->has_all_cpus, log);
}
