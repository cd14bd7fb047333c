#include "cli/cli.h"

struct version_options {
	bool build_options;
};

static const struct cli_option options[] = {
	OPTION_FLAG(0, "build-options", struct version_options, build_options,
		    "list what this build supports"),
	{},
};

/* By perf's names and in its layout, which hotspot searches. */
static const char *const features[] = {
	"aio",	      "debuginfod",    "dwarf", "dwarf-unwind", "libelf",
	"libopencsd", "libtraceevent", "lzma",	"zlib",		"zstd",
};

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct version_options values = {};

	TRY(options_parse(&version_command, &values, &argc, &argv));
	buffer_string(&text, "perfsym version " PERFSYM_VERSION "\n");
	for (size_t i = 0; values.build_options && i < ARRAY_SIZE(features); i++)
		buffer_printf(&text, "%22s: [ on  ]\n", features[i]);
	return cli_flush(cli, &text);
}

const struct command version_command = {
	.name = "version",
	.summary = "Show the version",
	.usage = "[--build-options]",
	.options = options,
	.run = run,
};
