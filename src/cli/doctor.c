#include <unistd.h>

#include "cli/advice/advice.h"
#include "cli/input.h"
#include "views/doctor/findings.h"

struct doctor_options {
	struct input input;
	bool json;
};

static const struct cli_option options[] = {
	OPTION_FLAG(0, "json", struct doctor_options, json, "print JSON"),
	OPTION_ALL_INPUT_GROUPS(struct doctor_options, input),
	{},
};

static struct error *show(const struct diagnosis *diagnosis, const struct error *damage, bool json)
{
	CLEANUP(findings_deinit) struct findings findings = {};
	struct output_stream stream = { .fd = STDOUT_FILENO, .path = "standard output" };

	TRY(findings_gather(diagnosis, &findings));
	if (damage)
		TRY(findings_add_damage(&findings, damage));
	TRY(advice_for_findings(&findings));
	(json ? findings_print_json : findings_print)(&findings, &stream);
	return output_stream_finish(&stream);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct doctor_options values = {};
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = {};

	TRY(options_parse(&doctor_command, &values, &argc, &argv));
	input_leave_out_inlined(cli, &values.input, "here, as whole functions are counted");
	TRY(input_open(cli, &values.input, &session));

	struct error *error = diagnose(session, &diagnosis);

	if (error && error->code != ERROR_CORRUPT)
		return error;
	advice_explain_empty_filter(session);
	if (cli->strict)
		tally_report_losses(&session->tally, &cli->log);
	return error_first(show(&diagnosis, error, values.json), error);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary =
		"Say which frames lack names and which stacks end early, why, and how to mend it",
	.usage = "[-i FILE] [--json] [OPTION...]",
	.options = options,
	.run = run,
};
