#include "events/syntax.h"

#include <ctype.h>

#include "base/text.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWe"
#define BREAKPOINT_PREFIX "mem:"

struct scanner {
	const char *at;
	struct arena *arena;
};

static void skip_space(struct scanner *scanner)
{
	while (isspace((unsigned char)*scanner->at))
		scanner->at++;
}

static bool accept(struct scanner *scanner, char wanted)
{
	skip_space(scanner);
	if (*scanner->at != wanted)
		return false;
	scanner->at++;
	return true;
}

static struct error *expected(const struct scanner *scanner, const char *what)
{
	if (!*scanner->at)
		return error_create(ERROR_USAGE, "expected %s at the end", what);
	return error_create(ERROR_USAGE, "expected %s before '%s'", what, scanner->at);
}

static struct error *take(struct scanner *scanner, size_t length, const char **word)
{
	struct text text = text_trim((struct text){ scanner->at, scanner->at + length });

	scanner->at += length;
	TRY_ALLOC(*word = arena_copy(scanner->arena, text.at, text_length(text)));
	return NULL;
}

static struct error *parse_value(struct scanner *scanner, const char **value)
{
	if (accept(scanner, '\'')) {
		TRY(take(scanner, strcspn(scanner->at, "'"), value));
		return accept(scanner, '\'') ? NULL : expected(scanner, "a closing quote");
	}
	TRY(take(scanner, strcspn(scanner->at, ",/"), value));
	return *value && **value ? NULL : expected(scanner, "a value");
}

static struct error *parse_terms(struct scanner *scanner, const struct event_term **link)
{
	skip_space(scanner);
	if (*scanner->at == '/' || !*scanner->at)
		return NULL;
	do {
		struct event_term *term = arena_alloc(scanner->arena, sizeof(*term));

		TRY_ALLOC(term);
		TRY(take(scanner, strcspn(scanner->at, "=,/{}"), &term->name));
		if (!*term->name)
			return expected(scanner, "a term");
		if (accept(scanner, '='))
			TRY(parse_value(scanner, &term->value));
		*link = term;
		link = &term->next;
	} while (accept(scanner, ','));
	return NULL;
}

static struct error *parse_modifiers(struct scanner *scanner, const char **modifiers)
{
	accept(scanner, ':');
	TRY(take(scanner, strspn(scanner->at, MODIFIER_LETTERS), modifiers));
	if (isalnum((unsigned char)*scanner->at))
		return error_create(ERROR_USAGE,
				    "'%c' is not a modifier; those are " MODIFIER_LETTERS,
				    *scanner->at);
	return NULL;
}

/* A last part after a colon is left out if it could be modifiers. */
static size_t name_length(const char *text)
{
	size_t length = strcspn(text, ",/{} \t\n");

	if (starts_with(text, BREAKPOINT_PREFIX) && text[length] == '/' &&
	    isdigit((unsigned char)text[length + 1]))
		length += 1 + strcspn(text + length + 1, ",/{} \t\n");

	const char *colon = memrchr(text, ':', length);

	if (colon && text[length] != '/' &&
	    colon + 1 + strspn(colon + 1, MODIFIER_LETTERS) == text + length)
		return colon - text;
	return length;
}

static struct error *parse_event(struct scanner *scanner, const char *group_name,
				 parsed_events *events)
{
	struct parsed_event event = { .group_name = group_name, .group_modifiers = "" };

	skip_space(scanner);

	struct scanner start = *scanner;

	TRY(take(scanner, name_length(scanner->at), &event.name));
	if (!*event.name)
		return expected(scanner, "an event");
	event.has_slashes = accept(scanner, '/');
	if (event.has_slashes) {
		TRY(parse_terms(scanner, &event.terms));
		if (!accept(scanner, '/'))
			return expected(scanner, "'/'");
	}
	TRY(parse_modifiers(scanner, &event.modifiers));
	TRY(take(&start, scanner->at - start.at, &event.text));
	TRY_ALLOC(vector_push(events, event));
	return NULL;
}

static struct error *parse_item(struct scanner *scanner, parsed_events *events)
{
	size_t length = strcspn(scanner->at, ",/:{}"), first = events->count;
	const char *name, *modifiers;

	if (scanner->at[length] != '{')
		return parse_event(scanner, NULL, events);
	TRY(take(scanner, length, &name));
	accept(scanner, '{');
	do
		TRY(parse_event(scanner, name, events));
	while (accept(scanner, ','));
	if (!accept(scanner, '}'))
		return expected(scanner, "'}'");
	TRY(parse_modifiers(scanner, &modifiers));
	for (size_t i = first; i < events->count; i++) {
		events->items[i].opens_group = i == first;
		events->items[i].group_modifiers = modifiers;
	}
	return NULL;
}

struct error *event_syntax_parse(const char *list, struct arena *arena, parsed_events *events)
{
	struct scanner scanner = { list, arena };

	do
		TRY(parse_item(&scanner, events));
	while (accept(&scanner, ','));
	return *scanner.at ? expected(&scanner, "','") : NULL;
}

struct error *event_syntax_parse_terms(const char *text, struct arena *arena,
				       const struct event_term **terms)
{
	struct scanner scanner = { text, arena };

	*terms = NULL;
	TRY(parse_terms(&scanner, terms));
	return *scanner.at ? expected(&scanner, "','") : NULL;
}

bool event_syntax_number(const char *text, u64 *value)
{
	struct text digits = text_from_string(text);
	bool is_hex = starts_with(text, "0x") || starts_with(text, "0X");

	return (is_hex ? text_hex(&digits, value) : text_decimal(&digits, value)) &&
	       !text_length(digits);
}
