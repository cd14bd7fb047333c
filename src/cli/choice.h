/*
 * Setters for a pair of options such as --group and --no-group, whose default depends on the input.
 */
#pragma once

#include "views/report/options.h"

static inline struct error *choose_yes(void *choice, UNUSED const char *argument)
{
	*(enum choice *)choice = CHOICE_YES;
	return NULL;
}

static inline struct error *choose_no(void *choice, UNUSED const char *argument)
{
	*(enum choice *)choice = CHOICE_NO;
	return NULL;
}
