/* The BPF programs that are already loaded. The kernel announces later ones itself. */
#pragma once

#include "formats/perfdata/compose.h"

/* A RECORD_KSYMBOL for each compiled function. Nothing if we may not list the programs. */
void bpf_programs_compose(const struct record_origin *origin, struct composer *out);
