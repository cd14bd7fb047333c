#include "symbols/dwarf_names.h"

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

static bool needs_qualifying(const struct unit *unit, const struct declaration *function)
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

static void append_qualified_name(const struct unit *unit, const struct declaration *function,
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

static void check_memory(struct dwarf_names *names, bool enough)
{
	if (!enough)
		catalog_note_out_of_memory(names->catalog);
}

const char *dwarf_names_keep(struct dwarf_names *names, struct buffer *text)
{
	pthread_mutex_lock(&names->lock);

	const char *kept = interner_string(&names->strings, buffer_terminate(text));

	pthread_mutex_unlock(&names->lock);
	check_memory(names, kept && !text->failed);
	return kept;
}

static const char *recall_name(struct dwarf_names *names, const void *source)
{
	pthread_mutex_lock(&names->lock);

	const char *name = table_get(&names->made, (uintptr_t)source);

	pthread_mutex_unlock(&names->lock);
	return name;
}

/* Keeps a copy of `text`, unless another thread was first. */
static const char *remember_name(struct dwarf_names *names, const void *source,
				 const struct buffer *text)
{
	pthread_mutex_lock(&names->lock);

	struct table_slot *slot =
		text->failed ? NULL : table_insert(&names->made, (uintptr_t)source);

	if (slot && !slot->pointer)
		slot->pointer = arena_copy(&names->arena, text->data, text->size);

	const char *name = slot ? slot->pointer : NULL;

	pthread_mutex_unlock(&names->lock);
	check_memory(names, name);
	return name;
}

static const char *readable_name(struct dwarf_names *names, const char *raw)
{
	CLEANUP(buffer_deinit) struct buffer readable = {};
	enum demangling style = demangling_of(&names->catalog->options);

	if (!raw || style == DEMANGLE_NOTHING || !may_be_mangled(raw))
		return raw;

	const char *name = recall_name(names, raw);

	if (name)
		return name;
	if (!demangle(raw, style, &readable))
		buffer_string(&readable, raw);
	return remember_name(names, raw, &readable);
}

const char *dwarf_names_qualified(struct dwarf_names *names, const struct unit *unit,
				  const struct declaration *function)
{
	CLEANUP(buffer_deinit) struct buffer qualified = {};

	if (!function->name && !function->linkage_name)
		return NULL;

	const u8 *entry = function->home->bytes.data + function->home_entry;
	const char *name = recall_name(names, entry);

	if (name)
		return name;
	append_qualified_name(unit, function, &qualified);
	return remember_name(names, entry, &qualified);
}

/* Names stay as the file has them on request, and for a symbolizer, whose peers print them so. */
static bool wants_qualified_names(const struct symbol_options *options)
{
	return !options->no_demangle && !options->source_columns;
}

/* A physical function needs no qualifying, since it is shown by its symbol. */
const char *dwarf_names_shown(struct dwarf_names *names, const struct unit *unit,
			      const struct declaration *function, bool is_inlined)
{
	if (is_inlined && wants_qualified_names(&names->catalog->options) &&
	    needs_qualifying(unit, function))
		return dwarf_names_qualified(names, unit, function);
	return readable_name(names, function->linkage_name ?: function->name);
}

void dwarf_names_deinit(struct dwarf_names *names)
{
	interner_deinit(&names->strings);
	table_deinit(&names->made);
	arena_deinit(&names->arena);
}
