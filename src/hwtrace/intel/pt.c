/* Intel Processor Trace: its metadata, and its bytes as packets. */
#include "hwtrace/intel/pt_packets.h"

/* The words of RECORD_AUXTRACE_INFO. Old recordings stop after INFO_PER_CPU. */
enum {
	INFO_PMU_TYPE,
	INFO_TIME_SHIFT,
	INFO_TIME_MULTIPLIER,
	INFO_TIME_ZERO,
	INFO_HAS_TIME_ZERO,
	INFO_TSC_BIT,
	INFO_NO_RETURN_COMPRESSION_BIT,
	INFO_SWITCH_RECORDS,
	INFO_SNAPSHOTS,
	INFO_PER_CPU,
	INFO_MTC_BIT,
	INFO_MTC_PERIOD_BITS,
	INFO_TSC_PER_CTC,
	INFO_CTC_PER_TSC,
	INFO_CYC_BIT,
	INFO_BASE_RATIO,
	INFO_WORDS,
};

#define MAX_MTC_SHIFT 15
#define LONGEST_PACKET PSB_SIZE

/* Packets that libipt 2.0 does not know. We have no use for them, but must step over them. */
enum {
	ESCAPE = 0x02,
	BLOCK_BEGIN = 0x63,
	BLOCK_BEGIN_SIZE = 3,
	BLOCK_ITEM = 0x04, /* in the low three bits */
	BLOCK_END = 0x33,
	BLOCK_END_SIZE = 2,
	CONTROL_FLOW_EVENT = 0x13,
	CONTROL_FLOW_EVENT_SIZE = 4,
	EVENT_DATA = 0x53,
	EVENT_DATA_SIZE = 11,
	HIGH_BIT = 0x80, /* in BLOCK_BEGIN, small items; in others, a FUP follows */
};

/* The events for which a FUP is all that follows, and no TIP. */
#define CFE_TYPE_MASK 0x1f
#define CFE_STANDALONE_TYPES (BIT(2) | BIT(4) | BIT(7) | BIT(13))

static u64 bus_khz(const struct counter_clock *clock, u64 base_ratio)
{
	u64 ns_per_billion_ticks = clock->known ? counter_clock_span(clock, NSEC_PER_SEC) : 0;
	u64 tsc_mhz;

	if (!ns_per_billion_ticks || !base_ratio)
		return 0;
	tsc_mhz = (NSEC_PER_SEC * 1000 + ns_per_billion_ticks / 2) / ns_per_billion_ticks;
	return (tsc_mhz + base_ratio / 2) / base_ratio * 1000;
}

static struct error *pt_open(struct trace *trace, struct cursor metadata)
{
	struct pt_settings *settings;
	u64 info[INFO_WORDS], config;

	if (cursor_left(&metadata) <= INFO_PER_CPU * sizeof(u64))
		return trace_bad_metadata(trace);
	for (size_t i = 0; i < INFO_WORDS; i++)
		info[i] = cursor_u64(&metadata);
	TRY(trace_find_source(trace, info[INFO_PMU_TYPE]));
	config = trace->source->attr.config;
	trace->clock = (struct counter_clock){
		.known = info[INFO_HAS_TIME_ZERO] && info[INFO_TIME_MULTIPLIER],
		.shift = info[INFO_TIME_SHIFT],
		.multiplier = info[INFO_TIME_MULTIPLIER],
		.zero = info[INFO_TIME_ZERO],
	};
	trace->timestamps = config & info[INFO_TSC_BIT] ? TIMESTAMPS_EXACT : TIMESTAMPS_NONE;
	trace->snapshots = info[INFO_SNAPSHOTS];

	TRY_ALLOC(trace->settings = settings = calloc(1, sizeof(*settings)));
	settings->returns_compressed = !(config & info[INFO_NO_RETURN_COMPRESSION_BIT]);
	settings->bus_khz = bus_khz(&trace->clock, info[INFO_BASE_RATIO]);
	settings->rates.tsc_per_ctc = info[INFO_TSC_PER_CTC];
	settings->rates.ctc_per_tsc = info[INFO_CTC_PER_TSC];
	settings->rates.base_ratio = info[INFO_BASE_RATIO];
	if (info[INFO_MTC_PERIOD_BITS])
		settings->rates.mtc_shift = MIN((config & info[INFO_MTC_PERIOD_BITS]) >>
							__builtin_ctzll(info[INFO_MTC_PERIOD_BITS]),
						MAX_MTC_SHIFT);
	return libipt_load(&settings->library);
}

static struct error *pt_init(void *decoder, struct flow *flow)
{
	struct pt_decoder *pt = decoder;

	pt->settings = flow->trace->settings;
	pt->walk.flow = flow;
	pt->walk.quick = flow->trace->request.quick;
	pt->walk.returns_compressed = pt->settings->returns_compressed;
	pt->walk.next_isa = ISA_X86_64;
	return x86_code_init(&pt->walk.code);
}

static void pt_deinit(void *decoder)
{
	struct pt_decoder *pt = decoder;

	x86_code_deinit(&pt->walk.code);
}

/* The size of the packet at `at` if it is one of those, else 0. It takes effect if it is whole. */
static size_t skip_newer_packet(struct pt_decoder *pt, const u8 *at, size_t left)
{
	if (pt->block_item_size && (at[0] & 7) == BLOCK_ITEM)
		return 1 + pt->block_item_size;
	if (at[0] != ESCAPE || left < 2)
		return 0;
	switch (at[1]) {
	case BLOCK_BEGIN:
		if (left >= BLOCK_BEGIN_SIZE)
			pt->block_item_size = at[2] & HIGH_BIT ? sizeof(u32) : sizeof(u64);
		return BLOCK_BEGIN_SIZE;
	case BLOCK_END | HIGH_BIT:
		pt->next_fup = FUP_STATUS;
		FALLTHROUGH;
	case BLOCK_END:
		pt->block_item_size = 0;
		return BLOCK_END_SIZE;
	case CONTROL_FLOW_EVENT:
		if (left >= CONTROL_FLOW_EVENT_SIZE && (at[2] & HIGH_BIT) &&
		    (CFE_STANDALONE_TYPES & BIT(at[2] & CFE_TYPE_MASK)))
			pt->next_fup = FUP_STATUS;
		return CONTROL_FLOW_EVENT_SIZE;
	case EVENT_DATA:
		return EVENT_DATA_SIZE;
	default:
		return 0;
	}
}

/* How many bytes come before a PSB, or before what may be the start of one. */
static size_t seek_psb(struct pt_decoder *pt, const u8 *at, size_t left)
{
	const u8 *psb = memmem(at, left, PSB_PACKET, PSB_SIZE);

	pt->synchronized = psb;
	return psb ? (size_t)(psb - at) : left - MIN(left, PSB_SIZE - 1);
}

/* Returns the packet's size; 0 if it is cut off. */
static size_t decode_packet(struct pt_decoder *pt, struct pt_packet_decoder *packets,
			    struct bytes data, size_t at)
{
	const struct libipt *library = &pt->settings->library;
	size_t left = data.size - at, size = skip_newer_packet(pt, data.data + at, left);
	struct flow *flow = pt->walk.flow;
	struct pt_packet packet;
	int status;

	if (size)
		return size <= left ? size : 0;
	status = library->pt_pkt_sync_set(packets, at);
	if (status >= 0)
		status = library->pt_pkt_next(packets, &packet, sizeof(packet));
	if (status > 0) {
		pt_apply_packet(pt, &packet, flow->position + at);
		return status;
	}
	if (status == -pte_eos && left < LONGEST_PACKET)
		return 0;
	flow_gap(flow, GAP_BAD_PACKET, pt_walk_ip(&pt->walk));
	pt_desynchronize(pt);
	return 1;
}

static size_t pt_decode(void *decoder, struct flow *flow, struct bytes data)
{
	struct pt_decoder *pt = decoder;
	const struct pt_config config = {
		.size = sizeof(config),
		.begin = (u8 *)data.data,
		.end = (u8 *)data.data + data.size,
	};
	struct pt_packet_decoder *packets = pt->settings->library.pt_pkt_alloc_decoder(&config);
	size_t at = 0, size = 1;

	flow->failed |= !packets;
	while (size && at < data.size && !flow_full(flow)) {
		if (!pt->synchronized)
			at += seek_psb(pt, data.data + at, data.size - at);
		if (!pt->synchronized)
			break;
		/* A zero is padding, of which there is much. */
		size = data.data[at] ? decode_packet(pt, packets, data, at) : 1;
		at += size;
	}
	if (packets)
		pt->settings->library.pt_pkt_free_decoder(packets);
	return at;
}

static void pt_finish(void *decoder, struct flow *flow UNUSED, bool last UNUSED)
{
	pt_desynchronize(decoder);
}

const struct hwtrace_format intel_pt_format = {
	.name = "Intel PT",
	.default_letters = {
		[ITRACE_FOR_PROFILE] = "igxwpe",
		[ITRACE_FOR_LISTING] = "cxwpe",
		[ITRACE_FOR_REWRITING] = "ibxwpe",
	},
	.events = BIT(TRACE_EVENT_BRANCHES) | TRACE_EVENTS(TRACE_EVENT_INSTRUCTIONS, TRACE_EVENT_PSB),
	.has_quick_mode = true,
	.reference_is_clock = true,
	.open = pt_open,
	.close = free,
	.decoder_size = sizeof(struct pt_decoder),
	.init = pt_init,
	.deinit = pt_deinit,
	.decode = pt_decode,
	.finish = pt_finish,
};
