/* The `annotate` command's browser: a list of functions, which leads to their annotations. */
#pragma once

#include "views/annotate/print.h"

/* Returns when the user leaves. It does without the list if only one function is chosen. */
MUST_CHECK struct error *browse_annotations(struct annotator *annotator,
					    const struct annotate_request *request);
