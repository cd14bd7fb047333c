#include "views/export/export.h"

#include <unistd.h>

#include "cli/merging.h"
#include "cli/unused.h"

#define FORMAT_NAMES "folded|pprof|firefox|speedscope|jsonl"

static const struct format {
	const char *name;
	drawing_writer *write;
	struct profile_options profile;
	bool has_lines, is_binary, has_one_event;
	const char *unused_options;
} formats[] = {
	{ "folded",
	  export_folded,
	  { .by_function = true },
	  .has_one_event = true,
	  .unused_options = "title" },
	{ "pprof",
	  export_pprof,
	  {},
	  .has_lines = true,
	  .is_binary = true,
	  .unused_options = "title" },
	{ "firefox",
	  export_firefox,
	  { .time_index = true },
	  .has_lines = true,
	  .unused_options = "weight" },
	{ "speedscope", export_speedscope, {}, .has_lines = true },
	{ "jsonl", export_jsonl, {}, .has_lines = true, .unused_options = "title weight" },
};

struct export_options {
	struct merging merging;
	const struct format *format;
};

static struct error *set_format(void *target, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(formats[i].name, name) == 0) {
			*(const struct format **)target = &formats[i];
			return NULL;
		}
	}
	return error_create(ERROR_USAGE, "expected " FORMAT_NAMES ", not '%s'", name);
}

static const struct cli_option options[] = {
	OPTION_CUSTOM(0, "format", struct export_options, format, "FORMAT", FORMAT_NAMES,
		      set_format),
	OPTION_CUSTOM('i', "input", struct export_options, merging, "FILE",
		      "a recording: perf.data by default; several are merged", merging_add_path),
	OPTION_STRING('o', "output", struct export_options, merging.output, "FILE",
		      "standard output by default"),
	OPTION_GROUP(struct export_options, merging, merging_options),
	{},
};

static struct error *export(struct cli *cli, struct merging *merging, const struct format *format)
{
	if (!format)
		return error_create(ERROR_USAGE, "choose a format with --format " FORMAT_NAMES);
	if (format->is_binary && strcmp(merging->output, "-") == 0 && isatty(STDOUT_FILENO))
		return error_create(ERROR_USAGE, "%s is a binary format; name a file with -o",
				    format->name);
	merging->input.session.symbols.source_lines = format->has_lines;
	TRY(merging_collect(cli, merging, format->profile));
	unused_options_warn(cli, format->unused_options ?: "", "in this format");
	if (merging->event) {
		TRY(profile_keep_event(&merging->merger.profile, merging->drawing.event));
		merging->drawing.event = 0;
	} else if (format->has_one_event) {
		merging_note_event(cli, merging, "exporting");
	}
	return merging_write(merging, format->write);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	struct export_options values = { .merging.output = "-" };
	struct error *error = options_parse(&export_command, &values, &argc, &argv) ?:
				      export(cli, &values.merging, values.format);

	merging_deinit(&values.merging);
	return error;
}

const struct command export_command = {
	.name = "export",
	.summary = "Write the profile in another tool's format",
	.usage = "--format FORMAT [-i FILE]... [-o FILE] [OPTION...]",
	.options = options,
	.run = run,
};
