/* perf's configuration files. */
#pragma once

#include "base/error.h"

struct config;

/* Reads /etc/perfconfig and ~/.perfconfig, or $PERF_CONFIG. Missing files are no error. */
MUST_CHECK struct error *config_load(struct config **config);
void config_destroy(struct config *config);

/* The last value of a key such as "buildid.dir", or NULL. */
const char *config_get(const struct config *config, const char *key);
