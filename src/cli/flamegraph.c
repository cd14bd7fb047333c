#include "views/flamegraph.h"

#include "cli/page_job.h"
#include "cli/unused.h"

static const struct cli_option options[] = {
	OPTION_CUSTOM('i', "input", struct page_job, merging, "FILE",
		      "a recording: perf.data by default; several are merged", merging_add_path),
	OPTION_STRING('o', "output", struct page_job, merging.output, "FILE",
		      "flamegraph.html by default; a name in .svg gives a static picture"),
	OPTION_FLAG(0, "source", struct page_job, source,
		    "put the lines and instructions of the hottest functions into the page"),
	OPTION_GROUP(struct page_job, sources, input_source_options),
	OPTION_GROUP(struct page_job, merging, merging_options),
	{},
};

static struct error *draw(struct cli *cli, struct page_job *job)
{
	struct merging *merging = &job->merging;

	cli->quiet = merging->input.quiet;
	input_warn_of_source_options(cli, &job->sources, job->source ? NULL : "without --source");
	if (merging_output_is(merging, ".svg")) {
		unused_options_warn(cli, "source", "on a static picture");
		TRY(merging_collect(cli, merging, (struct profile_options){ .by_function = true }));
		merging_note_event(cli, merging, "drawing");
		TRY(merging_write(merging, flamegraph_svg));
	} else {
		TRY(page_job_run(cli, job));
	}
	if (strcmp(merging->output, "-") != 0)
		log_note(&cli->log, "wrote %s", merging->output);
	return NULL;
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(page_job_deinit) struct page_job job = { .merging.output = "flamegraph.html" };

	TRY(options_parse(&flamegraph_command, &job, &argc, &argv));
	return draw(cli, &job);
}

const struct command flamegraph_command = {
	.name = "flamegraph",
	.summary = "Write one HTML page to explore a profile in, or a flame graph as SVG",
	.usage = "[-i FILE]... [-o FILE] [OPTION...]",
	.options = options,
	.run = run,
};
