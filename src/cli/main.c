/* Chooses the command, and turns its outcome into a message and an exit status. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/guarded_map.h"
#include "base/shrinkage.h"
#include "cli/advice/advice.h"
#include "cli/cli.h"
#include "cli/config.h"
#include "cli/global_options.h"
#include "cli/handover.h"
#include "cli/symbolize/symbolize.h"
#include "cli/unused.h"

/* As perf's, which tools that drive it look for. */
#define EXIT_USAGE 129
#define EXIT_FAILED 255

static const struct command *const commands[] = {
	&run_command,	       &record_command,	       &stat_command,	  &top_command,
	&script_command,       &report_command,	       &annotate_command, &flamegraph_command,
	&diff_command,	       &export_command,	       &doctor_command,	  &inject_command,
	&buildid_list_command, &buildid_cache_command, &archive_command,  &evlist_command,
	&symbolize_command,    &list_command,	       &data_command,	  &kallsyms_command,
	&check_command,	       &version_command,
};

static struct error *show_overview(struct cli *cli)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	buffer_string(
		&text,
		"Usage: perfsym [--buildid-dir DIR] [--no-pager] [--strict] COMMAND [OPTION...]\n\n"
		"Record Linux profiles, and turn any perf.data into named stacks.\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		buffer_printf(&text, "  %-15s%s\n", commands[i]->name, commands[i]->summary);
	buffer_string(&text, "\n`perfsym COMMAND --help` lists a command's options.\n");
	return cli_flush(cli, &text);
}

/* pager.COMMAND and tui.COMMAND turn those off. */
static struct error *read_command_switches(struct cli *cli, const char *name)
{
	const char *pager = arena_format(&cli->arena, "pager.%s", name);
	const char *browser = arena_format(&cli->arena, "tui.%s", name);

	TRY_ALLOC(pager && browser);
	cli->no_pager |= !config_flag(cli->config, pager, true);
	cli->no_browser = !config_flag(cli->config, browser, true);
	return NULL;
}

static struct error *run(struct cli *cli, const struct command *command, int argc, char **argv)
{
	cli->command = command;
	TRY_ALLOC(cli->command_words = arena_copy(&cli->arena, argv, (argc + 1) * sizeof(*argv)));
	TRY(read_command_switches(cli, command->name));
	TRY(command->run(cli, argc, argv));
	unused_settings_warn(cli);
	if (cli->strict && *cli->first_loss)
		return error_create(ERROR_CORRUPT, "--strict allows no loss: %s", cli->first_loss);
	return NULL;
}

static struct error *run_by_name(struct cli *cli, const char *name, int argc, char **argv)
{
	cli->command_name = name;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return run(cli, commands[i], argc, argv);
	}
	return advice_refuse_command(name);
}

static const char *getenv_nonempty(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static struct error *read_environment(struct cli *cli)
{
	const char *home = getenv_nonempty("HOME");

	TRY(config_load(&cli->config));
	cli->scratch_directory = getenv_nonempty("TMPDIR");
	cli->debuginfod_urls = getenv_nonempty("DEBUGINFOD_URLS");
	if (!cli->build_id_directory)
		cli->build_id_directory = config_get(cli->config, "buildid.dir");
	if (!cli->build_id_directory)
		cli->build_id_directory = getenv_nonempty("PERF_BUILDID_DIR");
	if (!cli->build_id_directory && home)
		TRY_ALLOC(cli->build_id_directory = arena_format(&cli->arena, "%s/.debug", home));
	/* This is how perf's manual says to turn the cache off. */
	if (cli->build_id_directory && strcmp(cli->build_id_directory, "/dev/null") == 0)
		cli->build_id_directory = NULL;
	return NULL;
}

static struct error *dispatch(struct cli *cli, int argc, char **arguments)
{
	struct global_options options = {};
	char **argv = arena_copy(&cli->arena, arguments, (argc + 1) * sizeof(*argv));
	const struct command *stand_in = argc ? symbolize_stand_in(arguments[0]) : NULL;

	TRY_ALLOC(argv);
	if (stand_in) {
		TRY(read_environment(cli));
		return run(cli, stand_in, argc, argv);
	}
	TRY(options_parse(&global_command, &options, &argc, &argv));
	if (options.version > 1)
		return run_by_name(cli, "version", 2,
				   (char *[]){ "version", "--build-options", NULL });
	if (options.version)
		return run_by_name(cli, "version", 1, (char *[]){ "version", NULL });
	if (argc && strcmp(argv[0], "help") == 0) {
		options.help = true;
		argc--;
		argv++;
	}
	if (!argc) {
		cli->exit_status = options.help ? 0 : EXIT_FAILURE;
		return show_overview(cli);
	}
	if (options.help)
		return run_by_name(cli, argv[0], 2, (char *[]){ argv[0], "--help", NULL });
	cli->build_id_directory = options.build_id_directory;
	cli->no_pager = options.no_pager;
	cli->strict = options.strict;
	TRY(read_environment(cli));
	return run_by_name(cli, argv[0], argc, argv);
}

static int conclude(struct cli *cli, const struct error *error)
{
	log_progress(&cli->log, "%s", "");
	/* A reader that went away, as in `| head`, has what it wanted. */
	if (!error || error->code == ERROR_STOP || error->errnum == EPIPE)
		return cli->exit_status;
	if (error->reason == REASON_NOT_IMPLEMENTED)
		handover_to_perf(cli);
	cli->quiet = false;
	log_because(&cli->log, LOG_NOTE, error->reason, "%s", error->message);
	if (error->reason == REASON_NOT_IMPLEMENTED)
		advice_suggest_perf(&cli->log, cli->command_name, cli->arguments);
	if (cli->exit_status)
		return cli->exit_status;
	return error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

/*
 * A file that took the number of a closed standard descriptor would get what is printed. A stand-in
 * can be neither read nor written, so using it fails as before, and no command inherits it.
 */
static void occupy_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			_exit(EXIT_FAILED);
	}
}

int main(int argc, char **argv)
{
	struct cli cli = { .arguments = argv, .command_name = "" };

	occupy_closed_descriptors();
	guarded_map_allow();
	cli_log_init(&cli);

	struct error *error = dispatch(&cli, argc, argv);

	error = error_first(error, shrinkage_check(&(const struct shrinkage *){ NULL }));

	int status = conclude(&cli, error);

	error_destroy(error);
	config_destroy(cli.config);
	arena_deinit(&cli.arena);
	return status;
}
