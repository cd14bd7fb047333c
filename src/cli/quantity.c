#include "cli/quantity.h"

struct units {
	const char *letters;
	u64 factors[4];
};

const struct units byte_units = { "BKMG", { 1, KIB, MIB, GIB } };
const struct units time_units = {
	"smhd",
	{ NSEC_PER_SEC, 60 * NSEC_PER_SEC, 3600 * NSEC_PER_SEC, 86400 * NSEC_PER_SEC },
};

bool parse_quantity(struct text text, const struct units *units, u64 *value)
{
	u64 number;

	if (!text_decimal(&text, &number) || !number || text_length(text) != 1)
		return false;

	const char *letter = strchr(units->letters, *text.at);

	return letter &&
	       !__builtin_mul_overflow(number, units->factors[letter - units->letters], value);
}

struct error *quantity_set_size(void *bytes, const char *argument)
{
	if (!parse_quantity(text_from_string(argument), &byte_units, bytes))
		return error_create(ERROR_USAGE, "expected a size with B, K, M or G, not '%s'",
				    argument);
	return NULL;
}
