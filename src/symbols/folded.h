/*
 * Folded functions. Linkers (--icf) and compilers keep one copy of functions whose code is
 * identical, and point all their symbols at it. An address in that copy does not tell which of them
 * was called. Only the caller can, if its DWARF notes the call site.
 *
 * In a symbol table they look like aliases, which are several names for one function. Mangled names
 * that read differently are taken for different functions. Plain names are, if DWARF has a
 * definition of each; without DWARF, if neither name contains the other. Plain names that are weak,
 * versioned or begin with an underscore are always aliases.
 *
 * Any thread may call.
 */
#pragma once

#include "symbols/dwarf.h"
#include "symbols/symbol_table.h"

/* A quick test, which reads no DWARF: if it is false, the symbol is not folded. */
bool may_be_folded(const struct symbol_table *table, const struct symbol *symbol);

/*
 * For a match in such a symbol; `dwarf` may be NULL. Gives it the name of `callee`, if that is one
 * of the folded functions. Otherwise it is ambiguous, and gets the name of the function whose
 * lines and inlined calls the DWARF has there. If the symbols are only aliases, it is left alone.
 * False when memory runs out.
 */
MUST_CHECK bool folded_choose(const struct symbol_table *table, struct dwarf *dwarf, u64 address,
			      const char *callee, struct symbol_match *match);
