/* What a recording says about itself and its machine, as the comment lines of --header. */
#pragma once

#include "formats/perfdata/recording.h"

/* `full` adds the long sections on topology. A damaged section is shown as unreadable. */
void header_print(const struct recording *recording, bool full, struct buffer *out);
