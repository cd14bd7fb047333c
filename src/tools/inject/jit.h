/*
 * The stage of `inject` that makes jitdumps readable for other tools: an ELF file for each piece
 * of code, and a mapping of it at each time it is loaded or moved.
 */
#pragma once

#include "tools/inject/inject.h"

MUST_CHECK struct error *inject_jit(struct inject *inject);
