/*
 * The command line. Each command is a file with a table of options (options.h) and a function that
 * runs it, and main.c chooses among them. The help, the man pages and the completions all follow
 * from those tables.
 *
 * Only this layer reads the environment and .perfconfig (config.h), prints, or handles signals. The
 * layers below state what went wrong and attach a reason, and advice/ turns that into the option or
 * the command that helps.
 *
 * Commands that read a recording share input.h, those that merge several share merging.h, and those
 * that measure the running system share measuring.h. This header has what all of them share.
 */
#pragma once

#include "base/arena.h"
#include "base/log.h"
#include "cli/options.h"
#include "views/sink.h"

/* Of the files that a command writes for others to read; the umask narrows it. */
#define CLI_OUTPUT_MODE 0666

struct cli {
	struct log log; /* to stderr */
	bool quiet;
	unsigned int verbosity;
	bool progress_shown, warned_of_settings;
	bool no_pager, no_browser;
	bool strict;	      /* a loss is a failure */
	char first_loss[KIB]; /* its message, shown or not */
	bool read_from_pipe;  /* no other program can read that input now */

	char **arguments; /* the whole command line, untouched */
	const char *command_name;
	const struct command *command;	  /* NULL if we have none of that name */
	char **command_words;		  /* from its name on, untouched */
	const struct command *subcommand; /* as in `stat record`; else NULL */
	char **subcommand_words;
	struct config *config;		/* .perfconfig; see cli/config.h */
	const char *build_id_directory; /* NULL if there is no home */
	const char *debuginfod_urls;	/* NULL if unset or empty */
	const char *scratch_directory;
	int exit_status;    /* if set, used in place of 0 or of the status for an error */
	struct arena arena; /* lasts until exit */
};

/* A write takes the progress line away first, if there is one. */
struct sink cli_stdout(struct cli *cli);

/* Checks a buffer, writes it there, and empties it. */
MUST_CHECK struct error *cli_flush(struct cli *cli, struct buffer *output);

void cli_log_init(struct cli *cli);

/* Gives a signal its default action again, and unblocks it in this thread. */
void cli_allow_signal(int number);
void cli_die_by(int number);

extern const struct command annotate_command, archive_command, buildid_cache_command,
	buildid_list_command, check_command, data_command, diff_command, doctor_command,
	evlist_command, export_command, flamegraph_command, inject_command, kallsyms_command,
	list_command, record_command, report_command, run_command, script_command, stat_command,
	top_command, version_command;
