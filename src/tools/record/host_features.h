/* The feature sections that describe this machine, and how we were run on it. */
#pragma once

#include "events/selection.h"
#include "formats/perfdata/writer.h"

MUST_CHECK struct error *host_write_features(const struct host *host, struct writer *writer);
MUST_CHECK struct error *host_write_command_line(char *const *words, struct writer *writer);

/* The formats of the selected ones, without which perf refuses a file. */
MUST_CHECK struct error *host_write_tracepoints(const struct selection *selection,
						struct writer *writer);
