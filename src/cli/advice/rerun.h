/* Command lines that make a recording again, with something changed. */
#pragma once

#include "cli/options.h"
#include "formats/perfdata/recording.h"
#include "tools/runtimes/runtimes.h"

/* How a recording was made, as far as its header tells and we understand it. */
struct rerun {
	const struct recording *recording;
	const struct command *recorder; /* `record`, or `run` with its other defaults */
	given_options options;
	char **command; /* ends with NULL; NULL if there was none */
	bool is_known;
	struct arena arena;
};

MUST_CHECK struct error *rerun_init(struct rerun *rerun, const struct recording *recording);
void rerun_deinit(struct rerun *rerun);

/* Whether one of the long options in `names`, with spaces between them, was given. */
bool rerun_has(const struct rerun *rerun, const char *names);

struct rerun_change {
	const char *dropped;	       /* long options, with spaces between them */
	const char *added;	       /* shell text */
	const struct runtime *runtime; /* whose settings go into the environment */
	bool unwinds;		       /* its settings for unwinding too */
	/* To start a program that was attached to: its words, and where it runs unless here. */
	bool starts_anew;
	char **command;
	const char *directory;
};

/* Appends a shell command. Where the program is not known, the word COMMAND stands for it. */
void rerun_print(const struct rerun *rerun, struct rerun_change change, struct buffer *out);
