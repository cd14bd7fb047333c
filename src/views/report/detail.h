/* What a profile must tell apart for a report to be made from it. */
#pragma once

#include "profile/collect.h"
#include "views/report/layout.h"

/* The browser can show callers and source lines whatever the options say. */
struct profile_options report_layout_detail(const struct report_layout *layout,
					    const struct report_options *options, bool browses);
