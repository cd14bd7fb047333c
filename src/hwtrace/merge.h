/* A source of records that joins the samples of all queues with a recording's own records. */
#pragma once

#include "hwtrace/events.h"

/* Where a record stands in time, for history.h. */
static inline u64 trace_moment(const struct trace *trace, const struct record *record)
{
	return trace->timed ? record->time : record->offset;
}

/* Wraps *source, which the caller closes whether or not this fails. */
MUST_CHECK struct error *trace_merge(const struct trace *trace, const struct trace_events *events,
				     unsigned int jobs, struct record_source **source);
