#include "events/terms.h"

#include "base/text.h"
#include "events/generic.h"
#include "events/host/system_file.h"
#include "events/vendor.h"

bool terms_raw_code(const char *name, u64 *code)
{
	struct text digits = text_from_string(name + (name[0] == 'r'));

	return name[0] == 'r' && text_hex(&digits, code) && !text_length(digits);
}

static struct error *number_of(const struct event_term *term, u64 lowest, u64 highest, u64 *value)
{
	*value = 1;
	if (term->value && !event_syntax_number(term->value, value))
		return error_create(ERROR_USAGE, "'%s' takes a number, not '%s'", term->name,
				    term->value);
	if (*value < lowest || *value > highest)
		return error_create(ERROR_USAGE, "'%s' is %" PRIu64 " to %" PRIu64, term->name,
				    lowest, highest);
	return NULL;
}

static struct error *set_name(struct selected_event *event, const char *value)
{
	event->name = value;
	return NULL;
}

static struct error *set_call_graph(struct selected_event *event, const char *value)
{
	return sampling_parse_call_graph(value, &event->overrides.call_graph);
}

static struct error *set_stack_size(struct selected_event *event, const char *value)
{
	return sampling_parse_stack_size(value, &event->overrides.call_graph.stack_size);
}

static struct error *set_branch_type(struct selected_event *event, const char *value)
{
	event->overrides.has_branch_filter = true;
	if (strcmp(value, "no") == 0)
		return NULL;
	return sampling_parse_branch_filter(value, &event->overrides.branch_filter);
}

static const struct {
	const char *name;
	struct error *(*set)(struct selected_event *event, const char *value);
} word_terms[] = {
	{ "name", set_name },
	{ "call-graph", set_call_graph },
	{ "stack-size", set_stack_size },
	{ "branch_type", set_branch_type },
};

static struct error *switch_bits(const struct event_term *term, u64 bits, u64 *on, u64 *off)
{
	u64 value;

	TRY(number_of(term, 0, 1, &value));
	*(value ? on : off) |= bits;
	return NULL;
}

/* The terms that every event takes. ERROR_NOT_FOUND for any other. */
static struct error *apply_common(struct selected_event *event, const struct event_term *term)
{
	struct event_overrides *own = &event->overrides;
	u64 *word = attr_config_word(&event->attr, term->name), depth;

	for (size_t i = 0; i < ARRAY_SIZE(word_terms); i++) {
		if (strcmp(term->name, word_terms[i].name) == 0)
			return term->value ?
				       word_terms[i].set(event, term->value) :
				       error_create(ERROR_USAGE, "'%s' needs a value", term->name);
	}
	if (word)
		return number_of(term, 0, UINT64_MAX, word);
	if (strcmp(term->name, "period") == 0)
		return number_of(term, 1, INT64_MAX, &own->period);
	if (strcmp(term->name, "freq") == 0)
		return number_of(term, 1, INT64_MAX, &own->frequency);
	if (strcmp(term->name, "time") == 0)
		return switch_bits(term, SAMPLE_TIME, &own->fields, &own->omitted_fields);
	if (strcmp(term->name, "inherit") == 0)
		return switch_bits(term, ATTR_INHERIT, &own->flags, &own->cleared_flags);
	if (strcmp(term->name, "no-inherit") == 0)
		return switch_bits(term, ATTR_INHERIT, &own->cleared_flags, &own->flags);
	if (strcmp(term->name, "overwrite") == 0)
		return switch_bits(term, ATTR_WRITE_BACKWARD, &own->flags, &own->cleared_flags);
	if (strcmp(term->name, "no-overwrite") == 0)
		return switch_bits(term, ATTR_WRITE_BACKWARD, &own->cleared_flags, &own->flags);
	if (strcmp(term->name, "aux-output") == 0)
		return switch_bits(term, ATTR_AUX_OUTPUT, &own->flags, &own->cleared_flags);
	if (strcmp(term->name, "max-stack") != 0)
		return error_because(REASON_NOT_IMPLEMENTED,
				     error_create(ERROR_NOT_FOUND, "the term '%s' is not supported",
						  term->name));
	TRY(number_of(term, 1, UINT16_MAX, &depth));
	own->call_graph.max_depth = depth;
	return NULL;
}

static bool is_not_found(struct error *error)
{
	if (!error || error->code != ERROR_NOT_FOUND)
		return false;
	error_destroy(error);
	return true;
}

static struct error *apply_field(struct selected_event *event, const struct event_term *term)
{
	struct error *error = apply_common(event, term);
	u64 value;

	if (!event->pmu || !is_not_found(error))
		return error;
	if (!pmu_get_field(event->pmu, term->name, &event->attr, &value))
		return error_create(ERROR_NOT_FOUND, "%s has no term '%s'", event->pmu->name,
				    term->name);
	TRY(number_of(term, 0, UINT64_MAX, &value));
	return pmu_set_field(event->pmu, term->name, value, &event->attr);
}

static bool was_typed(const struct selected_event *event, const char *name)
{
	for (const struct event_term *term = event->terms; term; term = term->next) {
		if (term->value && strcmp(term->name, name) == 0)
			return true;
	}
	return false;
}

struct error *terms_apply_alias(struct selected_event *event, const struct pmu_alias *alias,
				struct arena *arena)
{
	const struct event_term *term;

	event->unit = alias->unit;
	TRY(event_syntax_parse_terms(alias->terms, arena, &term));
	for (; term; term = term->next) {
		if (was_typed(event, term->name))
			continue;
		if (term->value && strcmp(term->value, "?") == 0)
			return error_create(ERROR_USAGE, "needs a value for '%s'", term->name);
		TRY(apply_field(event, term));
	}
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const char *name, struct arena *arena)
{
	CLEANUP(buffer_deinit) struct buffer fields = {};

	for (const char *const *at = system_names(arena, "%s/format", pmu->path); *at; at++)
		buffer_printf(&fields, "%s, ", *at);
	return error_create(ERROR_USAGE,
			    "%s has no term or event '%s'; its terms are %sconfig, name, period, "
			    "freq, time, call-graph, stack-size, max-stack, branch_type, inherit",
			    pmu->name, name, buffer_terminate(&fields));
}

static bool apply_vendor_name(struct selected_event *event, const char *name, struct arena *arena)
{
	AUTO_FREE vendor_events found = {};

	error_destroy(vendor_events_find(name, arena, &found));
	vector_for_each(known, &found) {
		if (pmu_takes_type(event->pmu, known->attr.type)) {
			event->attr.config |= known->attr.config;
			event->attr.config1 |= known->attr.config1;
			event->attr.config2 |= known->attr.config2;
			return true;
		}
	}
	return false;
}

static bool apply_generic_name(struct selected_event *event, const char *name)
{
	struct attr found = {};

	if (!generic_event_find(name, &found) ||
	    (!event->pmu->is_core && event->pmu->type != found.type))
		return false;
	event->attr.type = found.type;
	event->attr.config = found.config;
	return true;
}

/* A term that is no field may name a whole event. */
static struct error *apply_event_name(struct selected_event *event, const struct event_term *term,
				      struct arena *arena)
{
	struct pmu_alias alias;

	if (!term->value && pmu_find_alias(event->pmu, term->name, arena, &alias))
		return terms_apply_alias(event, &alias, arena);
	if (!term->value && (terms_raw_code(term->name, &event->attr.config) ||
			     apply_generic_name(event, term->name)))
		return NULL;
	if (!term->value && apply_vendor_name(event, term->name, arena))
		return NULL;
	return unknown_term(event->pmu, term->name, arena);
}

/* CoreSight's @NAME says where the trace is to be gathered. */
static struct error *apply_sink(struct selected_event *event, const char *name, struct arena *arena)
{
	const char *id = system_text(arena, "%s/sinks/%s", event->pmu->path, name);

	if (!id)
		return error_create(ERROR_USAGE, "%s has no sink '%s'", event->pmu->name, name);
	return pmu_set_field(event->pmu, "sinkid", strtoull(id, NULL, 16), &event->attr);
}

struct error *terms_apply(struct selected_event *event, struct arena *arena)
{
	for (const struct event_term *term = event->terms; term; term = term->next) {
		struct error *error = apply_field(event, term);

		if (event->pmu && is_not_found(error))
			error = term->name[0] == '@' ? apply_sink(event, term->name + 1, arena) :
						       apply_event_name(event, term, arena);
		TRY(error);
	}
	return NULL;
}
