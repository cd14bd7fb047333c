#include "cli/record_values.h"

#include <ctype.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"
#include "cli/quantity.h"
#include "events/syntax.h"
#include "formats/perfdata/format.h"
#include "tools/record/options.h"

struct error *record_set_event(void *target, const char *argument)
{
	event_requests *requests = target;

	TRY_ALLOC(vector_push(requests, (struct event_request){ .list = argument }));
	return NULL;
}

struct error *record_set_exclude_self(void *target, UNUSED const char *argument)
{
	event_requests *requests = target;

	if (!requests->count)
		return error_create(ERROR_USAGE, "must follow an -e with a tracepoint");
	vector_last(requests)->excludes_self = true;
	return NULL;
}

struct error *record_set_period(void *target, const char *argument)
{
	u64 *period = target;

	if (!event_syntax_number(argument, period) || !*period || *period > INT64_MAX)
		return error_create(ERROR_USAGE, "expected a number above zero, not '%s'",
				    argument);
	return NULL;
}

struct error *record_set_frequency(void *target, const char *argument)
{
	if (strcasecmp(argument, "max") != 0)
		return record_set_period(target, argument);
	*(u64 *)target = UINT64_MAX;
	return NULL;
}

struct error *record_set_branch_filter(void *target, const char *argument)
{
	return sampling_parse_branch_filter(argument, target);
}

struct error *record_set_any_branch(void *target, UNUSED const char *argument)
{
	*(u64 *)target |= BRANCH_ANY;
	return NULL;
}

struct error *record_set_registers(void *target, const char *argument)
{
	struct utsname names = {};

	uname(&names);
	return sampling_parse_registers(argument, arch_from_name(names.machine), target);
}

struct error *record_set_clock(void *target, const char *argument)
{
	struct sampling_options *sampling = target;

	sampling->has_clock = true;
	return sampling_parse_clock(argument, &sampling->clock);
}

struct error *record_set_compression(void *target, const char *argument)
{
	u64 level = 1;

	if (argument && (!event_syntax_number(argument, &level) || level > (u64)ZSTD_maxCLevel()))
		return error_create(ERROR_USAGE, "the level is 1 to %d", ZSTD_maxCLevel());
	*(int *)target = MAX(level, 1);
	return NULL;
}

struct error *record_set_asynchronous(void *target, const char *argument)
{
	u64 writes = 1;

	if (argument && !event_syntax_number(argument, &writes))
		return error_create(ERROR_USAGE, "expected a number, not '%s'", argument);
	*(bool *)target = writes;
	return NULL;
}

/* Pages, or bytes with a unit; rounded up to a power of two. Empty leaves the default. */
static struct error *parse_ring_size(struct text text, size_t *size)
{
	struct text digits = text;
	u64 page_size = sysconf(_SC_PAGESIZE), wanted;

	if (!text_length(text))
		return NULL;
	if (text_decimal(&digits, &wanted) && !text_length(digits))
		wanted = MIN(wanted, LARGEST_RING) * page_size;
	else if (!parse_quantity(text, &byte_units, &wanted))
		wanted = 0;
	if (!wanted || wanted > LARGEST_RING)
		return error_create(ERROR_USAGE, "expected a number of pages, or a size with B, K, "
						 "M or G, of at most 1G");
	for (*size = page_size; *size < wanted;)
		*size *= 2;
	return NULL;
}

struct error *record_set_ring_sizes(void *target, const char *argument)
{
	struct record_options *options = target;
	const char *comma = strchrnul(argument, ',');

	TRY(parse_ring_size((struct text){ argument, comma }, &options->ring_size));
	return parse_ring_size(text_from_string(comma + !!*comma), &options->aux_size);
}

static bool add_toggle(struct pause_options *pausing, struct text text)
{
	u64 milliseconds;

	if (!text_decimal(&text, &milliseconds) || text_length(text) || milliseconds > UINT32_MAX)
		return false;

	u64 time = milliseconds * NSEC_PER_MSEC;

	return (!pausing->toggles.count || time > *vector_last(&pausing->toggles)) &&
	       vector_push(&pausing->toggles, time);
}

struct error *record_set_delay(void *target, const char *argument)
{
	struct text rest = text_from_string(argument), range, start;
	struct pause_options *pausing = target;
	bool valid = *argument;

	pausing->toggles.count = 0;
	pausing->starts_paused = strcmp(argument, "0") != 0;
	if (!pausing->starts_paused || strcmp(argument, "-1") == 0)
		return NULL;
	if (!strchr(argument, '-') && add_toggle(pausing, rest))
		return NULL;
	while (valid && text_next_field(&rest, ',', &range))
		valid = text_next_field(&range, '-', &start) && add_toggle(pausing, start) &&
			add_toggle(pausing, range);
	return valid ? NULL :
		       error_create(ERROR_USAGE, "expected milliseconds, -1, or ascending ranges "
						 "such as 10-20,30-40");
}

struct error *record_set_switching(void *target, const char *argument)
{
	struct text rest = text_from_string(argument ?: "signal"), cause;
	struct switch_options *switching = target;

	while (text_next_field(&rest, ',', &cause)) {
		if (text_equals(cause, "signal"))
			switching->on_signal = true;
		else if (!parse_quantity(cause, &byte_units, &switching->size) &&
			 !parse_quantity(cause, &time_units, &switching->interval))
			return error_create(ERROR_USAGE, "expected signal, a size with B, K, M or "
							 "G, or a time with s, m, h or d");
	}
	return NULL;
}

struct error *record_set_synthesis(void *target, const char *argument)
{
	struct text rest = text_from_string(argument), part;
	unsigned int *omissions = target;

	*omissions = OMIT_TASKS | OMIT_MAPPINGS | OMIT_CGROUPS;
	while (text_next_field(&rest, ',', &part)) {
		if (text_equals(part, "all"))
			*omissions = 0;
		else if (text_equals(part, "task"))
			*omissions &= ~OMIT_TASKS;
		else if (text_equals(part, "mmap"))
			*omissions &= ~(OMIT_TASKS | OMIT_MAPPINGS);
		else if (text_equals(part, "cgroup"))
			*omissions &= ~OMIT_CGROUPS;
		else if (!text_equals(part, "no") && !text_equals(part, "none"))
			return error_create(ERROR_USAGE, "expected no, all, task, mmap or cgroup");
	}
	return NULL;
}

struct error *record_keep_default(UNUSED void *target, UNUSED const char *argument)
{
	return NULL;
}
