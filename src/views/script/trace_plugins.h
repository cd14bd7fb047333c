/* libtraceevent's plugins, which render some tracepoints better, as they do in perf. */
#pragma once

#include <event-parse.h>

/* Only those installed with the system: never from the home folder or the environment. */
void trace_plugins_load(struct tep_handle *handle);
