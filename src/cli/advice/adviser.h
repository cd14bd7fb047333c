/* What findings.c and runtimes.c share. Texts live as long as the findings. */
#pragma once

#include "cli/advice/rerun.h"
#include "views/doctor/findings.h"

#define CALL_GRAPH_OPTIONS "g call-graph"

struct adviser {
	struct findings *findings;
	const struct session *session;
	struct rerun rerun;
};

/* Takes the buffer's text, and frees the buffer. */
const char *adviser_keep(struct adviser *adviser, struct buffer *text);
const char *adviser_format(struct adviser *adviser, const char *format, ...) PRINTF_LIKE(2, 3);
const char *adviser_rerun(struct adviser *adviser, struct rerun_change change);

/* For a finding that the runtime's settings would mend. */
void advise_on_runtime(struct adviser *adviser, struct finding *finding);
