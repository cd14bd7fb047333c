/* The feature sections that describe this machine. */
#pragma once

#include "perfdata/writer.h"
#include "record/host/host.h"

MUST_CHECK struct error *host_write_features(const struct host *host, struct writer *writer);
