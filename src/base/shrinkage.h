/*
 * Files that another program truncated while we read them, as a build does to its output. What is
 * gone reads as zeros, which any parser must bear, and the work goes on. Whoever gives a result
 * then asks here whether it can be trusted. Any thread may call.
 */
#pragma once

#include "base/error.h"

struct shrinkage;

/* Made beforehand, so that a signal handler can note it. NULL if there is no memory. */
MUST_CHECK struct shrinkage *shrinkage_create(const char *path);
/* One that was noted stays for good. */
void shrinkage_destroy(struct shrinkage *shrinkage);

void shrinkage_note(struct shrinkage *shrinkage);

/* The one that this process noted last, or NULL. */
const struct shrinkage *shrinkage_latest(void);

/* If that is not `*known`, this names its file and updates `*known`. */
MUST_CHECK struct error *shrinkage_check(const struct shrinkage **known);
