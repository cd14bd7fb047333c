/* The runtime's module data, which tells what the offsets in a table of Go 1.18 and later mean. */
#pragma once

#include "formats/go/go_table.h"

/*
 * Sets `text_base`, and `data_base` if it can be told. False if the addresses of the functions
 * cannot be known: in a cgo program they start at no fixed place in .text.
 */
MUST_CHECK bool go_module_find_bases(struct go_table *table);
