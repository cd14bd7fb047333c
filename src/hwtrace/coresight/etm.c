/* CoreSight's instruction traces: ETMv3, PTM, ETMv4 and ETE, all decoded by OpenCSD. */
#include "hwtrace/coresight/elements.h"

/* Fed at once. A multiple of the frame size, and small, since one byte can be many steps. */
#define SLICE_SIZE 256
/* OpenCSD wants an ID even where there are no frames. */
#define ANY_TRACE_ID 0x10

struct etm_decoder {
	const struct opencsd *library;
	struct opencsd_tree tree;
	struct etm_elements elements;
	bool frames;
	bool started; /* it has had bytes since it was last reset */
	ocsd_trc_index_t index;
};

static ocsd_datapath_resp_t take_element(const void *context, const ocsd_trc_index_t index UNUSED,
					 const u8 trace_id UNUSED,
					 const ocsd_generic_trace_elem *element)
{
	etm_take_element((struct etm_elements *)context, element);
	return OCSD_RESP_CONT;
}

static u32 read_code(const void *context, const ocsd_vaddr_t address,
		     const ocsd_mem_space_acc_t space UNUSED, const u32 size, u8 *code)
{
	struct etm_elements *etm = (struct etm_elements *)context;

	return flow_read_code(etm->flow, etm_mode(etm, address), address, code, size);
}

static struct error *etm_init(void *decoder, struct flow *flow)
{
	const struct etm_settings *settings = flow->trace->settings;
	const struct etm_unit *unit = &settings->units.items[flow->queue->unit];
	union etm_configuration configuration = unit->configuration;
	struct etm_decoder *etm = decoder;
	struct opencsd_request request = {
		.frames = !flow->queue->fragments.items[0].without_frames,
		.has_v4_packets = unit->kind != ETM_V3,
		.protocol = unit->protocol,
		.configuration = &configuration,
		.take_element = take_element,
		.read_code = read_code,
		.context = &etm->elements,
	};
	u8 id = request.frames ? unit->trace_id : ANY_TRACE_ID;

	if (unit->kind == ETM_V3)
		configuration.v3.reg_trc_id = id;
	else
		configuration.v4.reg_traceidr = id;
	etm->library = &settings->library;
	etm->frames = request.frames;
	etm->elements = (struct etm_elements){ .flow = flow, .unit = unit, .level = LEVEL_UNKNOWN };
	flow->context.host_at_el2 = unit->thread_register == THREAD_IN_VMID;
	return error_wrap(opencsd_create_tree(etm->library, &request, &etm->tree), "%s: CPU %u",
			  flow->trace->recording->path, unit->cpu);
}

static void etm_deinit(void *decoder)
{
	struct etm_decoder *etm = decoder;

	opencsd_destroy_tree(etm->library, &etm->tree);
}

static void command(struct etm_decoder *etm, ocsd_datapath_op_t operation)
{
	etm->library->ocsd_dt_process_data(etm->tree.handle, operation, 0, 0, NULL, NULL);
}

static size_t etm_decode(void *decoder, struct flow *flow, struct bytes data)
{
	struct etm_decoder *etm = decoder;
	u32 size = MIN(data.size, SLICE_SIZE), used = 0, unit = etm->frames ? FRAME_SIZE : 1;
	ocsd_datapath_resp_t response;

	size -= size % unit;
	if (!size)
		return 0;
	if (!etm->started)
		flow_await_timestamp(flow);
	etm->started = true;
	response = etm->library->ocsd_dt_process_data(etm->tree.handle, OCSD_OP_DATA, etm->index,
						      size, data.data, &used);
	if (OCSD_DATA_RESP_IS_FATAL(response) || !used) {
		etm_break(&etm->elements);
		flow_gap(flow, GAP_BAD_PACKET, etm->elements.next_address);
		command(etm, OCSD_OP_RESET);
	}
	used = MIN(align_up(MAX(used, 1), unit), size);
	etm->index += used;
	return used;
}

static void etm_finish(void *decoder, struct flow *flow, bool last)
{
	struct etm_decoder *etm = decoder;

	if (etm->started)
		command(etm, OCSD_OP_EOT);
	/* As in perf, a branch that the recording ends on has no sample. */
	if (!last)
		etm_break(&etm->elements);
	command(etm, OCSD_OP_RESET);
	etm->started = flow->context.in_guest = false;
}

const struct hwtrace_format coresight_format = {
	.name = "CoreSight",
	.default_letters = {
		[ITRACE_FOR_PROFILE] = "ibe",
		[ITRACE_FOR_LISTING] = "ce",
		[ITRACE_FOR_REWRITING] = "ibe",
	},
	.events = BIT(TRACE_EVENT_BRANCHES) | BIT(TRACE_EVENT_INSTRUCTIONS),
	.unfiltered_branches = TRACE_BEGIN | TRACE_END,
	.restarts_apart = true,
	.samples_before_gaps = true,
	.branches_predicted = true,
	.open = etm_open,
	.close = etm_close,
	.plan = etm_plan,
	.decoder_size = sizeof(struct etm_decoder),
	.init = etm_init,
	.deinit = etm_deinit,
	.decode = etm_decode,
	.finish = etm_finish,
};
