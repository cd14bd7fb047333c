/* CPUs, task IDs or bit numbers, in ascending order. All zeros is empty. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(u32) number_set;

/* Adds a list such as "0-3,8". */
MUST_CHECK struct error *number_set_parse(number_set *set, const char *list);

MUST_CHECK bool number_set_add(number_set *set, u32 number);
bool number_set_has(const number_set *set, u32 number);

/* The same for a list, without the memory that its set would take. */
bool number_list_has(const char *list, u32 number);
