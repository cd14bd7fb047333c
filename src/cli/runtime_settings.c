#include "cli/runtime_settings.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events/host/process.h"
#include "events/host/system_file.h"
#include "store/live_process.h"
#include "tools/runtimes/runtimes.h"

static struct error *apply(struct runtime_settings *settings, const struct runtime_setting *setting)
{
	for (; setting->variable; setting++) {
		CLEANUP(buffer_deinit) struct buffer value = {};
		const char *own = getenv(setting->variable);

		settings->user_asked_as_well |=
			own && (setting->is_list ? strcasestr(own, "perf") :
						   strcasestr(setting->variable, "perf"));
		if (own && !setting->is_list)
			continue;
		buffer_printf(&value, "%s%s%s", setting->value, own ? " " : "", own ?: "");
		buffer_terminate(&value);
		TRY(buffer_check(&value));
		if (setenv(setting->variable, buffer_terminate(&value), true) < 0)
			return error_os(errno, "cannot set %s", setting->variable);
	}
	return NULL;
}

/* One setting of a runtime's may override another, so the user's choice among them is final. */
static bool is_decided(const struct runtime *runtime)
{
	const struct runtime_setting *first = runtime->settings;

	return first->variable && !first->is_list && getenv(first->variable);
}

struct error *runtime_settings_apply(struct runtime_settings *settings,
				     const struct record_options *options)
{
	enum call_graph_mode mode = options->sampling.call_graph.mode;

	/* Beside running tasks a command only sets the duration, and their files are not ours. */
	if (!options->supervision.command || target_names_tasks(&options->target))
		return NULL;
	settings->applied = host_clock(CLOCK_REALTIME_COARSE);
	for (const struct runtime *runtime = runtimes; runtime < runtimes + RUNTIME_COUNT;
	     runtime++) {
		if (mode == CALL_GRAPH_DWARF && !is_decided(runtime))
			TRY(apply(settings, runtime->unwinding_settings));
		TRY(apply(settings, runtime->settings));
	}
	return NULL;
}

static void remove_if_new(const struct runtime_settings *settings, const char *path, s32 pid)
{
	struct task_status task;
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    (u64)timespec_nanoseconds(status.st_mtim) >= settings->applied &&
	    (!task_read_status(pid, &task) || task.is_zombie))
		unlink(path);
}

static void remove_names(const struct runtime_settings *settings, s32 pid)
{
	static const char *const files[][2] = {
		{ "perf", "map" },
		{ "perfinfo", "map" },
		{ "jit", "dump" },
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		snprintf(path, sizeof(path), "/tmp/%s-%" PRId32 ".%s", files[i][0], pid,
			 files[i][1]);
		remove_if_new(settings, path, pid);
	}
}

/* Such a file has its writer's ID after a dash. */
static void remove_litter(const struct runtime_settings *settings, const char *name,
			  const number_set *pids)
{
	for (const struct runtime *runtime = runtimes; runtime < runtimes + RUNTIME_COUNT;
	     runtime++) {
		if (!runtime->litter || fnmatch(runtime->litter, name, 0) != 0)
			continue;
		for (const char *dash = name; (dash = strchr(dash, '-')); dash++) {
			u32 pid = strtoul(dash + 1, NULL, 10);

			if (number_set_has(pids, pid))
				remove_if_new(settings, name, pid);
		}
	}
}

void runtime_settings_clear_up(const struct runtime_settings *settings,
			       const struct record_options *options, struct recorder *recorder)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const number_set *pids = recorder_processes(recorder);

	if (!settings->applied || settings->user_asked_as_well)
		return;
	for (const char *const *name = system_names(&arena, "."); *name; name++)
		remove_litter(settings, *name, pids);
	/* Whoever reads a pipe may yet look for them. */
	if (options->supervision.stdout_is_taken)
		return;
	vector_for_each(pid, pids) {
		if (recorder_secured_jit_files(recorder, *pid))
			remove_names(settings, *pid);
	}
}
