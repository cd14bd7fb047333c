/* Lets a profile tell stacks apart by their tracepoints' payloads, as `script` prints them. */
#pragma once

#include "profile/collect.h"

/* The writer's context stays NULL if the recording has no formats that can be used. */
MUST_CHECK struct error *trace_writer_init(struct trace_writer *writer,
					   const struct recording *recording);
void trace_writer_deinit(struct trace_writer *writer);
