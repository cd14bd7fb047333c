/* The stage of `inject` that replaces registers and stack copies by the call chains they hold. */
#pragma once

#include "tools/inject/inject.h"

MUST_CHECK struct error *inject_callchains(struct inject *inject);

/* What that stage does to one record, for an earlier stage that keeps records from it. */
MUST_CHECK struct error *callchains_convert(struct rewrite *rewrite);
