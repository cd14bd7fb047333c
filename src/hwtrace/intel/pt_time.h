/* Intel PT's timing packets, turned into readings of the TSC. */
#pragma once

#include "hwtrace/intel/libipt.h"

struct pt_rates {
	unsigned int mtc_shift;	      /* an MTC packet holds eight bits of the CTC from here */
	u64 tsc_per_ctc, ctc_per_tsc; /* a fraction: the first over the second */
	u64 base_ratio;		      /* of the TSC to the bus clock */
};

/* All zeros is "no time yet". */
struct pt_time {
	u64 tsc;    /* at the last TSC or MTC packet */
	u64 cycles; /* since then, in ticks of the TSC times `core_ratio` */
	u8 core_ratio;

	/* From the last TMA packet, which ties the crystal clock (CTC) to the TSC. */
	bool tied;
	u64 tied_tsc, ctc_elapsed;
	u32 ctc, ctc_mask;
};

/*
 * Takes a TSC, TMA, MTC, CYC or CBR packet, and gives the TSC now; 0 if that is not known.
 * `reference` is a nearby reading, for the top byte that packets leave out.
 */
u64 pt_time_apply(struct pt_time *time, const struct pt_rates *rates,
		  const struct pt_packet *packet, u64 reference);
