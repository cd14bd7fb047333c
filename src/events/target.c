#include "events/target.h"

#include <pwd.h>
#include <unistd.h>

#include "events/host/process.h"
#include "events/syntax.h"

#define ANY_USER UINT64_MAX
#define PASSWORD_ENTRY_SIZE (16 * KIB)

static struct error *add_process(struct target *target, u32 pid)
{
	TRY_ALLOC(number_set_add(&target->processes, pid));
	return process_list_threads(pid, &target->threads);
}

struct error *target_add_thread(struct target *target, u32 pid, u32 tid)
{
	TRY_ALLOC(number_set_add(&target->processes, pid) && number_set_add(&target->threads, tid));
	return NULL;
}

static struct error *add_tasks(struct target *target, const char *list, bool whole_processes)
{
	AUTO_FREE number_set tasks = {};
	struct task_status status;

	TRY(number_set_parse(&tasks, list));
	if (!tasks.count)
		return error_create(ERROR_USAGE, "the list of tasks is empty");
	vector_for_each(task, &tasks) {
		if (!task_read_status(*task, &status))
			return error_create(ERROR_NOT_FOUND, "there is no %s %" PRIu32,
					    whole_processes ? "process" : "thread", *task);
		if (whole_processes)
			TRY(add_process(target, status.pid));
		else
			TRY(target_add_thread(target, status.pid, *task));
	}
	return NULL;
}

static struct error *find_user(const char *name, u64 *uid)
{
	char strings[PASSWORD_ENTRY_SIZE];
	struct passwd entry, *found = NULL;

	if (event_syntax_number(name, uid))
		return NULL;
	getpwnam_r(name, &entry, strings, sizeof(strings), &found);
	if (!found)
		return error_create(ERROR_NOT_FOUND, "there is no user '%s'", name);
	*uid = found->pw_uid;
	return NULL;
}

static struct error *add_processes_of(struct target *target, u64 uid)
{
	AUTO_FREE number_set pids = {};
	struct task_status status;

	TRY(process_list_all(&pids));
	vector_for_each(pid, &pids) {
		if (*pid != (u32)getpid() && task_read_status(*pid, &status) &&
		    (uid == ANY_USER || status.uid == uid))
			TRY(add_process(target, *pid));
	}
	target->skips_refusals = true;
	return NULL;
}

static struct error *add_user(struct target *target, const char *name)
{
	u64 uid;

	TRY(find_user(name, &uid));
	TRY(add_processes_of(target, uid));
	if (!target->threads.count)
		return error_create(ERROR_NOT_FOUND, "user %s has no processes", name);
	return NULL;
}

static struct error *choose_cpus(struct target *target, const char *list, const struct host *host)
{
	if (!list) {
		vector_for_each(cpu, &host->online_cpus)
			TRY_ALLOC(number_set_add(&target->cpus, *cpu));
		return NULL;
	}
	TRY(number_set_parse(&target->cpus, list));
	vector_for_each(cpu, &target->cpus) {
		if (!number_set_has(&host->online_cpus, *cpu))
			return error_create(ERROR_NOT_FOUND, "CPU %" PRIu32 " is not online", *cpu);
	}
	return target->cpus.count ? NULL : error_create(ERROR_USAGE, "the list of CPUs is empty");
}

struct error *target_init(struct target *target, const struct target_options *options,
			  bool has_command, const struct host *host)
{
	bool names_cpus = options->all_cpus || options->cpus;

	*target = (struct target){ .inherits = !options->per_thread && !options->tids };
	if (target_names_tasks(options))
		target->kind = TARGET_TASKS;
	else if (names_cpus || options->cgroups || !has_command)
		target->kind = TARGET_CPUS;
	if (target->kind == TARGET_TASKS && !process_numbers_are_ours())
		return error_create(ERROR_UNSUPPORTED, "cannot find the tasks: " FOREIGN_PROC);
	target->has_whole_processes = !options->tids;
	target->has_all_cpus = !options->per_thread && !(target_is_cpus(target) && options->cpus);
	if (options->pids)
		TRY(add_tasks(target, options->pids, true));
	if (options->tids)
		TRY(add_tasks(target, options->tids, false));
	if (options->user)
		TRY(add_user(target, options->user));
	if (options->per_thread)
		return NULL;
	return choose_cpus(target, target_is_cpus(target) ? options->cpus : NULL, host);
}

struct error *target_take_all_tasks(struct target *target)
{
	if (!process_numbers_are_ours())
		return error_create(ERROR_UNSUPPORTED, "cannot find the tasks: " FOREIGN_PROC);
	target->kind = TARGET_TASKS;
	return add_processes_of(target, ANY_USER);
}

bool target_has_ended(const struct target *target)
{
	bool whole = target->has_whole_processes;
	struct task_status status;

	vector_for_each(task, whole ? &target->processes : &target->threads) {
		/* A process outlives its first thread. */
		if (task_read_status(*task, &status) &&
		    (!status.is_zombie || (whole && status.threads > 1)))
			return false;
	}
	return true;
}

void target_deinit(struct target *target)
{
	vector_deinit(&target->cpus);
	vector_deinit(&target->processes);
	vector_deinit(&target->threads);
}
