/* Where the data of a load or store came from, in the encoding of PERF_SAMPLE_DATA_SRC. */
#pragma once

#include "hwtrace/spe/spe_record.h"

/* A record's `source` is the processor's own. This says whether we know this one's numbers. */
bool spe_source_is_known(u64 midr);

u64 spe_data_source(const struct spe_record *record, bool source_is_known);
