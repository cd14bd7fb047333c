#include "views/script/trace_guard.h"

#include <ctype.h>

#define DEEPEST_EXPRESSION 200

struct check {
	const u8 *payload;
	const struct tep_event *event;
};

static bool fields_are_sound(const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		if ((size_t)field->offset > TRACE_PAYLOAD_MAX ||
		    (size_t)field->size > TRACE_PAYLOAD_MAX || field->arraylen > TRACE_PAYLOAD_MAX)
			return false;
	}
	return true;
}

bool trace_fields_are_sound(const struct tep_event *event)
{
	return fields_are_sound(event->format.common_fields) &&
	       fields_are_sound(event->format.fields);
}

/* False for anything but a number or a field. */
static bool value_of(const struct check *check, const struct tep_print_arg *argument, u64 *value)
{
	unsigned long long number = 0;

	if (argument && argument->type == TEP_PRINT_ATOM) {
		*value = strtoull(argument->atom.atom, NULL, 0);
		return true;
	}
	if (!argument || argument->type != TEP_PRINT_FIELD)
		return false;

	struct tep_format_field *field =
		tep_find_any_field((struct tep_event *)check->event, argument->field.name);
	bool known = field && tep_read_number_field(field, check->payload, &number) == 0;

	*value = number;
	return known;
}

/* NOLINTBEGIN(misc-no-recursion): over expressions, to DEEPEST_EXPRESSION */
static bool is_length(const struct check *check, const struct tep_print_arg *argument, int depth)
{
	u64 value;

	if (value_of(check, argument, &value))
		return value <= TRACE_PAYLOAD_MAX;
	if (!argument || depth > DEEPEST_EXPRESSION)
		return false;
	if (argument->type == TEP_PRINT_TYPE)
		return is_length(check, argument->typecast.item, depth + 1);
	if (argument->type != TEP_PRINT_OP)
		return argument->type == TEP_PRINT_DYNAMIC_ARRAY_LEN;

	const struct tep_print_arg_op *op = &argument->op;

	if (strcmp(op->op, "?") == 0)
		return is_length(check, op->right, depth + 1);
	if (strcmp(op->op, ":") == 0)
		return is_length(check, op->left, depth + 1) &&
		       is_length(check, op->right, depth + 1);
	return (strcmp(op->op, "/") == 0 || strcmp(op->op, ">>") == 0 ||
		strcmp(op->op, "&") == 0) &&
	       is_length(check, op->left, depth + 1);
}

static bool is_safe(const struct check *check, const struct tep_print_arg *argument, int depth);

static bool are_safe(const struct check *check, const struct tep_print_arg *list, int depth)
{
	for (; list; list = list->next) {
		if (!is_safe(check, list, depth))
			return false;
	}
	return true;
}

static bool is_safe_operation(const struct check *check, const struct tep_print_arg_op *op,
			      int depth)
{
	u64 divisor;

	if ((*op->op == '/' || *op->op == '%') &&
	    !(value_of(check, op->right, &divisor) && divisor))
		return false;
	if (*op->op == '[' && !is_length(check, op->right, depth))
		return false;
	return is_safe(check, op->left, depth) && is_safe(check, op->right, depth);
}

static bool is_safe_array(const struct check *check, const struct tep_print_arg *array,
			  const struct tep_print_arg *length, int depth)
{
	return is_safe(check, array, depth) && is_safe(check, length, depth) &&
	       is_length(check, length, depth);
}

static bool is_safe(const struct check *check, const struct tep_print_arg *argument, int depth)
{
	u64 size;

	if (!argument || ++depth > DEEPEST_EXPRESSION)
		return !argument;
	switch (argument->type) {
	case TEP_PRINT_OP:
		return is_safe_operation(check, &argument->op, depth);
	case TEP_PRINT_TYPE:
		return is_safe(check, argument->typecast.item, depth);
	case TEP_PRINT_FLAGS:
		return is_safe(check, argument->flags.field, depth);
	case TEP_PRINT_SYMBOL:
		return is_safe(check, argument->symbol.field, depth);
	case TEP_PRINT_FUNC:
		return are_safe(check, argument->func.args, depth);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_safe_array(check, argument->hex.field, argument->hex.size, depth);
	case TEP_PRINT_INT_ARRAY:
		return is_safe_array(check, argument->int_array.field, argument->int_array.count,
				     depth) &&
		       value_of(check, argument->int_array.el_size, &size) && size <= sizeof(u64);
	default:
		return true;
	}
}
/* NOLINTEND(misc-no-recursion) */

/* Widths and precisions, be they written in the format or passed for a '*'. */
static bool are_widths_safe(const struct check *check, const char *format,
			    const struct tep_print_arg *argument)
{
	while (argument && (format = strchr(format, '%'))) {
		if (*++format == '%') {
			format++;
			continue;
		}
		for (; *format && !isalpha((u8)*format); format++) {
			if (isdigit((u8)*format) && strtoull(format, NULL, 10) > TRACE_PAYLOAD_MAX)
				return false;
			if (*format != '*')
				continue;
			if (!is_length(check, argument, 0))
				return false;
			argument = argument->next;
		}
		argument = argument ? argument->next : NULL;
	}
	return true;
}

bool trace_print_is_safe(const struct tep_event *event, const u8 *payload)
{
	const struct tep_print_fmt *print = &event->print_fmt;
	const struct check check = { payload, event };

	/* Then the library prints the bare fields. */
	if (event->flags & TEP_EVENT_FL_FAILED)
		return true;
	return print->format && are_safe(&check, print->args, 0) &&
	       are_widths_safe(&check, print->format, print->args);
}
