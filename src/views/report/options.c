#include "views/report/options.h"

#include <limits.h>

#include "base/text.h"

#define DEFAULT_THRESHOLD 0.5
#define DEFAULT_TIME_QUANTUM (NSEC_PER_SEC / 10)

void report_options_init(struct report_options *options)
{
	*options = (struct report_options){
		.graph.threshold = DEFAULT_THRESHOLD,
		.time_quantum = DEFAULT_TIME_QUANTUM,
		.children = true,
		.skip_empty = true,
	};
}

static bool read_percentage(struct text text, double *percent)
{
	char *end;

	*percent = strtod(text.at, &end);
	return end != text.at && end + (*end == '%') == text.end && *percent >= 0;
}

struct error *parse_percentage(const char *text, double *percent)
{
	if (!read_percentage(text_from_string(text), percent))
		return error_create(ERROR_USAGE, "expected a percentage, not '%s'", text);
	return NULL;
}

struct error *parse_time_quantum(const char *text, u64 *nanoseconds)
{
	static const struct {
		const char *name;
		u64 factor;
	} units[] = {
		{ "", 1 }, { "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", NSEC_PER_SEC }
	};
	struct text rest = text_from_string(text);
	u64 number;
	bool has_number = text_decimal(&rest, &number) && number;

	for (size_t i = 0; has_number && i < ARRAY_SIZE(units); i++) {
		if (text_equals(text_trim(rest), units[i].name) &&
		    !__builtin_mul_overflow(number, units[i].factor, nanoseconds))
			return NULL;
	}
	return error_create(ERROR_USAGE,
			    "expected a whole number above 0 with s, ms, us or ns, not '%s'", text);
}

static bool abbreviates(struct text typed, const char *word)
{
	return strncmp(word, typed.at, text_length(typed)) == 0;
}

/* Where several words begin alike, the order here is the one in which perf tries them. */
static bool apply_word(struct call_graph_options *options, struct text word)
{
	if (abbreviates(word, "none"))
		options->style = GRAPH_NONE;
	else if (abbreviates(word, "graph"))
		options->style = GRAPH_ABSOLUTE;
	else if (abbreviates(word, "flat"))
		options->style = GRAPH_FLAT;
	else if (abbreviates(word, "fractal"))
		options->style = GRAPH_FRACTAL;
	else if (abbreviates(word, "folded"))
		options->style = GRAPH_FOLDED;
	else if (abbreviates(word, "caller"))
		options->order = ORDER_CALLER;
	else if (abbreviates(word, "callee"))
		options->order = ORDER_CALLEE;
	else if (abbreviates(word, "function"))
		options->key = CALLS_BY_FUNCTION;
	else if (abbreviates(word, "address"))
		options->key = CALLS_BY_ADDRESS;
	else if (abbreviates(word, "srcline"))
		options->key = CALLS_BY_LINE;
	else if (abbreviates(word, "branch"))
		options->with_branches = true;
	else if (abbreviates(word, "percent"))
		options->value = VALUE_PERCENT;
	else if (abbreviates(word, "period"))
		options->value = VALUE_PERIOD;
	else if (abbreviates(word, "count"))
		options->value = VALUE_COUNT;
	else
		return false;
	return true;
}

static bool read_limit(struct text text, unsigned int *limit)
{
	u64 number;

	if (!text_decimal(&text, &number) || text_length(text) || number > UINT_MAX)
		return false;
	*limit = number;
	return true;
}

struct error *call_graph_options_parse(struct call_graph_options *options, const char *list)
{
	struct text rest = text_from_string(list), word;
	bool has_threshold = false;

	while (text_next_field(&rest, ',', &word)) {
		if (!text_length(word) || apply_word(options, word))
			continue;
		if (!(has_threshold ? read_limit(word, &options->print_limit) :
				      read_percentage(word, &options->threshold)))
			return error_create(
				ERROR_USAGE,
				"'%.*s' is no style, threshold, limit, order, key or value",
				(int)text_length(word), word.at);
		has_threshold = true;
	}
	return NULL;
}
