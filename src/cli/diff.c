#include "views/diff.h"

#include "base/text.h"
#include "cli/page_job.h"
#include "cli/unused.h"
#include "views/flamegraph.h"
#include "views/report/options.h"

struct diff_arguments {
	struct page_job job;
	const char *compute;
	struct computation computation;
	struct profile_merger branches;
};

static struct error *parse_computation(const char *text, struct computation *computation)
{
	struct text rest = text_from_string(text), weight;

	if (strcmp(text, "delta-abs") == 0 || strcmp(text, "delta") == 0 ||
	    strcmp(text, "ratio") == 0) {
		computation->kind = *text == 'r'      ? COMPUTE_RATIO :
				    strchr(text, '-') ? COMPUTE_DELTA_ABS :
							COMPUTE_DELTA;
		return NULL;
	}
	computation->kind = strcmp(text, "cycles") == 0 ? COMPUTE_CYCLES : COMPUTE_WEIGHTED;
	if (computation->kind == COMPUTE_CYCLES)
		return NULL;
	if (starts_with(text, "wdiff:")) {
		rest.at += strlen("wdiff:");
		if (text_next_field(&rest, ',', &weight) &&
		    text_decimal(&weight, &computation->weights[0]) && !text_length(weight) &&
		    text_length(rest) && text_decimal(&rest, &computation->weights[1]) &&
		    !text_length(rest))
			return NULL;
	}
	return error_because(
		REASON_NOT_IMPLEMENTED,
		error_create(
			ERROR_USAGE,
			"--compute: expected delta, delta-abs, ratio, cycles or wdiff:WEIGHT,WEIGHT, not '%s'",
			text));
}

static struct error *set_percent(void *target, const char *text)
{
	return parse_percentage(text, target);
}

static const struct cli_option job_options[] = {
	OPTION_CUSTOM('i', "input", struct page_job, merging, "FILE",
		      "another way to give OLD, then NEW", merging_add_path),
	OPTION_STRING('o', "output", struct page_job, merging.output, "FILE",
		      "a name in .html or .svg gives a differential flame graph, not the table"),
	OPTION_CUSTOM(0, "percent-limit", struct page_job, merging.drawing.percent_limit, "PERCENT",
		      "leave out of the table what stays below this share", set_percent),
	OPTION_FLAG(0, "absolute", struct page_job, merging.drawing.absolute,
		    "compare time or counts, not shares, and mark what is just sampling noise"),
	OPTION_GROUP(struct page_job, merging, merging_options),
	{},
};

static const struct cli_option options[] = {
	OPTION_STRING(0, "compute", struct diff_arguments, compute,
		      "delta-abs|delta|ratio|cycles|wdiff:OLD,NEW",
		      "perf's table, with this figure for each recording after the first"),
	OPTION_GROUP(struct diff_arguments, job, job_options),
	{},
};

static bool has_samples(const struct profile *profile, u32 input, u32 event)
{
	vector_for_each(labels, &profile->labels) {
		if (labels->input == input && labels->event == event)
			return true;
	}
	return false;
}

static struct error *choose_common_event(struct merging *merging)
{
	const struct profile *profile = &merging->merger.profile;
	u32 *event = &merging->drawing.event;

	for (; *event < profile->events.count; ++*event) {
		u32 input = 0;

		while (input < profile->inputs.count && has_samples(profile, input, *event))
			input++;
		if (input == profile->inputs.count)
			return NULL;
		if (merging->event)
			break;
	}
	if (profile->inputs.count > 2)
		return error_create(ERROR_NOT_FOUND, "the recordings do not all have samples of %s",
				    merging->event ?: "any one event");
	return error_create(ERROR_NOT_FOUND, "%s and %s do not both have samples of %s",
			    profile->inputs.items[0].path, profile->inputs.items[1].path,
			    merging->event ? merging->event : "any one event");
}

/* perf's -c and -o mean other things than ours do. */
static void hint_at_perfs_meaning(struct cli *cli, const struct merging *merging)
{
	const char *commands = merging->input.session.filter.comms, *output = merging->output;

	if (commands && (text_has_word("delta delta-abs ratio wdiff cycles", commands) ||
			 starts_with(commands, "wdiff:")))
		log_warning(
			&cli->log,
			"-c selects threads by name here, unlike in perf; for perf's meaning, use --compute %s",
			commands);
	if (*output && !output[strspn(output, "0123456789")])
		log_warning(
			&cli->log,
			"-o names the output here, unlike in perf, so the table goes to the file "
			"'%s'; it is always sorted by the size of the change",
			output);
}

static struct error *collect_branches(struct merging *merging, struct session *session,
				      UNUSED const struct profile *samples)
{
	struct diff_arguments *arguments =
		container_of(merging, struct diff_arguments, job.merging);
	const struct profile_options detail = { .branches = true, .block_starts = true };
	CLEANUP(profile_deinit) struct profile profile = {};
	struct error *error = profile_collect(session, &detail, &profile);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	error_destroy(error); /* the pass before has met it too */
	return profile_merge(&arguments->branches, &profile, session->options.jobs);
}

static struct error *choose_computation(struct diff_arguments *arguments)
{
	struct merging *merging = &arguments->job.merging;

	TRY(parse_computation(arguments->compute ?: "delta-abs", &arguments->computation));
	merging->drawing.computation = &arguments->computation;
	if (arguments->computation.kind == COMPUTE_CYCLES) {
		merging->inspect = collect_branches;
		merging->input.session.symbols.source_lines = true;
		arguments->branches.across_builds = true;
		arguments->computation.branches = &arguments->branches.profile;
	}
	return NULL;
}

static struct error *compare(struct cli *cli, struct diff_arguments *arguments, char **operands)
{
	struct page_job *job = &arguments->job;
	struct merging *merging = &job->merging;
	drawing_writer *writer = diff_table;

	cli->quiet = merging->input.quiet;
	for (; *operands; operands++)
		TRY(merging_add_path(merging, *operands));
	if (!merging->paths.count)
		TRY(merging_add_path(merging, "perf.data.old"));
	if (merging->paths.count == 1)
		TRY(merging_add_path(merging, "perf.data"));

	if (merging_output_is(merging, ".svg"))
		writer = flamegraph_svg;
	else if (merging_output_is(merging, ".html") || merging_output_is(merging, ".htm"))
		writer = page_write;
	else
		input_leave_out_inlined(cli, &merging->input,
					"on the table, which counts whole functions");
	if (arguments->compute || merging->paths.count > 2) {
		if (writer != diff_table || merging->drawing.absolute)
			return error_create(
				ERROR_USAGE,
				"--absolute and flame graphs are for two recordings, without --compute");
		TRY(choose_computation(arguments));
		writer = diff_columns;
	}
	hint_at_perfs_meaning(cli, merging);
	if (writer == diff_table || writer == diff_columns)
		unused_options_warn(cli, "title", "on the table");
	else
		unused_options_warn(cli, "percent-limit", "on a flame graph");
	merging->merger.across_builds = merging->drawing.differential = true;
	if (writer == page_write)
		TRY(page_job_collect(cli, job));
	else
		TRY(merging_collect(cli, merging, (struct profile_options){ .by_function = true }));
	TRY(choose_common_event(merging));
	if (writer != page_write)
		merging_note_event(cli, merging, "comparing");
	return merging_write(merging, writer);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct diff_arguments arguments = { .job.merging.output = "-" };
	struct error *error = options_parse(&diff_command, &arguments, &argc, &argv) ?:
				      compare(cli, &arguments, argv);

	profile_merger_deinit(&arguments.branches);
	page_job_deinit(&arguments.job);
	return error;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Compare recordings by function, by default perf.data.old and perf.data",
	.usage = "[OPTION...] [OLD [NEW...]]",
	.options = options,
	.takes_operands = true,
	.run = run,
};
