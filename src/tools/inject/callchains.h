/* The stage of `inject` that replaces registers and stack copies by the call chains they hold. */
#pragma once

#include "tools/inject/inject.h"

MUST_CHECK struct error *inject_callchains(struct inject *inject);
