/* What the packets of an Intel PT trace mean together. One thread at a time. */
#pragma once

#include "hwtrace/intel/libipt.h"
#include "hwtrace/intel/pt_time.h"
#include "hwtrace/intel/pt_walk.h"

struct pt_settings {
	struct libipt library;
	struct pt_rates rates;
	bool returns_compressed;
	u64 bus_khz;
};

/* A FUP gives the address of what the packet before it announced. */
enum fup_meaning {
	FUP_ASYNC, /* nothing was announced: the start of a branch that no instruction made */
	FUP_RESUMES,
	FUP_ABORTS,
	FUP_NOTE,
	FUP_STATUS,
};

struct pt_decoder {
	const struct pt_settings *settings;
	struct pt_walk walk;
	struct pt_time time;
	u64 last_ip; /* against which addresses are compressed */
	u8 noted_ratio;

	bool synchronized;
	bool in_status; /* between PSB and PSBEND */
	u64 status_ip, status_position;
	u64 start_ip; /* from a PSB, to be used unless a TIP.PGE shows that tracing was off */

	enum fup_meaning next_fup;
	bool next_in_transaction;
	struct step note; /* for FUP_NOTE */
	u64 diverted_from;
	u32 diversion;	    /* the flags of the branch that the next TIP completes; else 0 */
	u8 block_item_size; /* not 0 within a block of PEBS data */
};

void pt_apply_packet(struct pt_decoder *pt, const struct pt_packet *packet, u64 position);

/* Forgets all that depends on the packets so far. */
void pt_desynchronize(struct pt_decoder *pt);
