/* What perf has and perfsym lacks, and how else to get there. */
#include "base/shell.h"
#include "cli/advice/advice.h"

#define FOR_SCRIPTS "`perfsym export --format jsonl` gives the stacks to a program in any language"
#define FOR_PYTHON                                                \
	"the Python package perfsym gives a script each sample; " \
	"see examples/scheduling_delays.py in the manual. Or " FOR_SCRIPTS

/*
 * A command that perfsym has gained may stay here: its options are then still perf's to take over.
 */
static const struct lack {
	const char *command;
	const char *option;	/* as typed; NULL for the whole command, "" for its operands */
	const char *equivalent; /* NULL if we have none */
} lacks[] = {
	{ "bench" },
	{ "c2c" },
	{ "config", NULL, "it reads ~/.perfconfig, which any editor can change" },
	{ "daemon", NULL, "`perfsym record -a --switch-output=60s` records without end" },
	{ "ftrace" },
	{ "iostat" },
	{ "kmem", NULL, "`perfsym record -a -g -e kmem:kmalloc` shows who allocates" },
	{ "kvm", NULL, "`perfsym report --guestkallsyms FILE` names a guest's kernel" },
	{ "kwork", NULL, "`perfsym record -a -e 'workqueue:*'` records the same events" },
	{ "lock", NULL,
	  "`perfsym record -a -g -e lock:contention_begin` shows who waits for locks" },
	{ "mem", NULL,
	  "`perfsym record -d -W` records the addresses and costs of an event's samples" },
	{ "probe", NULL, "it records the probes that perf has added, by their names" },
	{ "sched", NULL, "`perfsym record -a -g -e sched:sched_switch` shows where threads wait" },
	{ "test" },
	{ "timechart", NULL, "`perfsym export --format firefox` gives a timeline" },
	{ "trace", NULL, "`perfsym record -a -e 'raw_syscalls:*'` records system calls" },

	{ "data", "--to-ctf", "--to-json gives the samples as JSON" },
	{ "script", "", FOR_PYTHON },
	{ "script", "-s", FOR_PYTHON },
	{ "script", "--script", FOR_PYTHON },
	{ "script", "-g", FOR_PYTHON },
	{ "script", "--gen-script", FOR_PYTHON },
	{ "script", "-l", FOR_PYTHON },
	{ "script", "--list", FOR_PYTHON },
	{ "script", "--dlfilter", FOR_SCRIPTS },
	{ "stat", "--topdown", "`perfsym stat -e topdown-retiring` counts its parts" },
	{ "report", "--gtk", "`perfsym flamegraph` makes a page for a browser" },
	{ "report", "--source", "`perfsym annotate` shows source text" },
	{ "top", "--source" },
};

/* NULL `dashes` ask for the whole command. */
static const struct lack *find(const char *command, const char *dashes, struct text name)
{
	for (const struct lack *lack = lacks; lack < lacks + ARRAY_SIZE(lacks); lack++) {
		if (strcmp(lack->command, command) != 0 || !lack->option != !dashes)
			continue;
		if (!dashes || (starts_with(lack->option, dashes) &&
				text_equals(name, lack->option + strlen(dashes))))
			return lack;
	}
	return NULL;
}

/* "" stands for the options before the command. */
static bool is_shared_with_perf(const char *command)
{
	static const char *const shared[] = {
		"",	    "annotate",	   "archive", "buildid-cache", "buildid-list",
		"check",    "data",	   "diff",    "evlist",	       "inject",
		"kallsyms", "list",	   "record",  "report",	       "script",
		"stat",	    "stat report", "top",     "version"
	};

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++) {
		if (strcmp(shared[i], command) == 0)
			return true;
	}
	return find(command, NULL, (struct text){});
}

static struct error *refuse(struct buffer *message, const struct lack *lack, bool perf_may_have_it)
{
	if (lack && lack->equivalent)
		buffer_printf(message, "; %s", lack->equivalent);
	return buffer_check(message) ?:
		       error_because(perf_may_have_it ? REASON_NOT_IMPLEMENTED : REASON_NONE,
				     error_create(ERROR_USAGE, "%s", buffer_terminate(message)));
}

struct error *advice_refuse_command(const char *name)
{
	CLEANUP(buffer_deinit) struct buffer message = {};
	const struct lack *lack = find(name, NULL, (struct text){});

	buffer_printf(&message, "'%s' is not a perfsym command%s", name,
		      lack ? ", but one of perf's" : "; see `perfsym --help`");
	/* A newer perf may have commands that are not in the table. */
	return refuse(&message, lack, true);
}

bool advice_lacks_long_option(const char *command, struct text name)
{
	return find(command, "--", name);
}

struct error *advice_refuse_option(const char *command, const char *dashes, struct text name)
{
	CLEANUP(buffer_deinit) struct buffer message = {};
	const struct lack *lack = find(command, dashes, name);

	buffer_printf(&message, "option %s%.*s is not supported", dashes, (int)text_length(name),
		      name.at);
	if (!lack)
		buffer_printf(&message, "; see `perfsym %s%s--help`", command, *command ? " " : "");
	return refuse(&message, lack, is_shared_with_perf(command));
}

struct error *advice_refuse_operand(const char *command, const char *word)
{
	CLEANUP(buffer_deinit) struct buffer message = {};

	buffer_printf(&message, "unexpected argument '%s'", word);
	return refuse(&message, find(command, "", text_from_string("")),
		      is_shared_with_perf(command));
}

void advice_suggest_perf(const struct log *log, const char *command, char *const *arguments)
{
	CLEANUP(buffer_deinit) struct buffer line = {};

	if (!is_shared_with_perf(command))
		return;
	buffer_shell_words(&line, (const char *const *)arguments + 1);
	if (strcmp(base_name(arguments[0]), "perf") == 0)
		log_note(log, "this perf is perfsym; with the real one later on the PATH, and a "
			      "file as the input, it would hand this over");
	else
		log_note(log, "to ask perf itself: perf%s", buffer_terminate(&line));
}
