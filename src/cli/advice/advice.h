/*
 * What to do about it. The layers below find out what went wrong and why, in terms that hold for
 * any caller of the library. This folder turns their reasons into options and commands to type.
 *
 * reasons.c has the few words that end an error or a warning, and summary.c the lines with which a
 * command that read a recording closes.
 */
#pragma once

#include "pipeline/session.h"

/* Each is a clause to follow a semicolon, or NULL if nothing would help. */
const char *advice_for_reason(enum reason reason);
const char *advice_for_unnamed(enum unknown_reason reason);
const char *advice_for_stack_end(enum stack_end end);

/* Warns of whatever affected a noticeable share of the samples in the session's last run. */
void advice_summarize(const struct session *session);
