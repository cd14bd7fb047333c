/* cmocka, with the headers that it expects before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                                  \
	do {                                             \
		struct error *error_ = (call);           \
		if (error_)                              \
			fail_msg("%s", error_->message); \
	} while (0)
