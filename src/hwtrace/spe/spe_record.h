/* The records of Arm's Statistical Profiling Extension, from plain bytes. */
#pragma once

#include "base/common.h"

/* The bits of a record's events. */
enum spe_event {
	SPE_L1D_ACCESS = 1 << 2,
	SPE_L1D_MISS = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_MISS = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE_ACCESS = 1 << 10,
	SPE_IN_TRANSACTION = 1 << 16,
	SPE_L2D_ACCESS = 1 << 19,
	SPE_L2D_MISS = 1 << 20,
	SPE_DATA_MODIFIED = 1 << 21,
	SPE_RECENTLY_FETCHED = 1 << 22,
	SPE_DATA_SNOOPED = 1 << 23,
};

enum spe_class {
	SPE_OTHER,
	SPE_LOAD_OR_STORE,
	SPE_BRANCH,
};

/* The bits of a record's `subclass`. */
enum {
	SPE_STORE = 1 << 0,
	SPE_CONDITIONAL = 1 << 0,
	SPE_INDIRECT = 1 << 1,
	SPE_LINKAGE = 3 << 3, /* 0 if the processor does not say */
	SPE_CALL = 1 << 3,
	SPE_RETURN = 2 << 3,
};

struct spe_code_address {
	u64 address; /* 0 if the record has none */
	u8 level;    /* the exception level */
};

struct spe_record {
	struct spe_code_address ip, target, previous_target;
	u64 data_address, physical_address;
	u64 timestamp; /* 0 if it has none */
	u32 events;    /* enum spe_event */
	u32 context_id;
	u16 latency, source;
	u8 class, subclass;
	bool has_context_id, has_source;
	bool context_from_el2;
};

enum spe_outcome {
	SPE_INCOMPLETE, /* all bytes were used but those of a packet that is cut off */
	SPE_COMPLETE,
	SPE_DAMAGED, /* the last byte used starts no packet */
};

/* Adds packets to `record`, which starts as zeros, until it ends. Returns the bytes used. */
size_t spe_record_parse(struct bytes data, struct spe_record *record, enum spe_outcome *outcome);
