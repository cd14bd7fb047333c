#include "views/evlist.h"
#include "cli/input.h"
#include "cli/unused.h"

struct evlist_arguments {
	struct input input;
	struct evlist_options evlist;
};

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct evlist_arguments, field, help)

static const struct cli_option options[] = {
	FLAG('v', "verbose", evlist.attributes, "show each event's attributes"),
	FLAG('F', "freq", evlist.periods, "show each event's frequency or period"),
	FLAG('g', "group", evlist.groups, "show each group on one line"),
	FLAG(0, "trace-fields", evlist.trace_fields, "show the fields of tracepoints"),
	OPTION_GROUP(struct evlist_arguments, input, input_options),
	{},
};

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct evlist_arguments arguments = {};
	struct recording *recording;

	TRY(options_parse(&evlist_command, &arguments, &argc, &argv));
	if (arguments.evlist.groups && (arguments.evlist.attributes || arguments.evlist.periods))
		return error_create(ERROR_USAGE,
				    "--group cannot be combined with --verbose or --freq");
	TRY(input_complete(cli, &arguments.input));
	if (arguments.evlist.groups)
		unused_options_warn(cli, "trace-fields", "with --group");
	if (arguments.evlist.attributes)
		unused_options_warn(cli, "freq", "with --verbose, which shows it");
	TRY(recording_open(arguments.input.path, &arguments.input.session.recording, &recording));

	struct error *error = evlist_print(recording, &arguments.evlist, &text);

	recording_close(recording);
	return error ? error : cli_flush(cli, &text);
}

const struct command evlist_command = {
	.name = "evlist",
	.summary = "List the events in a recording",
	.usage = "[OPTION...]",
	.options = options,
	.run = run,
};
