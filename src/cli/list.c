#include <fnmatch.h>

#include "cli/cli.h"
#include "events/available.h"

#define NAME_WIDTH 50

struct list_options {
	bool raw_dump, details;
};

static const struct cli_option options[] = {
	OPTION_FLAG(0, "details", struct list_options, details, "show the terms of a PMU's events"),
	OPTION_FLAG(0, "raw-dump", struct list_options, raw_dump, "print bare names, on one line"),
	{},
};

static const struct {
	const char *word, *long_word, *label;
} families[FAMILY_COUNT] = {
	[FAMILY_HARDWARE] = { "hw", "hardware", "Hardware event" },
	[FAMILY_SOFTWARE] = { "sw", "software", "Software event" },
	[FAMILY_CACHE] = { "cache", "hwcache", "Hardware cache event" },
	[FAMILY_PMU] = { "pmu", "pmu", "Kernel PMU event" },
	[FAMILY_TRACEPOINT] = { "tracepoint", "tracepoint", "Tracepoint event" },
};

struct lister {
	struct cli *cli;
	struct list_options options;
	struct host host;
	struct buffer out;
};

static void lister_deinit(struct lister *lister)
{
	host_deinit(&lister->host);
	buffer_deinit(&lister->out);
}

static void print_line(struct lister *lister, const char *names, const char *label)
{
	buffer_printf(&lister->out, "  %-*s [%s]\n", NAME_WIDTH, names, label);
}

static void print_event(struct lister *lister, const struct available_event *event,
			const char *label)
{
	if (lister->options.raw_dump) {
		buffer_printf(&lister->out, "%.*s ", (int)strcspn(event->names, " "), event->names);
		return;
	}
	print_line(lister, event->names, label);
	if (lister->options.details && event->definition)
		buffer_printf(&lister->out, "        %s\n", event->definition);
}

static struct error *print_family(struct lister *lister, enum event_family family,
				  const char *pattern)
{
	AUTO_FREE available_events events = {};
	struct error *error = available_events_list(&lister->host, family, &events);

	/* Tracepoints that are out of reach are no reason to withhold the rest. */
	if (error && error->code == ERROR_NOT_FOUND) {
		log_note(&lister->cli->log, "%s", error->message);
		error_destroy(TAKE(error));
	}
	vector_for_each(event, &events) {
		if (fnmatch(pattern, event->names, FNM_CASEFOLD) == 0)
			print_event(lister, event, families[family].label);
	}
	return error;
}

/* A word is a family, a shell pattern, or a part of a name. */
static struct error *print_matches(struct lister *lister, const char *word)
{
	const char *pattern =
		strpbrk(word, "*?[") ? word : arena_format(&lister->cli->arena, "*%s*", word);

	TRY_ALLOC(pattern);
	for (enum event_family family = 0; family < FAMILY_COUNT; family++) {
		if (!strcmp(word, families[family].word) ||
		    !strcmp(word, families[family].long_word))
			return print_family(lister, family, "*");
	}
	for (enum event_family family = 0; family < FAMILY_COUNT; family++)
		TRY(print_family(lister, family, pattern));
	return NULL;
}

static void print_forms(struct lister *lister)
{
	if (host_count_core_pmus(&lister->host))
		print_line(lister, "rNNN", "Raw event descriptor");
	print_line(lister, "PMU/TERM=VALUE,.../MODIFIERS", "Raw event descriptor");
	if (host_find_pmu(&lister->host, "breakpoint"))
		print_line(lister, "mem:ADDRESS[/LENGTH][:ACCESS]", "Hardware breakpoint");
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(lister_deinit) struct lister lister = { .cli = cli };

	TRY(options_parse(&list_command, &lister.options, &argc, &argv));
	TRY(host_init(&lister.host, getenv("SYSFS_PATH")));
	for (int i = 0; i < MAX(argc, 1); i++)
		TRY(print_matches(&lister, argc ? argv[i] : "*"));
	if (lister.options.raw_dump)
		buffer_char(&lister.out, '\n');
	else if (!argc)
		print_forms(&lister);
	return cli_flush(cli, &lister.out);
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that this machine can record",
	.usage = "[OPTION...] [hw|sw|cache|pmu|tracepoint|PATTERN...]",
	.options = options,
	.takes_operands = true,
	.run = run,
};
