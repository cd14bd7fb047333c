/* The running kernel's symbols, read once for a catalog. Any thread may call. */
#pragma once

#include "formats/kernel/kallsyms.h"
#include "symbols/catalog.h"

/* Starts reading in the background, if kernel_prefetch() was called.  */
void running_kallsyms_start(struct catalog *catalog);

/* Waits for the table. The error is borrowed. */
const struct error *running_kallsyms(struct catalog *catalog, const struct kallsyms **table);

/* Whether the first of the running kernel's symbols, if it shows them, all stand in `copy`. */
bool running_kallsyms_begin_like(const struct kallsyms *copy);
