#include "views/flamegraph/flamegraph.h"

#include "cli/merging.h"

struct flamegraph_options {
	struct merging merging;
};

static const struct cli_option options[] = {
	OPTION_CUSTOM('i', "input", struct flamegraph_options, merging, "FILE",
		      "a recording: perf.data by default; several are merged", merging_add_path),
	OPTION_STRING('o', "output", struct flamegraph_options, merging.output, "FILE",
		      "flamegraph.html by default; a name in .svg gives a static picture"),
	OPTION_GROUP(struct flamegraph_options, merging, merging_options),
	{},
};

static struct error *draw(struct cli *cli, struct merging *merging)
{
	TRY(merging_collect(cli, merging, (struct profile_options){ .by_function = true }));
	TRY(merging_write(merging,
			  ends_with(merging->output, ".svg") ? flamegraph_svg : flamegraph_page));
	if (strcmp(merging->output, "-") != 0)
		log_note(&cli->log, "wrote %s", merging->output);
	return NULL;
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct flamegraph_options values = { .merging.output = "flamegraph.html" };
	struct error *error = options_parse(&flamegraph_command, &values, &argc, &argv) ?:
				      draw(cli, &values.merging);

	merging_deinit(&values.merging);
	return error;
}

const struct command flamegraph_command = {
	.name = "flamegraph",
	.summary = "Draw a flame graph, as one HTML page or as SVG",
	.usage = "[-i FILE]... [-o FILE] [OPTION...]",
	.options = options,
	.run = run,
};
