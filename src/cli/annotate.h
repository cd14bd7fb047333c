/* What `annotate` shares with the browsers of `report` and `top`. */
#pragma once

#include "cli/cli.h"
#include "views/annotate/annotate.h"

/* The defaults, with the annotate.* settings. A bad setting gets only a warning here. */
struct annotate_options annotate_configured_options(struct cli *cli);
