#include "events/host/number_set.h"

#include "base/text.h"

#define LONGEST_RANGE 65536

/* Where `number` is, or would be. */
static size_t position(const number_set *set, u32 number)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->items[middle] < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool number_set_has(const number_set *set, u32 number)
{
	size_t at = position(set, number);

	return at < set->count && set->items[at] == number;
}

bool number_set_add(number_set *set, u32 number)
{
	size_t at = position(set, number);

	if (at < set->count && set->items[at] == number)
		return true;
	if (!vector_reserve(set, set->count + 1))
		return false;
	memmove(set->items + at + 1, set->items + at, (set->count++ - at) * sizeof(number));
	set->items[at] = number;
	return true;
}

static bool parse_range(struct text range, u64 *first, u64 *last)
{
	if (!text_decimal(&range, first))
		return false;
	*last = *first;
	if (text_length(range) && (*range.at++ != '-' || !text_decimal(&range, last)))
		return false;
	return !text_length(range) && *first <= *last && *last <= INT32_MAX &&
	       *last - *first < LONGEST_RANGE;
}

struct error *number_set_parse(number_set *set, const char *list)
{
	struct text rest = text_from_string(list), range;
	u64 first, last;

	while (text_next_field(&rest, ',', &range)) {
		if (!parse_range(range, &first, &last))
			return error_create(ERROR_USAGE, "expected a list such as 0-3,8, not '%s'",
					    list);
		for (u64 number = first; number <= last; number++)
			TRY_ALLOC(number_set_add(set, number));
	}
	return NULL;
}

bool number_list_has(const char *list, u32 number)
{
	struct text rest = text_from_string(list), range;
	u64 first, last;

	while (text_next_field(&rest, ',', &range)) {
		if (parse_range(range, &first, &last) && first <= number && number <= last)
			return true;
	}
	return false;
}
