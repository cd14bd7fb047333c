/* Where library code sends what a person should hear. Any thread may call; a NULL log is silent. */
#pragma once

#include "base/common.h"

enum log_level {
	LOG_WARNING,
	LOG_NOTE,
	LOG_VERBOSE,
	/* A status line that replaces the one before it; "" removes it. */
	LOG_PROGRESS,
};

struct log {
	/* `message` has no final newline, and may hold names from untrusted files. */
	void (*write)(void *context, enum log_level level, const char *message);
	void *context;
};

void log_message(const struct log *log, enum log_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);

#define log_warning(log, ...) log_message(log, LOG_WARNING, __VA_ARGS__)
#define log_note(log, ...) log_message(log, LOG_NOTE, __VA_ARGS__)
#define log_verbose(log, ...) log_message(log, LOG_VERBOSE, __VA_ARGS__)
#define log_progress(log, ...) log_message(log, LOG_PROGRESS, __VA_ARGS__)
