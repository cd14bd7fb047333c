/*
 * What to do about it. The layers below find out what went wrong and why, in terms that hold for
 * any caller of the library. This folder turns their reasons into options and commands to type.
 *
 * reasons.c has the few words that end an error or a warning. summary.c and filters.c have the
 * lines with which a command that read a recording closes, and lacking.c what perf has and we lack.
 * findings.c gives each of doctor's findings a command, which rerun.c derives from the recording's
 * own command line, and runtimes.c from what the recorded language needs.
 */
#pragma once

#include "base/text.h"
#include "views/doctor/findings.h"

/* Each is a clause to follow a semicolon, or NULL if nothing would help. */
const char *advice_for_reason(enum reason reason);
const char *advice_for_unnamed(enum unknown_reason reason);
const char *advice_for_stack_end(enum stack_end end);

/* Warns of whatever affected a noticeable share of the samples in the session's last run. */
void advice_summarize(const struct session *session);

/* A part of that summary. */
void advice_explain_empty_filter(const struct session *session);

/* Fills in the `remedy` and `command` of each, for `doctor` and for the page. */
MUST_CHECK struct error *advice_for_findings(struct findings *findings);

/* Errors with REASON_NOT_IMPLEMENTED, which name our equivalent if there is one. */
MUST_CHECK struct error *advice_refuse_command(const char *name);
MUST_CHECK struct error *advice_refuse_option(const char *command, const char *dashes,
					      struct text name);
MUST_CHECK struct error *advice_refuse_operand(const char *command, const char *word);

/* Of perf's options that we lack, it knows at least those that would abbreviate one of ours. */
bool advice_lacks_long_option(const char *command, struct text name);

/* After such an error. `arguments` is the whole command line. */
void advice_suggest_perf(const struct log *log, const char *command, char *const *arguments);
