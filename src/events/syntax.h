/*
 * The syntax of -e, with no knowledge of what the names mean. It touches no file.
 *
 *	list:	item, item...
 *	item:	event | [NAME]{event, event...}[:MODIFIERS]
 *	event:	NAME[:MODIFIERS] | NAME/TERM[=VALUE],.../[MODIFIERS]
 *
 * A NAME may be SYSTEM:TRACEPOINT, or mem:ADDRESS[/LENGTH][:ACCESS].
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct event_term {
	const char *name;
	const char *value; /* NULL if there is none */
	const struct event_term *next;
};

struct parsed_event {
	const char *text; /* as typed, without its group's modifiers */
	const char *name;
	const struct event_term *terms;
	bool has_slashes;
	const char *modifiers, *group_modifiers; /* "" if none */
	const char *group_name;			 /* NULL outside a group; "" if it has no name */
	bool opens_group;
};

typedef VECTOR(struct parsed_event) parsed_events;

/* Appends to `events`, whose strings and terms live in `arena`. */
MUST_CHECK struct error *event_syntax_parse(const char *list, struct arena *arena,
					    parsed_events *events);

/* Terms without the slashes, as in a PMU's events folder. */
MUST_CHECK struct error *event_syntax_parse_terms(const char *text, struct arena *arena,
						  const struct event_term **terms);

/* Decimal, or hexadecimal after 0x, and nothing else. */
MUST_CHECK bool event_syntax_number(const char *text, u64 *value);
