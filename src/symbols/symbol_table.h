/*
 * Symbols by address. One thread adds them and finishes the table; after that any thread may look
 * up. Names are borrowed, and demangled when first asked for. All zeros is empty.
 *
 * Of nested symbols the innermost answers. Among aliases the choice is perf's.
 */
#pragma once

#include <elf.h>
#include <stdatomic.h>

#include "base/floor_index.h"
#include "symbols/demangle.h"
#include "symbols/object.h"

struct symbol {
	u64 start, size;
	const char *name;
	u32 tag;	  /* the caller's own */
	u8 type, binding; /* STT_ and STB_ values */
	/*
	 * No size was given, so `size` is only a bound: the symbol ends at the next one. Of several
	 * such at one address the last added answers, as in perf.
	 */
	bool open_ended;
	bool is_data;
};

struct symbol_range {
	u64 start;
	u32 first, count; /* the aliases that answer from here on, as far as they reach */
};

struct symbol_table {
	VECTOR(struct symbol) symbols; /* once finished: by start, then in order of addition */
	VECTOR(struct symbol_range) ranges;
	struct floor_index range_index;
	_Atomic(char *) *readable_names; /* by symbol */
	enum demangling demangling;
	const char *suffix; /* if set before finishing, it follows every name */
};

/* Adds a symbol; false when memory runs out. */
MUST_CHECK static inline bool symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
	return vector_push(&table->symbols, symbol);
}

/* False when memory runs out; the table then finds nothing. */
MUST_CHECK bool symbol_table_finish(struct symbol_table *table, enum demangling demangling);
void symbol_table_deinit(struct symbol_table *table);

/* NULL if no symbol covers `address`. */
const struct symbol *symbol_table_find(const struct symbol_table *table, u64 address);

/* The same, and narrows the margins to where that stays so. */
const struct symbol *symbol_table_find_range(const struct symbol_table *table, u64 address,
					     struct margins *margins);

/* See object_prefetch_symbol(). */
void symbol_table_prefetch(const struct symbol_table *table, u64 address, unsigned int step);

/* The first of the `count` symbols that start where `symbol` does. */
const struct symbol *symbol_table_group(const struct symbol_table *table,
					const struct symbol *symbol, size_t *count);

/* The name to show. Lives as long as the table. */
const char *symbol_table_name(const struct symbol_table *table, const struct symbol *symbol);

/* Finds a symbol and fills in `match`, with UNKNOWN_NO_SYMBOL where the result is NULL. */
const struct symbol *symbol_table_match(const struct symbol_table *table, u64 address,
					struct symbol_match *match);
