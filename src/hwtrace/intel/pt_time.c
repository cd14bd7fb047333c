#include "hwtrace/intel/pt_time.h"

#define TSC_PACKET_BITS 56
#define TMA_CTC_BITS 16
#define MTC_BITS 8

static u64 nearest_with_low_bits(u64 reference, u64 low)
{
	u64 span = BIT(TSC_PACKET_BITS), tsc = (reference & ~(span - 1)) | low;

	if (tsc > reference && tsc - reference > span / 2 && tsc >= span)
		return tsc - span;
	return tsc < reference && reference - tsc > span / 2 ? tsc + span : tsc;
}

static void apply_mtc(struct pt_time *time, const struct pt_rates *rates, u8 payload)
{
	u32 ctc = (u32)payload << rates->mtc_shift, mask = BIT(rates->mtc_shift + MTC_BITS) - 1;

	if (!time->tied || !rates->ctc_per_tsc)
		return;
	time->ctc_elapsed += (ctc - time->ctc) & mask & time->ctc_mask;
	time->ctc = ctc;
	time->ctc_mask = mask;
	time->tsc = time->tied_tsc + time->ctc_elapsed * rates->tsc_per_ctc / rates->ctc_per_tsc;
	time->cycles = 0;
}

static u64 now(const struct pt_time *time)
{
	return time->tsc && time->core_ratio ? time->tsc + time->cycles / time->core_ratio :
					       time->tsc;
}

u64 pt_time_apply(struct pt_time *time, const struct pt_rates *rates,
		  const struct pt_packet *packet, u64 reference)
{
	switch (packet->type) {
	case ppt_tsc:
		time->tsc = nearest_with_low_bits(reference, packet->payload.tsc.tsc);
		time->cycles = 0;
		break;
	case ppt_tma:
		time->tied = time->tsc;
		time->tied_tsc = time->tsc - packet->payload.tma.fc;
		time->ctc = packet->payload.tma.ctc;
		time->ctc_mask = BIT(TMA_CTC_BITS) - 1;
		time->ctc_elapsed = 0;
		break;
	case ppt_mtc:
		apply_mtc(time, rates, packet->payload.mtc.ctc);
		break;
	case ppt_cyc:
		time->cycles += packet->payload.cyc.value * rates->base_ratio;
		break;
	default:
		time->tsc = now(time);
		time->cycles = 0;
		time->core_ratio = packet->payload.cbr.ratio;
	}
	return now(time);
}
