/* The pass that takes a recording's records through inject's stages to its writer. */
#pragma once

#include "tools/inject/inject.h"

/* With ERROR_CORRUPT, every intact record was still copied. */
MUST_CHECK struct error *copy_records(struct inject *inject);

/* For a stage that holds a record back: appends to `out` what the later stages make of it now. */
MUST_CHECK struct error *copy_aside(const struct inject *inject, const struct inject_stage *stage,
				    struct rewrite rewrite, struct composer *out);

/* Whether the input's records are the output's, byte for byte, unless they are damaged. */
bool copy_can_be_verbatim(const struct inject *inject);
MUST_CHECK struct error *copy_verbatim(struct inject *inject);
