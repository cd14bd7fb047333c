/* The size of an instruction that no trace has told. One thread at a time. */
#pragma once

#include "base/arch.h"
#include "base/error.h"

struct ruler;

/* Makes *ruler if it is NULL and one is needed. Gives a size of 0 where it cannot tell. */
MUST_CHECK struct error *instruction_measure(struct ruler **ruler, enum arch arch,
					     struct bytes code, size_t *size);
void ruler_destroy(struct ruler *ruler);
