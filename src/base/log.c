#include "base/log.h"

#include "base/buffer.h"

void log_because(const struct log *log, enum log_level level, enum reason reason,
		 const char *format, ...)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	va_list arguments;

	if (!log || !log->write)
		return;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);

	const char *advice = log->advise ? log->advise(reason) : NULL;

	if (advice)
		buffer_printf(&text, "; %s", advice);

	const char *message = buffer_terminate(&text);

	if (!text.failed)
		log->write(log->context, level, message);
}
