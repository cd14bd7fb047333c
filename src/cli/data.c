#include <unistd.h>

#include "base/output_file.h"
#include "cli/advice/advice.h"
#include "cli/input.h"
#include "views/sample_json.h"

struct data_arguments {
	struct input input;
	const char *json;
	struct sample_json_options contents;
};

static const struct cli_option options[] = {
	OPTION_STRING(0, "to-json", struct data_arguments, json, "FILE",
		      "where the samples go; --force replaces a file that is there"),
	OPTION_FLAG(0, "all", struct data_arguments, contents.task_records,
		    "also give the names, forks, exits and mappings of tasks"),
	OPTION_FLAG(0, "tod", struct data_arguments, contents.wall_clock,
		    "count the timestamps from 1970; it takes `record -k`"),
	OPTION_ALL_INPUT_GROUPS(struct data_arguments, input),
	{},
};

static struct error *convert(struct session *session, const char *path,
			     struct sample_json_options contents)
{
	CLEANUP(output_file_deinit) struct output_file file = {};

	if (contents.wall_clock && !session->recording->environment.has_clock_data)
		return error_create(
			ERROR_UNSUPPORTED,
			"%s does not tie its times to the wall clock; record with -k mono",
			session->recording->path);
	TRY(output_file_spare_input(path, session->recording->path));
	if (!session->options.recording.force && !output_file_is_stream(path) &&
	    access(path, F_OK) == 0)
		return error_create(ERROR_USAGE, "%s exists; --force replaces it", path);
	TRY(output_file_open(&file, path, CLI_OUTPUT_MODE));

	struct output_stream stream = { .fd = file.fd, .path = file.path };
	struct error *error = sample_json_write(session, contents, &stream);
	struct error *failure = output_stream_finish(&stream);

	if (failure || (error && (error->code != ERROR_CORRUPT || !session->tally.census.samples)))
		return error_first(failure, error);
	input_summarize(session);
	return error_first(output_file_commit(&file), error);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(input_close) struct session *session = NULL;
	struct data_arguments arguments = {};

	TRY(options_parse(&data_command, &arguments, &argc, &argv));
	if (argc && (argc > 1 || strcmp(argv[0], "convert") != 0))
		return advice_refuse_operand("data", argv[argc - 1]);
	if (!argc || !arguments.json)
		return error_create(ERROR_USAGE, "expected `convert --to-json FILE`");
	input_leave_out_inlined(cli, &arguments.input, "on JSON, which names whole functions");
	TRY(input_open(cli, &arguments.input, &session));
	return convert(session, arguments.json, arguments.contents);
}

const struct command data_command = {
	.name = "data",
	.summary = "Convert a recording to perf's JSON",
	.usage = "convert --to-json FILE [OPTION...]",
	.options = options,
	.takes_operands = true,
	.run = run,
};
