#include <fnmatch.h>

#include "base/file.h"
#include "base/output_file.h"
#include "cli/cli.h"
#include "cli/record_values.h"
#include "events/available.h"
#include "tools/stat/metrics.h"
#include "views/json.h"

#define NAME_WIDTH 50

struct list_options {
	bool raw_dump, details, json, descriptions, long_descriptions;
	const char *path, *pmu;
};

#define FLAG(letter, name, field, help) OPTION_FLAG(letter, name, struct list_options, field, help)

static const struct cli_option options[] = {
	FLAG('j', "json", json, "print an array of JSON, with all that is known of each event"),
	FLAG(0, "raw-dump", raw_dump, "print bare names, on one line"),
	FLAG(0, "details", details, "show the terms that select an event, and a metric's formula"),
	FLAG('d', "desc", descriptions, "show the first sentence of each description (on)"),
	FLAG('v', "long-desc", long_descriptions, "show them whole"),
	OPTION_CUSTOM(0, "deprecated", struct list_options, json, NULL,
		      "include deprecated events (always on)", record_keep_default),
	OPTION_STRING(0, "unit", struct list_options, pmu, "PMU",
		      "list only the events of this PMU"),
	OPTION_STRING('o', "output", struct list_options, path, "FILE", "write there"),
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
	[FAMILY_TIMER] = { "tool", "tool", "Tool event" },
	[FAMILY_VENDOR] = { "pfm", "vendor", "Vendor event" },
};

struct event_lister {
	struct cli *cli;
	struct list_options options;
	struct host host;
	struct buffer out;
	size_t objects, members; /* of JSON so far, and of the last of those */
};

static void lister_deinit(struct event_lister *lister)
{
	host_deinit(&lister->host);
	buffer_deinit(&lister->out);
}

static void begin_object(struct event_lister *lister)
{
	buffer_string(&lister->out, lister->objects++ ? "\n},\n{" : "{");
	lister->members = 0;
}

/* One without a value is left out. */
static void print_member(struct event_lister *lister, const char *key, const char *value)
{
	if (!value)
		return;
	buffer_printf(&lister->out, "%s\n\t\"%s\": ", lister->members++ ? "," : "", key);
	json_quote(&lister->out, value);
}

static void print_line(struct event_lister *lister, const char *names, const char *label)
{
	buffer_printf(&lister->out, "  %-*s [%s]\n", NAME_WIDTH, names, label);
}

static void print_text(struct event_lister *lister, const struct available_event *event,
		       const char *label)
{
	const struct list_options *chosen = &lister->options;
	const char *description = chosen->descriptions ? event->description : NULL;

	if (chosen->raw_dump) {
		buffer_printf(&lister->out, "%.*s ", (int)strcspn(event->names, " "), event->names);
		return;
	}
	print_line(lister, event->names, label);
	if (description) {
		const char *end = chosen->long_descriptions ? NULL : strstr(description, ". ");

		buffer_printf(&lister->out, "       [%.*s]\n",
			      (int)(end ? (size_t)(end - description) : strlen(description)),
			      description);
	}
	if (chosen->details && event->terms)
		buffer_printf(&lister->out, "        %s\n", event->terms);
}

static void print_json(struct event_lister *lister, const struct available_event *event,
		       const char *label)
{
	struct arena *arena = &lister->host.arena;
	const char *alias = strstr(event->names, " OR ");

	begin_object(lister);
	print_member(lister, "Unit", event->pmu);
	print_member(lister, "EventName",
		     arena_copy(arena, event->names, strcspn(event->names, " ")));
	print_member(lister, "EventAlias", alias ? alias + strlen(" OR ") : NULL);
	if (event->unit.name)
		print_member(lister, "ScaleUnit",
			     arena_format(arena, "%G%s", event->unit.scale ?: 1, event->unit.name));
	print_member(lister, "EventType", label);
	print_member(lister, "BriefDescription", event->description);
	if (event->terms)
		print_member(lister, "Encoding",
			     arena_format(arena, "%s/%s/", event->pmu, event->terms));
}

static struct error *print_family(struct event_lister *lister, enum event_family family,
				  const char *pattern)
{
	AUTO_FREE available_events events = {};
	struct error *error = available_events_list(&lister->host, family, &events);
	const char *pmu = lister->options.pmu;

	/* A family that is out of reach is no reason to withhold the rest. */
	if (error && error->code == ERROR_NOT_FOUND) {
		log_note(&lister->cli->log, "%s", error->message);
		error_destroy(TAKE(error));
	}
	vector_for_each(event, &events) {
		if (fnmatch(pattern, event->names, FNM_CASEFOLD) ||
		    (pmu && fnmatch(pmu, event->pmu, 0)))
			continue;
		(lister->options.json ? print_json : print_text)(lister, event,
								 families[family].label);
	}
	return error;
}

static void print_metrics(struct event_lister *lister, const char *pattern)
{
	for (const struct metric *metric = metrics; metric->name && !lister->options.pmu;
	     metric++) {
		CLEANUP(buffer_deinit) struct buffer formula = {};

		if (fnmatch(pattern, metric->name, FNM_CASEFOLD) &&
		    fnmatch(pattern, metric_group(metric), FNM_CASEFOLD))
			continue;
		metric_print_formula(metric, &formula);

		struct available_event shown = { metric->name, .terms = buffer_terminate(&formula),
						 .description = metric->description };

		if (!lister->options.json) {
			print_text(lister, &shown, "Metric");
			continue;
		}
		begin_object(lister);
		print_member(lister, "MetricGroup", metric_group(metric));
		print_member(lister, "MetricName", metric->name);
		print_member(lister, "MetricExpr", shown.terms);
		print_member(lister, "BriefDescription", metric->description);
	}
}

static void print_metric_groups(struct event_lister *lister)
{
	for (struct metric member = {}; member.detail <= METRIC_MOST_DETAIL; member.detail++) {
		if (lister->options.json) {
			begin_object(lister);
			print_member(lister, "MetricGroup", metric_group(&member));
		} else {
			print_text(lister, &(struct available_event){ metric_group(&member) },
				   "Metric group");
		}
	}
}

/* A word is a family, a shell pattern, or a part of a name. */
static struct error *print_matches(struct event_lister *lister, const char *word)
{
	const char *pattern =
		strpbrk(word, "*?[") ? word : arena_format(&lister->cli->arena, "*%s*", word);

	TRY_ALLOC(pattern);
	for (enum event_family family = 0; family < FAMILY_COUNT; family++) {
		if (!strcmp(word, families[family].word) ||
		    !strcmp(word, families[family].long_word))
			return print_family(lister, family, "*");
	}
	if (!strcmp(word, "metric") || !strcmp(word, "metrics")) {
		print_metrics(lister, "*");
	} else if (!strcmp(word, "metricgroup") || !strcmp(word, "metricgroups")) {
		print_metric_groups(lister);
	} else {
		for (enum event_family family = 0; family < FAMILY_COUNT; family++)
			TRY(print_family(lister, family, pattern));
		/* Bare names are read as events. */
		if (!lister->options.raw_dump)
			print_metrics(lister, pattern);
	}
	return NULL;
}

static void print_forms(struct event_lister *lister)
{
	if (host_count_core_pmus(&lister->host))
		print_line(lister, "rNNN", "Raw event descriptor");
	print_line(lister, "PMU/TERM=VALUE,.../MODIFIERS", "Raw event descriptor");
	if (host_find_pmu(&lister->host, "breakpoint"))
		print_line(lister, "mem:ADDRESS[/LENGTH][:ACCESS]", "Hardware breakpoint");
}

static struct error *write_output(struct event_lister *lister)
{
	CLEANUP(output_file_deinit) struct output_file file = {};

	if (!lister->options.path)
		return cli_flush(lister->cli, &lister->out);
	TRY(buffer_check(&lister->out));
	TRY(output_file_open(&file, lister->options.path, CLI_OUTPUT_MODE));
	TRY(file_write(file.fd, file.path, lister->out.data, lister->out.size));
	return output_file_commit(&file);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(lister_deinit)
	struct event_lister lister = { .cli = cli, .options.descriptions = true };
	const struct list_options *chosen = &lister.options;

	TRY(options_parse(&list_command, &lister.options, &argc, &argv));
	if (chosen->json && chosen->raw_dump)
		return error_create(ERROR_USAGE, "-j and --raw-dump exclude each other");
	TRY(host_init(&lister.host, getenv("SYSFS_PATH")));
	if (chosen->json)
		buffer_string(&lister.out, "[\n");
	for (int i = 0; i < MAX(argc, 1); i++)
		TRY(print_matches(&lister, argc ? argv[i] : "*"));
	if (chosen->json)
		buffer_string(&lister.out, lister.objects ? "\n}\n]\n" : "]\n");
	else if (chosen->raw_dump)
		buffer_char(&lister.out, '\n');
	else if (!argc && !chosen->pmu)
		print_forms(&lister);
	return write_output(&lister);
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that this machine can record and count",
	.usage = "[OPTION...] [hw|sw|cache|pmu|tracepoint|tool|pfm|metric|metricgroup|PATTERN...]",
	.options = options,
	.takes_operands = true,
	.run = run,
};
