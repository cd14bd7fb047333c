/* perf's configuration files. Each setting remembers whether a command has read it. */
#pragma once

#include "base/error.h"
#include "cli/options.h"

struct config;

struct setting {
	const char *key, *value;
	const char *path;
	enum setting_use {
		SETTING_UNREAD,
		SETTING_READ,
		SETTING_NOT_A_FLAG,
		SETTING_NOT_A_NUMBER,
	} use;
};

/* Reads /etc/perfconfig and ~/.perfconfig, or $PERF_CONFIG. Missing files are no error. */
MUST_CHECK struct error *config_load(struct config **config);
void config_destroy(struct config *config);

/* The last value of a key such as "buildid.dir", or NULL. */
const char *config_get(const struct config *config, const char *key);

/* A key that is true, yes, on or a number other than zero. */
bool config_flag(const struct config *config, const char *key, bool otherwise);

unsigned int config_number(const struct config *config, const char *key, unsigned int otherwise);

/* In the order of the files, beginning after NULL. */
const struct setting *config_next(const struct config *config, const struct setting *previous);

/* A file that was passed over because it is another user's, or NULL. */
const char *config_foreign_file(const struct config *config);

/*
 * For commands that download only when asked to. `choice` comes from --debuginfod or its key: URLs,
 * "system" for those of the environment, or NULL. Gives NULL for no downloads. It changes the
 * environment, so call it before any thread starts.
 */
MUST_CHECK struct error *config_choose_debuginfod(const char *choice, const char **urls);

/* Sets such a choice from --debuginfod[=URLS]. */
cli_setter config_set_debuginfod;
