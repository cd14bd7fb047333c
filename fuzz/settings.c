/* What people type: the syntax of events, and .perfconfig. */
#include "cli/config.h"
#include "events/syntax.h"
#include "fuzz.h"

static void read_terms(const struct event_term *term)
{
	for (u64 number; term; term = term->next) {
		fuzz_touch(term->name);
		if (term->value && !event_syntax_number(term->value, &number))
			fuzz_touch(term->value);
	}
}

static void read_events(struct bytes input)
{
	AUTO_FREE char *text = strndup((const char *)input.data, input.size);
	const struct event_term *terms = NULL;
	parsed_events events = {};
	struct arena arena = {};

	fuzz_accepted(event_syntax_parse(text, &arena, &events));
	vector_for_each(event, &events) {
		fuzz_touch(event->text);
		fuzz_touch(event->name);
		fuzz_touch(event->modifiers);
		fuzz_touch(event->group_name);
		read_terms(event->terms);
	}
	if (fuzz_accepted(event_syntax_parse_terms(text, &arena, &terms)))
		read_terms(terms);
	vector_deinit(&events);
	arena_deinit(&arena);
}

static void read_config(struct bytes input)
{
	struct config *config = NULL;

	setenv("PERF_CONFIG", fuzz_save("perfconfig", input), true);
	if (fuzz_accepted(config_load(&config))) {
		fuzz_touch(config_get(config, "buildid.dir"));
		config_flag(config, "report.children", false);
	}
	config_destroy(config);
}

void fuzz(struct bytes input)
{
	read_events(input);
	read_config(input);
}
