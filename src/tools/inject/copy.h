/* The pass that takes a recording's records through inject's stages to its writer. */
#pragma once

#include "tools/inject/inject.h"

/* With ERROR_CORRUPT, every intact record was still copied. */
MUST_CHECK struct error *copy_records(struct inject *inject);
