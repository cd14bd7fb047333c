/* An event's attributes by their names in the kernel's header. */
#pragma once

#include "formats/perfdata/recording.h"

/* The name of the recorded machine's PMU with this attr type, or NULL. */
const char *recording_pmu_name(const struct recording *recording, u32 type);

/* Prints "NAME`equals`VALUE" for each field that is set, with ", " between them. */
void attr_print(const struct recording *recording, const struct attr *attr, const char *event_name,
		const char *equals, struct buffer *out);

/* "NAME{LEADER,MEMBER}". */
void event_print_group(const struct recording *recording, const struct event *leader,
		       struct buffer *out);
