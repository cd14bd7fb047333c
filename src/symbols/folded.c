#include "symbols/folded.h"

#include "base/arena.h"

/* A symbol that may stand for a function of its own. */
struct folded_symbol {
	const struct symbol *symbol;
	const char *function; /* spelled as dwarf_function_at() does */
	bool is_mangled;
};

/* All zeros is empty. */
struct candidates {
	VECTOR(struct folded_symbol) list;
	struct arena names;
	bool out_of_memory;
};

static void candidates_deinit(struct candidates *candidates)
{
	vector_deinit(&candidates->list);
	arena_deinit(&candidates->names);
}

static bool is_candidate(const struct symbol *symbol, const struct symbol *shown)
{
	if (symbol->type != STT_FUNC || symbol->open_ended || symbol->size != shown->size)
		return false;
	return may_be_mangled(symbol->name) ||
	       (symbol->name[0] != '_' && symbol->binding != STB_WEAK &&
		!strchr(symbol->name, '@'));
}

/* NULL when memory runs out. */
static const char *function_of(const struct symbol_table *table, const struct symbol *symbol,
			       struct arena *names)
{
	CLEANUP(buffer_deinit) struct buffer readable = {};

	/* Compilers name their copies of a function "f.part.0" and the like. */
	if (!may_be_mangled(symbol->name))
		return arena_copy(names, symbol->name, strcspn(symbol->name, "."));
	if (table->demangling == DEMANGLE_NAMES)
		return symbol_table_name(table, symbol);
	if (!demangle(symbol->name, DEMANGLE_NAMES, &readable))
		return symbol->name;
	return readable.failed ? NULL : arena_copy(names, readable.data, readable.size);
}

static void add(struct candidates *candidates, const struct symbol_table *table,
		const struct symbol *symbol)
{
	struct folded_symbol candidate = { symbol, function_of(table, symbol, &candidates->names),
					   may_be_mangled(symbol->name) };

	if (!candidate.function || !vector_push(&candidates->list, candidate))
		candidates->out_of_memory = true;
}

static void gather(struct candidates *candidates, const struct symbol_table *table,
		   const struct symbol *shown)
{
	size_t count;
	const struct symbol *first = symbol_table_group(table, shown, &count);

	for (size_t i = 0; count > 1 && i < count; i++) {
		if (is_candidate(&first[i], shown))
			add(candidates, table, &first[i]);
	}
}

static bool are_several_functions(const struct candidates *candidates)
{
	vector_for_each(candidate, &candidates->list) {
		if (strcmp(candidate->function, candidates->list.items[0].function) != 0)
			return true;
	}
	return false;
}

bool may_be_folded(const struct symbol_table *table, const struct symbol *symbol)
{
	CLEANUP(candidates_deinit) struct candidates candidates = {};

	gather(&candidates, table, symbol);
	return candidates.out_of_memory || are_several_functions(&candidates);
}

/* `dwarf` is NULL unless it describes this code. */
static void drop_aliases(struct candidates *candidates, struct dwarf *dwarf)
{
	const struct folded_symbol *first = candidates->list.items;
	size_t kept = 0;

	vector_for_each(candidate, &candidates->list) {
		const char *name = candidate->function;
		bool is_own = candidate->is_mangled;

		if (!is_own && dwarf)
			is_own = dwarf_defines_function(dwarf, name);
		else if (!is_own)
			is_own = !kept ||
				 !(strstr(name, first->function) || strstr(first->function, name));
		if (is_own)
			candidates->list.items[kept++] = *candidate;
	}
	candidates->list.count = kept;
}

/* NULL if none is that function. */
static const char *name_for(const struct candidates *candidates, const struct symbol_table *table,
			    const char *function)
{
	vector_for_each(candidate, &candidates->list) {
		if (function && !strcmp(candidate->function, function))
			return symbol_table_name(table, candidate->symbol);
	}
	return NULL;
}

bool folded_choose(const struct symbol_table *table, struct dwarf *dwarf, u64 address,
		   const char *callee, struct symbol_match *match)
{
	CLEANUP(candidates_deinit) struct candidates candidates = {};
	const char *described = dwarf ? dwarf_function_at(dwarf, address) : NULL;

	gather(&candidates, table, symbol_table_find(table, address));
	drop_aliases(&candidates, described ? dwarf : NULL);
	match->is_ambiguous = false;
	if (are_several_functions(&candidates)) {
		const char *called = name_for(&candidates, table, callee);

		match->is_ambiguous = !called;
		match->name = called					      ?:
				      name_for(&candidates, table, described) ?:
				      described				      ?:
										match->name;
	}
	return !candidates.out_of_memory;
}
