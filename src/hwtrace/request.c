#include "hwtrace/request.h"

#include "base/text.h"

#define DEFAULT_CALLCHAIN 16
#define DEFAULT_BRANCHES 64

static const struct {
	char letter;
	u32 events;
} event_letters[] = {
	{ 'i', BIT(TRACE_EVENT_INSTRUCTIONS) },
	{ 'b', BIT(TRACE_EVENT_BRANCHES) },
	{ 'c', BIT(TRACE_EVENT_BRANCHES) },
	{ 'r', BIT(TRACE_EVENT_BRANCHES) },
	{ 'x', BIT(TRACE_EVENT_TRANSACTIONS) },
	{ 'w', BIT(TRACE_EVENT_PTWRITE) },
	{ 'p', TRACE_EVENTS(TRACE_EVENT_MWAIT, TRACE_EVENT_PSB) },
	{ 'f', TRACE_EVENTS(TRACE_EVENT_L1D_MISS, TRACE_EVENT_L1D_ACCESS) },
	{ 'm', TRACE_EVENTS(TRACE_EVENT_LLC_MISS, TRACE_EVENT_LLC_ACCESS) },
	{ 't', TRACE_EVENTS(TRACE_EVENT_TLB_MISS, TRACE_EVENT_TLB_ACCESS) },
	{ 'a', BIT(TRACE_EVENT_REMOTE_ACCESS) },
	{ 'M', BIT(TRACE_EVENT_MEMORY) },
};

static u32 events_of_letter(char letter)
{
	for (size_t i = 0; i < ARRAY_SIZE(event_letters); i++) {
		if (event_letters[i].letter == letter)
			return event_letters[i].events;
	}
	return 0;
}

void request_list_letters(u32 events, struct buffer *out)
{
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_SIZE(event_letters); i++) {
		if (event_letters[i].events & events) {
			buffer_printf(out, "%s%c", separator, event_letters[i].letter);
			separator = ", ";
		}
	}
}

static bool take(struct text *rest, const char *prefix)
{
	if (!starts_with(rest->at, prefix))
		return false;
	rest->at += strlen(prefix);
	return true;
}

static void skip_separators(struct text *rest)
{
	rest->at += strspn(rest->at, " ,");
}

static bool number_follows(struct text *rest)
{
	skip_separators(rest);
	return *rest->at >= '0' && *rest->at <= '9';
}

static struct error *parse_period(struct text *rest, struct itrace_request *request)
{
	static const struct {
		const char *suffix;
		enum period_unit unit;
		u64 scale;
	} units[] = {
		{ "i", PERIOD_INSTRUCTIONS, 1 },
		{ "t", PERIOD_TICKS, 1 },
		{ "ns", PERIOD_NANOSECONDS, 1 },
		{ "us", PERIOD_NANOSECONDS, NSEC_PER_USEC },
		{ "ms", PERIOD_NANOSECONDS, NSEC_PER_MSEC },
	};

	if (!number_follows(rest))
		return NULL;
	if (!text_decimal(rest, &request->period))
		return error_create(ERROR_USAGE, "the period is too large");
	skip_separators(rest);
	request->unit = PERIOD_NANOSECONDS;
	if (!*rest->at)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!take(rest, units[i].suffix))
			continue;
		request->unit = units[i].unit;
		if (__builtin_mul_overflow(request->period, units[i].scale, &request->period))
			return error_create(ERROR_USAGE, "the period is too large");
		return NULL;
	}
	return error_create(ERROR_USAGE, "the unit of a period is i, t, ns, us or ms");
}

static struct error *parse_size(struct text *rest, u32 usual, u32 most, u32 *size)
{
	u64 value = usual;

	if (number_follows(rest) && (!text_decimal(rest, &value) || !value || value > most))
		return error_create(ERROR_USAGE, "the size of a stack is from 1 to %u", most);
	*size = value;
	return NULL;
}

static struct error *parse_error_flags(struct text *rest, struct itrace_request *request)
{
	request->errors = true;
	while (*rest->at == '-' || *rest->at == '+') {
		if (take(rest, "-o"))
			request->no_overflow_errors = true;
		else if (take(rest, "-l"))
			request->no_loss_errors = true;
		else
			return error_create(ERROR_USAGE, "'e' can be followed by -o and -l");
	}
	return NULL;
}

static struct error *parse_letter(struct text *rest, struct itrace_request *request)
{
	char letter = *rest->at++;

	request->events |= events_of_letter(letter);
	switch (letter) {
	case 'i':
		return parse_period(rest, request);
	case 'e':
		return parse_error_flags(rest, request);
	case 'g':
		return parse_size(rest, DEFAULT_CALLCHAIN, MAX_TRACE_CALLCHAIN,
				  &request->callchain_size);
	case 'l':
		return parse_size(rest, DEFAULT_BRANCHES, MAX_TRACE_BRANCHES,
				  &request->branch_stack_size);
	case 's':
		if (!text_decimal(rest, &request->skip))
			return error_create(ERROR_USAGE, "'s' needs a number of samples to skip");
		return NULL;
	case 'c':
		request->calls = true;
		return NULL;
	case 'r':
		request->returns = true;
		return NULL;
	case 'q':
		request->quick++;
		return NULL;
	case 'Z':
		request->ignore_timestamps = true;
		return NULL;
	case 'T':
		request->trust_timestamps = true;
		return NULL;
	default:
		if (events_of_letter(letter))
			return NULL;
		return error_create(ERROR_USAGE, "'%c' is not supported", letter);
	}
}

struct error *request_parse(const char *letters, struct itrace_request *request)
{
	struct text rest = text_from_string(letters);

	*request = (struct itrace_request){};
	for (skip_separators(&rest); *rest.at; skip_separators(&rest))
		TRY(error_wrap(parse_letter(&rest, request), "in the itrace letters '%s'",
			       letters));
	return NULL;
}
