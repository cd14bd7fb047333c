#include "events/resolve.h"

#include <ctype.h>
#include <fnmatch.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "events/generic.h"
#include "events/terms.h"
#include "events/vendor.h"

/* A generic event names its PMU in the upper half of `config`. */
#define EXTENDED_TYPE_SHIFT 32

static struct error *append(struct selection *selection, const struct parsed_event *parsed,
			    struct selected_event model)
{
	struct selected_event *event = arena_alloc(&selection->host->arena, sizeof(*event));

	TRY_ALLOC(event && vector_push(&selection->events, event));
	*event = model;
	event->name = model.name ?: parsed->text;
	event->text = parsed->text;
	event->terms = parsed->terms;
	event->leader = event;
	TRY(terms_apply(event, &selection->host->arena));
	if (event->pmu && host_count_core_pmus(selection->host) > 1 &&
	    (event->attr.type == EVENT_HARDWARE || event->attr.type == EVENT_HW_CACHE))
		event->attr.config |= (u64)event->pmu->type << EXTENDED_TYPE_SHIFT;
	return NULL;
}

/* Tells apart the events that one name stands for: cpu_core/cycles/u. */
static const char *qualified_name(struct host *host, const struct pmu *pmu,
				  const struct parsed_event *parsed)
{
	const char *terms = parsed->text + strlen(parsed->name);

	if (parsed->terms)
		return arena_format(&host->arena, "%s/%s,%s", pmu->name, parsed->name,
				    strchr(terms, '/') + 1);
	return arena_format(&host->arena, "%s/%s/%s", pmu->name, parsed->name, parsed->modifiers);
}

static struct error *add_for_each_core(struct selection *selection,
				       const struct parsed_event *parsed, struct attr attr)
{
	size_t kinds = host_count_core_pmus(selection->host);

	if (!kinds)
		return append(selection, parsed, (struct selected_event){ .attr = attr });
	vector_for_each(pmu, &selection->host->pmus) {
		struct selected_event event = { .attr = attr, .pmu = pmu };

		if (!pmu->is_core || (kinds > 1 && pmu->is_offline))
			continue;
		if (kinds > 1)
			TRY_ALLOC(event.name = qualified_name(selection->host, pmu, parsed));
		if (kinds > 1 && attr.type == EVENT_RAW)
			event.attr.type = pmu->type;
		TRY(append(selection, parsed, event));
	}
	return NULL;
}

static struct error *add_breakpoint(struct selection *selection, const struct parsed_event *parsed)
{
	struct attr attr = { .type = EVENT_BREAKPOINT, .sample_period = 1 };
	char *at;

	attr.config1 = strtoull(strchr(parsed->name, ':') + 1, &at, 0);
	if (*at == '/')
		attr.config2 = strtoull(at + 1, &at, 0);
	for (at += *at == ':'; *at && strchr("rwx", *at); at++)
		attr.bp_type |= *at == 'r' ? HW_BREAKPOINT_R :
				*at == 'w' ? HW_BREAKPOINT_W :
					     HW_BREAKPOINT_X;
	if (*at || !attr.config1)
		return error_create(ERROR_USAGE, "a breakpoint is mem:ADDRESS[/LENGTH][:rwx]");
	attr.bp_type = attr.bp_type ?: HW_BREAKPOINT_RW;
	if (!attr.config2 && attr.bp_type == HW_BREAKPOINT_X && selection->host->arch != ARCH_ARM64)
		attr.config2 = sizeof(long);
	attr.config2 = attr.config2 ?: HW_BREAKPOINT_LEN_4;
	return append(selection, parsed, (struct selected_event){ .attr = attr });
}

static struct error *add_tracepoints(struct selection *selection, const struct parsed_event *parsed)
{
	struct host *host = selection->host;
	const char *colon = strchr(parsed->name, ':');
	const char *system = arena_copy(&host->arena, parsed->name, colon - parsed->name);
	AUTO_FREE tracepoints found = {};
	struct attr attr = {};

	TRY_ALLOC(system);
	if (generic_event_find(system, &attr))
		return error_create(ERROR_USAGE, "'%s' is not a list of modifiers", colon + 1);
	TRY(tracefs_find(host, system, colon + 1, &found));
	if (!found.count)
		return error_because(REASON_NO_SUCH_EVENT,
				     error_create(ERROR_USAGE, "no such tracepoint"));
	vector_for_each(tracepoint, &found) {
		struct selected_event event = {
			.name = arena_format(&host->arena, "%s:%s", tracepoint->system,
					     tracepoint->name),
			.attr = { .type = EVENT_TRACEPOINT,
				  .config = tracepoint->id,
				  .sample_period = 1,
				  .sample_type =
					  SAMPLE_RAW | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_PERIOD },
			.tracepoint = *tracepoint,
		};

		TRY_ALLOC(event.name);
		TRY(append(selection, parsed, event));
	}
	return NULL;
}

/* "imc" also stands for uncore_imc_0, uncore_imc_1 and so on. */
static bool pmu_matches(const char *name, const char *typed)
{
	if (fnmatch(typed, name, 0) == 0)
		return true;
	if (starts_with(name, "uncore_") && !starts_with(typed, "uncore_"))
		name += strlen("uncore_");
	if (!starts_with(name, typed))
		return false;
	name += strlen(typed);
	return !*name || (name[0] == '_' && isdigit((unsigned char)name[1]));
}

static struct error *add_by_pmu(struct selection *selection, const struct parsed_event *parsed)
{
	const struct pmu *exact = host_find_pmu(selection->host, parsed->name);

	if (exact && exact->is_offline)
		return error_create(ERROR_NOT_FOUND, "no CPU of %s is online", exact->name);
	vector_for_each(pmu, &selection->host->pmus) {
		struct selected_event event = { .attr.type = pmu->type, .pmu = pmu };

		if (exact ? pmu == exact : !pmu->is_offline && pmu_matches(pmu->name, parsed->name))
			TRY(append(selection, parsed, event));
	}
	return NULL;
}

static struct error *add_by_alias(struct selection *selection, const struct parsed_event *parsed)
{
	struct host *host = selection->host;

	vector_for_each(pmu, &host->pmus) {
		struct pmu_alias alias;
		struct selected_event event = { .attr.type = pmu->type,
						.pmu = pmu,
						.terms = parsed->terms };

		if (pmu->is_offline || !pmu_find_alias(pmu, parsed->name, &host->arena, &alias))
			continue;
		if (pmu->is_core && host_count_core_pmus(host) > 1)
			TRY_ALLOC(event.name = qualified_name(host, pmu, parsed));
		TRY(terms_apply_alias(&event, &alias, &host->arena));
		TRY(append(selection, parsed, event));
	}
	return NULL;
}

static struct error *add_vendor_event(struct selection *selection,
				      const struct parsed_event *parsed,
				      const struct vendor_event *known)
{
	struct host *host = selection->host;
	size_t kinds = host_count_core_pmus(host);

	/* So that the kernel's refusal says what is missing, as it does for `cycles`. */
	if (!kinds && known->attr.type == EVENT_RAW)
		return append(selection, parsed, (struct selected_event){ .attr = known->attr });
	vector_for_each(pmu, &host->pmus) {
		struct selected_event event = { .attr = known->attr, .pmu = pmu };

		if (pmu->is_offline || !pmu_takes_type(pmu, known->attr.type))
			continue;
		event.attr.type = pmu->type;
		if (pmu->is_core && kinds > 1)
			TRY_ALLOC(event.name = qualified_name(host, pmu, parsed));
		TRY(append(selection, parsed, event));
	}
	return NULL;
}

/* The last resort. Consumes `failure`, which is the result if no vendor has such a name. */
static struct error *add_by_vendor_name(struct selection *selection,
					const struct parsed_event *parsed, struct error *failure)
{
	AUTO_FREE vendor_events found = {};
	struct error *error = vendor_events_find(parsed->name, &selection->host->arena, &found);
	size_t before = selection->events.count;

	/* Only a name that looks like a vendor's is a reason to miss the library. */
	if (error && error->code == ERROR_NOT_FOUND && !strchr(parsed->name, '.') &&
	    !strstr(parsed->name, "::"))
		error_destroy(TAKE(error));
	vector_for_each(known, &found)
		error = error ?: add_vendor_event(selection, parsed, known);
	if (!error && selection->events.count == before)
		return failure;
	error_destroy(failure);
	return error;
}

static bool find_timer(const char *name, enum event_timer *timer)
{
	for (*timer = TIMER_NONE + 1; *timer < TIMER_COUNT; (*timer)++) {
		if (strcmp(name, event_timer_name(*timer)) == 0)
			return true;
	}
	return false;
}

static struct error *add_by_name(struct selection *selection, const struct parsed_event *parsed)
{
	size_t before = selection->events.count;
	struct selected_event event = { .attr.type = EVENT_RAW };
	enum event_timer timer;

	if (find_timer(parsed->name, &timer))
		return append(selection, parsed, (struct selected_event){ .timer = timer });
	if (generic_event_find(parsed->name, &event.attr) ||
	    terms_raw_code(parsed->name, &event.attr.config))
		return event.attr.type == EVENT_SOFTWARE ?
			       append(selection, parsed, event) :
			       add_for_each_core(selection, parsed, event.attr);
	TRY(add_by_alias(selection, parsed));
	if (selection->events.count > before)
		return NULL;

	struct error *failure =
		error_create(ERROR_USAGE, "this machine has no %s named '%s'",
			     parsed->has_slashes ? "PMU or event" : "event", parsed->name);

	return add_by_vendor_name(selection, parsed, error_because(REASON_NO_SUCH_EVENT, failure));
}

struct error *resolve_event(struct selection *selection, const struct parsed_event *parsed)
{
	size_t before = selection->events.count;

	if (starts_with(parsed->name, "mem:"))
		return add_breakpoint(selection, parsed);
	if (strchr(parsed->name, ':')) {
		struct error *failure = add_tracepoints(selection, parsed);

		return failure && selection->events.count == before ?
			       add_by_vendor_name(selection, parsed, failure) :
			       failure;
	}
	if (parsed->has_slashes)
		TRY(add_by_pmu(selection, parsed));
	return selection->events.count > before ? NULL : add_by_name(selection, parsed);
}
