/* perf's configuration files. */
#pragma once

#include "base/error.h"

struct config;

/* Reads /etc/perfconfig and ~/.perfconfig, or $PERF_CONFIG. Missing files are no error. */
MUST_CHECK struct error *config_load(struct config **config);
void config_destroy(struct config *config);

/* The last value of a key such as "buildid.dir", or NULL. */
const char *config_get(const struct config *config, const char *key);

/* A key that is true, yes, on or a number other than zero. */
bool config_flag(const struct config *config, const char *key, bool otherwise);

/*
 * For commands that download only when asked to. `choice` comes from --debuginfod or its key: URLs,
 * "system" for those of the environment, or NULL. Gives NULL for no downloads. It changes the
 * environment, so call it before any thread starts.
 */
MUST_CHECK struct error *config_choose_debuginfod(const char *choice, const char **urls);
