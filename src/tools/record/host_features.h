/* The feature sections that describe this machine. */
#pragma once

#include "events/host/host.h"
#include "formats/perfdata/writer.h"

MUST_CHECK struct error *host_write_features(const struct host *host, struct writer *writer);
