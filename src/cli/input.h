/* The options and steps that commands which read a recording have in common. */
#pragma once

#include "cli/cli.h"
#include "pipeline/session.h"
#include "store/source_search.h"

struct input {
	const char *path;
	bool quiet, strict, no_inline, hide_interpreter, merge_tiers;
	unsigned int verbosity;
	struct session_options session;
};

/* Groups over a struct input: -i -f -q -v --jobs; where names come from; filters; --itrace. */
extern const struct cli_option input_options[];
extern const struct cli_option input_symbol_options[];
extern const struct cli_option input_filter_options[], input_clock_options[];
extern const struct cli_option input_itrace_options[];

/* A group over a struct source_options, for the commands that show source text. */
extern const struct cli_option input_source_options[];

/* For unused_options_warn(). */
#define INPUT_SOURCE_NAMES "prefix prefix-strip source-map"
#define INPUT_NAMING_NAMES "no-inline no-demangle hide-interpreter merge-tiers"
#define INPUT_FILTER_NAMES "pid tid comms dsos symbols cpu time"
#define INPUT_SYMBOL_FILE_NAMES \
	"symfs trust-paths kallsyms vmlinux ignore-vmlinux guestkallsyms guestvmlinux guestmodules"

#define OPTION_ALL_INPUT_GROUPS(type, field)                                                       \
	OPTION_GROUP(type, field, input_options), OPTION_GROUP(type, field, input_symbol_options), \
		OPTION_GROUP(type, field, input_filter_options),                                   \
		OPTION_GROUP(type, field, input_itrace_options)

/* Completes the options from the environment, and opens the recording: by default perf.data. */
MUST_CHECK struct error *input_open(struct cli *cli, struct input *input, struct session **session);

/* Just the first step, for a command that needs only a recording or symbol options. */
MUST_CHECK struct error *input_complete(struct cli *cli, struct input *input);

/* After that step: the cache, for a command that cannot do without one. */
MUST_CHECK struct error *input_need_cache(const struct input *input, const char **root);

/* `unused_where` is NULL if source text is shown, and else as for unused_options_warn(). */
void input_warn_of_source_options(struct cli *cli, const struct source_options *sources,
				  const char *unused_where);

/*
 * Before opening, for an output that has no place for inlined functions. They are then read only if
 * --symbols may name one. `where` is as for unused_options_warn().
 */
void input_leave_out_inlined(struct cli *cli, struct input *input, const char *where);

/* For `CLEANUP(input_close) struct session *session = NULL;`. */
void input_close(struct session **session);

/* The closing lines about unnamed frames and lost data. */
void input_summarize(const struct session *session);

/* Whether a filter left nothing of a recording that has samples. The closing lines then say so. */
bool input_is_filtered_away(const struct session *session);
