/* The feature sections that describe this machine, and how we were run on it. */
#pragma once

#include "events/host/host.h"
#include "formats/perfdata/writer.h"

MUST_CHECK struct error *host_write_features(const struct host *host, struct writer *writer);
MUST_CHECK struct error *host_write_command_line(char *const *words, struct writer *writer);
