/* Where library code sends what a person should hear. Any thread may call; a NULL log is silent. */
#pragma once

#include "base/common.h"
#include "base/reason.h"

enum log_level {
	/* A warning that samples, records, names or lines which the input had are missing. */
	LOG_LOSS,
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
	/* Optional. What it returns for a message's reason, unless NULL, ends that message. */
	const char *(*advise)(enum reason reason);
};

void log_because(const struct log *log, enum log_level level, enum reason reason,
		 const char *format, ...) PRINTF_LIKE(4, 5);

#define log_message(log, level, ...) log_because(log, level, REASON_NONE, __VA_ARGS__)
#define log_loss(log, ...) log_message(log, LOG_LOSS, __VA_ARGS__)
#define log_warning(log, ...) log_message(log, LOG_WARNING, __VA_ARGS__)
#define log_note(log, ...) log_message(log, LOG_NOTE, __VA_ARGS__)
#define log_verbose(log, ...) log_message(log, LOG_VERBOSE, __VA_ARGS__)
#define log_progress(log, ...) log_message(log, LOG_PROGRESS, __VA_ARGS__)
