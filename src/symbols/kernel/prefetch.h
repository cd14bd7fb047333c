/*
 * The running kernel takes some 50 ms to print its symbols, as long as a small recording takes
 * altogether, so a thread of the catalog's reads them while the rest of the work begins.
 */
#pragma once

#include "symbols/catalog.h"

/*
 * Says that this run will name frames. The reading starts once the kernel's mapping record shows
 * that the running kernel is the source to use, and is given up when the catalog is destroyed.
 */
void kernel_prefetch(struct catalog *catalog);
