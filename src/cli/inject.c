#include "tools/inject/inject.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/input.h"
#include "cli/unused.h"
#include "tools/inject/build_ids.h"
#include "tools/inject/callchains.h"
#include "tools/inject/itrace.h"
#include "tools/inject/jit.h"
#include "tools/inject/sched_stat.h"

struct inject_options {
	struct input input;
	const char *output;
	bool build_ids, build_ids_all, mmap2_build_ids, mmap2_build_ids_all;
	const char *known_build_ids;
	bool strip;
	bool jit, sched_stat, convert_callchain;
};

static const struct cli_option inject_options[] = {
	OPTION_STRING('o', "output", struct inject_options, output, "FILE",
		      "where to write: by default, a pipe on standard output"),
	OPTION_FLAG('b', "build-ids", struct inject_options, build_ids,
		    "add the build IDs of objects with hits"),
	OPTION_FLAG(0, "buildid-all", struct inject_options, build_ids_all,
		    "add the build IDs of all objects"),
	OPTION_FLAG('B', "mmap2-buildids", struct inject_options, mmap2_build_ids,
		    "drop unused mappings, and put build IDs into the others"),
	OPTION_FLAG(0, "mmap2-buildid-all", struct inject_options, mmap2_build_ids_all,
		    "put build IDs into all mappings"),
	OPTION_STRING(0, "known-build-ids", struct inject_options, known_build_ids, "'ID PATH,...'",
		      "take these IDs for these paths, without looking at the files"),
	OPTION_FLAG('j', "jit", struct inject_options, jit,
		    "turn jitdumps into ELF files and mappings, for other readers"),
	OPTION_FLAG('s', "sched-stat", struct inject_options, sched_stat,
		    "give each sched_stat sample the stack at which its task stopped"),
	OPTION_FLAG(0, "convert-callchain", struct inject_options, convert_callchain,
		    "unwind stack copies into plain call chains"),
	OPTION_GROUP(struct inject_options, input, input_itrace_options),
	OPTION_FLAG(0, "strip", struct inject_options, strip,
		    "with --itrace, keep only the synthesized samples"),
	OPTION_GROUP(struct inject_options, input, input_options),
	OPTION_GROUP(struct inject_options, input, input_symbol_options),
	{},
};

static struct error *add_build_id_stage(struct inject *inject, const struct inject_options *options)
{
	const struct build_id_options build_ids = {
		.every_object = options->build_ids_all || options->mmap2_build_ids_all,
		.in_mappings = options->mmap2_build_ids || options->mmap2_build_ids_all,
		.known = options->known_build_ids,
	};

	if (!options->build_ids && !build_ids.every_object && !build_ids.in_mappings &&
	    !build_ids.known)
		return NULL;
	return inject_build_ids(inject, &build_ids);
}

static struct error *add_stages(struct inject *inject, const struct inject_options *options)
{
	/* This one must see every record, to put its own among them in time. */
	if (options->jit)
		TRY(inject_jit(inject));
	TRY(add_build_id_stage(inject, options));
	if (options->sched_stat)
		TRY(inject_sched_stat(inject));
	if (options->convert_callchain)
		TRY(inject_callchains(inject));
	return options->input.session.itrace.disabled ? NULL :
							inject_itrace(inject, options->strip);
}

/* Build IDs alone are no reason to download anything. */
static bool reads_code(const struct inject_options *options)
{
	return options->input.session.itrace.letters || options->convert_callchain;
}

static bool stdin_is_file(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct inject_options options = { .output = "-" };
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(inject_deinit) struct inject inject = {};

	TRY(options_parse(&inject_command, &options, &argc, &argv));
	if (strcmp(options.output, "-") == 0 && isatty(STDOUT_FILENO))
		return error_create(ERROR_USAGE,
				    "the output is binary; send it to a pipe or use -o");
	if (!options.input.path && stdin_is_file())
		options.input.path = "-";
	options.input.session.itrace.disabled |= !options.input.session.itrace.letters;
	options.input.session.itrace.purpose = ITRACE_FOR_REWRITING;
	if (options.strip && options.input.session.itrace.disabled)
		return error_create(ERROR_USAGE, "--strip needs --itrace");
	if (!reads_code(&options))
		cli->debuginfod_urls = NULL;
	TRY(input_open(cli, &options.input, &session));
	unused_options_warn(cli, INPUT_NAMING_NAMES, "here, as the output holds no names");
	TRY(inject_init(&inject, session, options.output));
	TRY(add_stages(&inject, &options));
	return inject_run(&inject);
}

const struct command inject_command = {
	.name = "inject",
	.summary = "Copy a recording, adding build IDs and more",
	.usage = "[OPTION...]",
	.options = inject_options,
	.run = run,
};
