/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* cmocka 2 deprecates the only name that version 1 has. */
#ifdef assert_uint_in_range
#undef assert_in_range
#define assert_in_range assert_uint_in_range
#endif

#define assert_ok(call)                                  \
	do {                                             \
		struct error *error_ = (call);           \
		if (error_)                              \
			fail_msg("%s", error_->message); \
	} while (0)
