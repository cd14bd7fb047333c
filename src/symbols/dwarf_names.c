#include "symbols/qualified_name.h"

#include "formats/dwarf/nesting.h"
#include "symbols/demangle.h"

#define MOST_SCOPES 32

static bool is_cxx(const struct unit *unit)
{
	/* The codes of C++17 and C++20, which elfutils 0.188 lacks. */
	const u64 cxx_17 = 0x2a, cxx_20 = 0x2b;
	u64 language = unit->root.fields[FIELD_LANGUAGE].number;

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == cxx_17 || language == cxx_20;
}

bool needs_qualifying(const struct unit *unit, const struct declaration *function)
{
	return function->name && !function->linkage_name && is_cxx(unit);
}

static bool has_full_name(const struct declaration *scope)
{
	return scope->tag == DW_TAG_subprogram && scope->linkage_name;
}

static bool belongs_to_a_lambda(const struct declaration *member)
{
	return member->name && (starts_with(member->name, "operator()") ||
				strstr(member->name, "<lambda>") || !strcmp(member->name, "_FUN"));
}

/*
 * A symbol tells unnamed types apart by a number that DWARF does not hold, so here it is their
 * place in the source. `inner` is NULL for the function itself.
 */
static void append_part(const struct declaration *scope, const struct declaration *inner,
			struct buffer *name)
{
	if (has_full_name(scope)) {
		if (!demangle(scope->linkage_name, DEMANGLE_NAMES, name))
			buffer_string(name, scope->linkage_name);
	} else if (scope->name) {
		buffer_string(name, scope->name);
	} else if (scope->tag == DW_TAG_namespace) {
		buffer_string(name, "(anonymous namespace)");
	} else {
		buffer_string(name,
			      inner && belongs_to_a_lambda(inner) ? "{lambda" : "{unnamed type");
		if (scope->line)
			buffer_printf(name, "@%" PRIu32 ":%" PRIu32, scope->line, scope->column);
		buffer_char(name, '}');
	}
}

void append_qualified_name(const struct unit *unit, const struct declaration *function,
			   struct buffer *name)
{
	struct declaration scopes[MOST_SCOPES] = { *function };
	size_t outermost = 0;

	while (needs_qualifying(unit, function) && outermost + 1 < MOST_SCOPES &&
	       scopes[outermost].home && !has_full_name(&scopes[outermost])) {
		const struct unit *home = scopes[outermost].home;
		u64 parent = nesting_parent(home, scopes[outermost].home_entry);

		if (!parent)
			break;
		scopes[++outermost] = declaration_read(home, parent);
	}
	for (size_t i = outermost; i; i--) {
		append_part(&scopes[i], &scopes[i - 1], name);
		buffer_string(name, "::");
	}
	append_part(function, NULL, name);
}
