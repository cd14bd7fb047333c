/* What each file of a recording begins with: its events, this machine, and how it was made. */
#pragma once

#include "tools/record/aux/tracing.h"

struct preamble {
	const struct selection *selection;
	const struct sampler *sampler;
	const struct events *events; /* as the records that reach the file have them */
	const struct tracing *tracing;
	const struct sampling_options *sampling;
	char *const *command_line;
};

/* Leaves the writer begun, and ready for the kernel's records. */
MUST_CHECK struct error *preamble_write(const struct preamble *preamble, struct writer *writer);
