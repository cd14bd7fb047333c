/*
 * A fallible function returns an error, or NULL on success, and gives its results through its last
 * parameters. The caller owns the error. A message names the file and the cause, starts in lower
 * case and has no final period.
 */
#pragma once

#include "base/common.h"
#include "base/reason.h"

enum error_code {
	ERROR_NO_MEMORY = 1,
	ERROR_OS,
	ERROR_CORRUPT,
	ERROR_UNSUPPORTED,
	ERROR_LIMIT,
	ERROR_USAGE,
	ERROR_NOT_FOUND,
	/* Not a failure: a callback asks its caller to end early. */
	ERROR_STOP,
	/* Nor is this: a shortcut has not held, and whoever asked for it must do without. */
	ERROR_TRY_AGAIN,
};

struct error {
	enum error_code code;
	int errnum; /* for ERROR_OS */
	enum reason reason;
	const char *message;
};

/* These two allocate nothing. The first is inline, so that analyzers see that it is no success. */
static inline struct error *error_no_memory(void)
{
	extern const struct error the_lack_of_memory;

	return (struct error *)&the_lack_of_memory;
}

struct error *error_stop(void) __attribute__((returns_nonnull));

MUST_CHECK struct error *error_create(enum error_code code, const char *format, ...)
	PRINTF_LIKE(2, 3) __attribute__((returns_nonnull));

/* Appends ": " and the text of `errnum`. */
MUST_CHECK struct error *error_os(int errnum, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));

/* Consumes `cause` and puts context and ": " before its message. NULL stays NULL. */
MUST_CHECK struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2, 3);

/* Attaches a reason to `error`, which error_wrap() keeps, and returns it. NULL stays NULL. */
MUST_CHECK static inline struct error *error_because(enum reason reason, struct error *error)
{
	if (error && error != error_no_memory() && error != error_stop())
		error->reason = reason;
	return error;
}

void error_destroy(struct error *error);

/* Keeps the earlier of two outcomes, for clean-up that can fail too. */
MUST_CHECK static inline struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                  \
	do {                                       \
		struct error *try_error_ = (call); \
		if (unlikely(try_error_))          \
			return try_error_;         \
	} while (0)

/* The same for a call that gives NULL or false when memory runs out. */
#define TRY_ALLOC(call)                           \
	do {                                      \
		if (unlikely(!(call)))            \
			return error_no_memory(); \
	} while (0)
