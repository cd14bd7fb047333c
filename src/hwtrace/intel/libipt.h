/* Intel's decoder library, loaded when a trace needs it. It may be used from any thread. */
#pragma once

#include <intel-pt.h>

#include "base/error.h"

struct libipt {
	typeof(pt_pkt_alloc_decoder) *pt_pkt_alloc_decoder;
	typeof(pt_pkt_free_decoder) *pt_pkt_free_decoder;
	typeof(pt_pkt_sync_set) *pt_pkt_sync_set;
	typeof(pt_pkt_next) *pt_pkt_next;
};

/* The packet that decoding can start at. */
#define PSB_PACKET "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define PSB_SIZE (sizeof(PSB_PACKET) - 1)

MUST_CHECK struct error *libipt_load(struct libipt *library);
