#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

const struct error the_lack_of_memory = { .code = ERROR_NO_MEMORY, .message = "out of memory" };
static const struct error stop = { .code = ERROR_STOP, .message = "stopped early" };

struct error *error_stop(void)
{
	return (struct error *)&stop;
}

static bool is_static(const struct error *error)
{
	return error == &the_lack_of_memory || error == &stop;
}

PRINTF_LIKE(4, 0)
static struct error *compose(enum error_code code, int errnum, const char *cause,
			     const char *format, va_list arguments)
{
	char *formatted;

	if (vasprintf(&formatted, format, arguments) < 0)
		return error_no_memory();

	AUTO_FREE char *text = formatted;
	size_t size = strlen(text) + (cause ? strlen(": ") + strlen(cause) : 0) + 1;
	struct error *error = malloc(sizeof(*error) + size);

	if (!error)
		return error_no_memory();
	snprintf((char *)(error + 1), size, "%s%s%s", text, cause ? ": " : "", cause ? cause : "");
	*error = (struct error){ .code = code, .errnum = errnum, .message = (char *)(error + 1) };
	return error;
}

struct error *error_create(enum error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = compose(code, 0, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_os(int errnum, const char *format, ...)
{
	char scratch[128];
	const char *cause = strerror_r(errnum, scratch, sizeof(scratch));
	va_list arguments;

	va_start(arguments, format);
	struct error *error = compose(ERROR_OS, errnum, cause, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	va_list arguments;

	if (!cause || is_static(cause))
		return cause;
	va_start(arguments, format);
	struct error *error =
		compose(cause->code, cause->errnum, cause->message, format, arguments);
	va_end(arguments);
	error = error_because(cause->reason, error);
	error_destroy(cause);
	return error;
}

void error_destroy(struct error *error)
{
	if (!is_static(error))
		free(error);
}
