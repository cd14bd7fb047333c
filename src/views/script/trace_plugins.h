/* libtraceevent's plugins, which render some tracepoints better, as they do in perf. */
#pragma once

#include <event-parse.h>

#include "base/vector.h"

typedef VECTOR(void *) trace_plugins;

/* Only those installed with the system: never from the home folder or the environment. */
void trace_plugins_load(struct tep_handle *handle, trace_plugins *plugins);

/* After the handle has been freed. */
void trace_plugins_unload(trace_plugins *plugins);
