/* Replaces a hardware trace by the samples that were synthesized from it. */
#pragma once

#include "tools/inject/inject.h"

/* Add it last. `strip` also drops recorded samples, and records that naming does not need. */
MUST_CHECK struct error *inject_itrace(struct inject *inject, bool strip);
