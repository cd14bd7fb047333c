#include "events/sampling.h"

#include <strings.h>
#include <time.h>

#include "base/buffer.h"
#include "base/text.h"
#include "events/syntax.h"
#include "formats/perfdata/format.h"
#include "formats/perfdata/register_names.h"

#define BRANCH_LEVELS (BRANCH_USER | BRANCH_KERNEL | BRANCH_HV)

struct word {
	const char *name;
	u64 value;
};

static const struct word call_graph_modes[] = {
	{ "fp", CALL_GRAPH_FP },
	{ "dwarf", CALL_GRAPH_DWARF },
	{ "lbr", CALL_GRAPH_LBR },
	{ "no", CALL_GRAPH_NONE },
	{ "none", CALL_GRAPH_NONE },
	{ "auto", CALL_GRAPH_AUTO },
	{},
};

static const struct word branch_filters[] = {
	{ "u", BRANCH_USER },
	{ "k", BRANCH_KERNEL },
	{ "hv", BRANCH_HV },
	{ "any", BRANCH_ANY },
	{ "any_call", BRANCH_ANY_CALL },
	{ "any_ret", BRANCH_ANY_RETURN },
	{ "ind_call", BRANCH_IND_CALL },
	{ "ind_jmp", BRANCH_IND_JUMP },
	{ "call", BRANCH_CALL },
	{ "cond", BRANCH_COND },
	{ "stack", BRANCH_CALL_STACK },
	{ "abort_tx", BRANCH_ABORT_TX },
	{ "in_tx", BRANCH_IN_TX },
	{ "no_tx", BRANCH_NO_TX },
	{ "no_flags", BRANCH_NO_FLAGS },
	{ "no_cycles", BRANCH_NO_CYCLES },
	{ "save_type", BRANCH_TYPE_SAVE },
	{ "hw_index", BRANCH_HW_INDEX },
	{ "priv", BRANCH_PRIV_SAVE },
	{ "counter", BRANCH_COUNTERS },
	{},
};

static const struct word clocks[] = {
	{ "monotonic", CLOCK_MONOTONIC },
	{ "mono", CLOCK_MONOTONIC },
	{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
	{ "raw", CLOCK_MONOTONIC_RAW },
	{ "realtime", CLOCK_REALTIME },
	{ "real", CLOCK_REALTIME },
	{ "boottime", CLOCK_BOOTTIME },
	{ "boot", CLOCK_BOOTTIME },
	{ "tai", CLOCK_TAI },
	{},
};

static struct error *look_up(const struct word *words, struct text typed, u64 *value)
{
	CLEANUP(buffer_deinit) struct buffer choices = {};
	size_t length = text_length(typed);

	for (; words->name; words++) {
		if (strlen(words->name) == length && !strncasecmp(words->name, typed.at, length)) {
			*value = words->value;
			return NULL;
		}
		buffer_printf(&choices, " %s", words->name);
	}
	return error_create(ERROR_USAGE, "'%.*s' is not one of:%s", (int)length, typed.at,
			    buffer_terminate(&choices));
}

static struct error *combine_words(const struct word *words, const char *list, u64 *mask)
{
	struct text rest = text_from_string(list), field;

	for (*mask = 0; text_next_field(&rest, ',', &field);) {
		u64 bits = 0;

		TRY(look_up(words, field, &bits));
		*mask |= bits;
	}
	return NULL;
}

struct error *sampling_parse_stack_size(const char *text, u32 *size)
{
	u64 number;

	if (!event_syntax_number(text, &number) || !number || number > LARGEST_STACK_SIZE)
		return error_create(ERROR_USAGE, "a stack size is 1 to %zu bytes, not '%s'",
				    LARGEST_STACK_SIZE, text);
	*size = align_up(number, sizeof(u64));
	return NULL;
}

static struct error *parse_frame_pointer_detail(struct text detail, struct call_graph *graph)
{
	struct text digits = detail;
	u64 depth;

	if (text_equals(detail, "defer"))
		graph->deferred = true;
	else if (text_decimal(&digits, &depth) && !text_length(digits) && depth <= UINT16_MAX)
		graph->max_depth = depth;
	else
		return error_create(ERROR_USAGE, "expected a depth or 'defer', not '%.*s'",
				    (int)text_length(detail), detail.at);
	return NULL;
}

static struct error *parse_auto_detail(struct text detail, struct call_graph *graph)
{
	AUTO_FREE char *word = strndup(detail.at, text_length(detail));

	TRY_ALLOC(word);
	if (strcmp(word, "nojoin") != 0)
		return error_wrap(sampling_parse_stack_size(word, &graph->stack_size),
				  "expected a stack size or 'nojoin'");
	graph->no_joining = true;
	return NULL;
}

struct error *sampling_parse_call_graph(const char *text, struct call_graph *graph)
{
	struct text rest = text_from_string(text), field = rest;
	u64 mode = 0;

	text_next_field(&rest, ',', &field);
	TRY(look_up(call_graph_modes, field, &mode));
	graph->mode = mode;
	if (mode == CALL_GRAPH_DWARF && text_length(rest))
		return sampling_parse_stack_size(rest.at, &graph->stack_size);
	if (mode != CALL_GRAPH_FP && mode != CALL_GRAPH_AUTO && text_length(rest))
		return error_create(ERROR_USAGE, "unexpected '%s'", rest.at);
	while (text_next_field(&rest, ',', &field))
		TRY(mode == CALL_GRAPH_FP ? parse_frame_pointer_detail(field, graph) :
					    parse_auto_detail(field, graph));
	return NULL;
}

struct error *sampling_parse_branch_filter(const char *text, u64 *filter)
{
	TRY(combine_words(branch_filters, text, filter));
	if (!(*filter & ~(u64)BRANCH_LEVELS))
		*filter |= BRANCH_ANY;
	return NULL;
}

struct error *sampling_parse_clock(const char *text, s32 *clock)
{
	u64 number = 0;

	if (strncasecmp(text, "CLOCK_", strlen("CLOCK_")) == 0)
		text += strlen("CLOCK_");
	if (!event_syntax_number(text, &number) || number > INT32_MAX)
		TRY(look_up(clocks, text_from_string(text), &number));
	*clock = number;
	return NULL;
}

struct error *sampling_parse_registers(const char *text, enum arch arch, u64 *mask)
{
	struct word registers[REGISTER_NUMBERS + 1] = {}, *next = registers;

	*mask = register_mask_general(arch);
	for (unsigned int number = 0; number < REGISTER_NUMBERS; number++) {
		const char *name = register_name(arch, number);

		/* A wide register has several numbers. */
		if (name && next > registers && strcmp(name, next[-1].name) == 0)
			next[-1].value |= BIT(number);
		else if (name)
			*next++ = (struct word){ name, BIT(number) };
	}
	return text ? combine_words(registers, text, mask) : NULL;
}
