/* What `script` prints for a recording of counts: a line for each counter in each round. */
#pragma once

#include "formats/perfdata/counting.h"
#include "views/sink.h"

MUST_CHECK struct error *counts_list(struct recording *recording, struct sink sink);
