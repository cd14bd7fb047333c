#include "api/api.h"

#define SAME_VALUE(public, own) _Static_assert((int)(public) == (int)(own), #public " is ABI")

SAME_VALUE(PERFSYM_ERROR_NO_MEMORY, ERROR_NO_MEMORY);
SAME_VALUE(PERFSYM_ERROR_OS, ERROR_OS);
SAME_VALUE(PERFSYM_ERROR_CORRUPT, ERROR_CORRUPT);
SAME_VALUE(PERFSYM_ERROR_UNSUPPORTED, ERROR_UNSUPPORTED);
SAME_VALUE(PERFSYM_ERROR_LIMIT, ERROR_LIMIT);
SAME_VALUE(PERFSYM_ERROR_INVALID_ARGUMENT, ERROR_USAGE);
SAME_VALUE(PERFSYM_ERROR_NOT_FOUND, ERROR_NOT_FOUND);

enum perfsym_error_code perfsym_error_code(const struct perfsym_error *error)
{
	return (enum perfsym_error_code)((const struct error *)error)->code;
}

int perfsym_error_errno(const struct perfsym_error *error)
{
	return ((const struct error *)error)->errnum;
}

const char *perfsym_error_message(const struct perfsym_error *error)
{
	return ((const struct error *)error)->message;
}

void perfsym_error_free(struct perfsym_error *error)
{
	error_destroy((struct error *)error);
}
