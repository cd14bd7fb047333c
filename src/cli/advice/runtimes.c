/* How to have the recorded runtime name its functions: when it starts, or while it runs. */
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/advice/adviser.h"
#include "store/live_process.h"
#include "store/origin.h"

#define MINOR_VERSIONS 100
/* A frame of CPython's interpreter takes some hundreds of bytes, and there is one for each call. */
#define UNWINDING_OPTIONS "-k mono --call-graph dwarf,32768"

static bool still_runs(const struct adviser *adviser, s32 pid)
{
	const struct origin *origin = origin_of(&adviser->session->catalog->store);
	struct live_process process;

	return origin->boot != LIKENESS_OTHER && !origin->elsewhere &&
	       live_process_find(pid, &process) &&
	       process.started < timespec_nanoseconds(adviser->session->recording->modified);
}

/* The words that a running process was started with, or NULL. */
static char **read_arguments(struct adviser *adviser, s32 pid)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct arena *arena = &adviser->findings->arena;
	size_t count = 0;

	error_destroy(file_read(adviser_format(adviser, "/proc/%d/cmdline", pid), MIB, &text));

	char *copy = text.size ? arena_copy(arena, text.data, text.size) : NULL;
	char **words = copy ? arena_alloc(arena, (text.size + 1) * sizeof(*words)) : NULL;

	if (!words)
		return NULL;
	for (char *word = copy; word < copy + text.size; word += strlen(word) + 1)
		words[count++] = word;
	words[count] = NULL;
	return words;
}

/* NULL if it is ours. */
static const char *read_directory(struct adviser *adviser, s32 pid)
{
	char theirs[PATH_MAX] = "", ours[PATH_MAX];

	if (readlink(adviser_format(adviser, "/proc/%d/cwd", pid), theirs, sizeof(theirs) - 1) <
		    0 ||
	    (getcwd(ours, sizeof(ours)) && strcmp(theirs, ours) == 0))
		return NULL;
	return adviser_format(adviser, "%s", theirs);
}

/* An interpreted function is never a leaf, so it shows only in stacks that get that far. */
static struct rerun_change choose_stacks(const struct adviser *adviser,
					 const struct runtime *runtime)
{
	const struct diagnosis *diagnosis = adviser->findings->diagnosis;
	bool was_unwound = false;

	vector_for_each(event, &adviser->session->recording->events.list)
		was_unwound |= event_has(*event, SAMPLE_STACK_USER);
	if (runtime->unwinding_settings[0].variable &&
	    (was_unwound || diagnosis->stacks.complete * 2 <= diagnosis->stacks.all))
		return (struct rerun_change){ .dropped = CALL_GRAPH_OPTIONS " clockid",
					      .added = UNWINDING_OPTIONS,
					      .unwinds = true };
	return (struct rerun_change){ .added = adviser->rerun.is_known ? NULL : "-g" };
}

static void advise_to_attach(struct adviser *adviser, struct finding *finding)
{
	const struct runtime *runtime = finding->runtime;
	const char *rest = runtime->attach.command;
	struct buffer text = {};

	for (const char *mark; (mark = strstr(rest, "PID")); rest = mark + strlen("PID"))
		buffer_printf(&text, "%.*s%d", (int)(mark - rest), rest, finding->process->pid);
	buffer_string(&text, rest);
	if (!runtime->attach.names_the_past) {
		buffer_string(&text, " && ");
		rerun_print(&adviser->rerun, choose_stacks(adviser, runtime), &text);
	}
	finding->command = adviser_keep(adviser, &text);
	finding->remedy =
		adviser_format(adviser, "ask %s, which still runs, for its names%s", runtime->name,
			       runtime->attach.names_the_past ? "" : ", and record again");
}

/* With whole CPUs, a command is often there only to set the duration. */
static bool was_started_by_recorder(const struct rerun *rerun, bool runs)
{
	if (!rerun->command || rerun_has(rerun, "pid tid uid"))
		return false;
	return !rerun_has(rerun, "all-cpus cpu cgroup") ||
	       (!runs && strcmp(base_name(rerun->command[0]), "sleep") != 0);
}

static void advise_to_start(struct adviser *adviser, struct finding *finding, bool runs)
{
	const struct runtime *runtime = finding->runtime;
	struct rerun_change change = choose_stacks(adviser, runtime);

	change.runtime = runtime;
	change.starts_anew = !was_started_by_recorder(&adviser->rerun, runs);
	if (change.starts_anew && runs && !runtime->has_launcher) {
		change.command = read_arguments(adviser, finding->process->pid);
		change.directory = read_directory(adviser, finding->process->pid);
	}
	finding->command = adviser_rerun(adviser, change);
	finding->remedy = adviser_format(
		adviser,
		runs ? "%s has to be asked as it starts, so end it and start it with these settings" :
		       "start %s with these settings",
		runtime->name);
}

void advise_on_runtime(struct adviser *adviser, struct finding *finding)
{
	const struct runtime *runtime = finding->runtime;

	if (!runtime || !runtime->settings[0].variable) {
		finding->remedy = "have whatever generates it write /tmp/perf-PID.map or a jitdump";
		return;
	}

	unsigned int version = runtime->interpreter ? finding->process->interpreter_version : 0;
	bool runs = still_runs(adviser, finding->process->pid);

	if (version && version < runtime->first_version)
		finding->remedy = adviser_format(
			adviser, "%s %u.%u cannot name its functions; run it with %u.%u or later",
			runtime->name, version / MINOR_VERSIONS, version % MINOR_VERSIONS,
			runtime->first_version / MINOR_VERSIONS,
			runtime->first_version % MINOR_VERSIONS);
	else if (runs && finding->topic == TOPIC_NAMES && runtime->attach.command &&
		 version >= runtime->attach.first_version)
		advise_to_attach(adviser, finding);
	else
		advise_to_start(adviser, finding, runs);
}
