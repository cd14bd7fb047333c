#include "cli/global_options.h"

static const struct cli_option options[] = {
	OPTION_STRING(0, "buildid-dir", struct global_options, build_id_directory, "DIR", ""),
	OPTION_FLAG('h', "help", struct global_options, help, ""),
	OPTION_COUNT('v', "version", struct global_options, version, ""),
	OPTION_FLAG(0, "no-pager", struct global_options, no_pager, ""),
	OPTION_FLAG(0, "strict", struct global_options, strict, ""),
	{},
};

const struct command global_command = {
	.name = "",
	.options = options,
	.takes_operands = true,
	.options_end_at_operand = true,
};
