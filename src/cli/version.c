/* `version` and `check`: what this build supports. */
#include <strings.h>

#include "cli/cli.h"

struct version_options {
	bool build_options;
};

static const struct cli_option options[] = {
	OPTION_FLAG(0, "build-options", struct version_options, build_options,
		    "list what this build supports"),
	{},
};

/* By perf's names. A library's name stands for what perf does with it. */
static const struct feature_of_perf {
	const char *name, *macro;
	bool is_on;
} features[] = {
	{ "aio", "HAVE_AIO_SUPPORT", true },
	{ "bpf", "HAVE_LIBBPF_SUPPORT" },
	{ "bpf_skeletons", "HAVE_BPF_SKEL" },
	{ "debuginfod", "HAVE_DEBUGINFOD_SUPPORT", true },
	{ "dwarf", "HAVE_LIBDW_SUPPORT", true },
	{ "dwarf_getlocations", "HAVE_LIBDW_SUPPORT" },
	{ "dwarf-unwind", "HAVE_DWARF_UNWIND_SUPPORT", true },
	{ "libbfd", "HAVE_LIBBFD_SUPPORT" },
	{ "babeltrace2-ctf-writer", "HAVE_BABELTRACE2_CTF_WRITER_SUPPORT" },
	{ "libbpf-strings", "HAVE_LIBBPF_STRINGS_SUPPORT" },
	{ "libcapstone", "HAVE_LIBCAPSTONE_SUPPORT" },
	{ "libdw-dwarf-unwind", "HAVE_LIBDW_SUPPORT", true },
	{ "libelf", "HAVE_LIBELF_SUPPORT", true },
	{ "libLLVM", "HAVE_LIBLLVM_SUPPORT" },
	{ "libnuma", "HAVE_LIBNUMA_SUPPORT" },
	{ "libopencsd", "HAVE_CSTRACE_SUPPORT", true },
	{ "libperl", "HAVE_LIBPERL_SUPPORT" },
	{ "libpfm4", "HAVE_LIBPFM", true },
	{ "libpython", "HAVE_LIBPYTHON_SUPPORT" },
	{ "libslang", "HAVE_SLANG_SUPPORT", true },
	{ "libtraceevent", "HAVE_LIBTRACEEVENT", true },
	{ "libunwind", "HAVE_LIBUNWIND_SUPPORT" },
	{ "lzma", "HAVE_LZMA_SUPPORT", true },
	{ "numa_num_possible_cpus", "HAVE_LIBNUMA_SUPPORT" },
	{ "zlib", "HAVE_ZLIB_SUPPORT", true },
	{ "zstd", "HAVE_ZSTD_SUPPORT", true },
	{ "rust", "HAVE_RUST_SUPPORT" },
};

/* In perf's layout, which hotspot searches. */
static void print_feature(const struct feature_of_perf *feature, struct buffer *out)
{
	buffer_printf(out, "%22s: [ %s ]  # %s\n", feature->name, feature->is_on ? "on " : "OFF",
		      feature->macro);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct version_options values = {};

	TRY(options_parse(&version_command, &values, &argc, &argv));
	buffer_string(&text, "perfsym version " PERFSYM_VERSION "\n");
	for (size_t i = 0; values.build_options && i < ARRAY_SIZE(features); i++)
		print_feature(&features[i], &text);
	return cli_flush(cli, &text);
}

const struct command version_command = {
	.name = "version",
	.summary = "Show the version",
	.usage = "[--build-options]",
	.options = options,
	.run = run,
};

struct check_options {
	bool quiet;
};

static const struct cli_option check_options[] = {
	OPTION_FLAG('q', "quiet", struct check_options, quiet, "answer by the exit status alone"),
	{},
};

static const struct feature_of_perf *find_feature(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (strcasecmp(name, features[i].name) == 0 ||
		    strcasecmp(name, features[i].macro) == 0)
			return &features[i];
	}
	return NULL;
}

static struct error *check(struct cli *cli, int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct check_options values = {};
	char *list;

	TRY(options_parse(&check_command, &values, &argc, &argv));
	if (argc != 2 || strcmp(argv[0], "feature") != 0)
		return error_create(ERROR_USAGE, "expected `feature NAME,...`");
	cli->quiet = values.quiet;
	TRY_ALLOC(list = arena_string(&cli->arena, argv[1]));
	for (const char *name; (name = strsep(&list, ","));) {
		const struct feature_of_perf *feature = find_feature(name);

		if (!feature)
			log_warning(
				&cli->log,
				"no feature is named '%s'; see `perfsym version --build-options`",
				name);
		else if (!values.quiet)
			print_feature(feature, &text);
		if (!feature || !feature->is_on)
			cli->exit_status = EXIT_FAILURE;
	}
	return cli_flush(cli, &text);
}

const struct command check_command = {
	.name = "check",
	.summary = "Tell whether this build has features, by perf's names for them",
	.usage = "feature [-q] NAME,...",
	.options = check_options,
	.takes_operands = true,
	.run = check,
};
