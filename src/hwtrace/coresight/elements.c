#include "hwtrace/coresight/elements.h"

#define FIXED_INSTRUCTION_SIZE 4

/* Exception numbers. */
enum {
	V4_RESET = 0,
	V4_DEBUG_HALT = 1,
	V4_CALL = 2,
	V4_SYSTEM_ERROR = 4,
	V3_DEBUG_HALT = 1,
	V3_ASYNC_ABORT = 4,
	V3_RESET = 8,
	V3_SUPERVISOR_CALL = 10,
	ANY_IRQ = 14,
	ANY_FIQ = 15,
};

#define EXCEPTION_RETURN (TRACE_BRANCH | TRACE_RETURN | TRACE_INTERRUPT)

enum cpu_mode etm_mode(struct etm_elements *etm, u64 address)
{
	trace_context_enter(&etm->flow->context, etm->level, address);
	return flow_mode(etm->flow, address);
}

/* Arm's instructions are little-endian in either byte order. 0 if there is no code. */
static u32 read_instruction(struct flow *flow, enum cpu_mode mode, u64 address, size_t size)
{
	u8 code[sizeof(u32)] = {};

	if (flow_read_code(flow, mode, address, code, size) < size)
		return 0;
	return load_u32(code, HOST_BIG_ENDIAN);
}

static bool follows_system_call(struct flow *flow, enum cpu_mode mode, ocsd_isa isa, u64 address)
{
	size_t size = isa == ocsd_isa_thumb2 ? sizeof(u16) : sizeof(u32);
	u32 code = read_instruction(flow, mode, address - size, size);

	if (isa == ocsd_isa_thumb2)
		return (code & 0xff00) == 0xdf00;
	if (isa == ocsd_isa_arm)
		return (code & 0x0f000000) == 0x0f000000 && code >> 28 != 0xf;
	return (code & 0xffe0001f) == 0xd4000001;
}

static u8 thumb_size(u16 first_half)
{
	return first_half >= 0xe800 ? sizeof(u32) : sizeof(u16);
}

static void add_thumb(struct flow *flow, enum cpu_mode mode, u64 start, u32 count)
{
	while (count) {
		struct instructions run = { .start = start };

		for (; count && run.count < MAX_MIXED_INSTRUCTIONS; count--) {
			u8 size = thumb_size(read_instruction(flow, mode, start, sizeof(u16)));

			run.sizes |= (u64)size << run.count++ * INSTRUCTION_SIZE_BITS;
			start += size;
		}
		flow_instructions(flow, mode, run);
	}
}

void etm_break(struct etm_elements *etm)
{
	if (etm->running) {
		etm->exit.flags |= TRACE_END;
		flow_branch(etm->flow, etm->exit);
	}
	etm->running = false;
}

static void complete_branch(struct etm_elements *etm, u64 to, enum cpu_mode mode, ocsd_isa isa)
{
	struct flow_branch branch = etm->exit;

	if (branch.flags == EXCEPTION_RETURN && follows_system_call(etm->flow, mode, isa, to))
		branch.flags = TRACE_RETURN | TRACE_SYSCALL;
	branch.to = to;
	branch.to_mode = mode;
	flow_branch(etm->flow, branch);
}

/* 0 if the range's last instruction did not branch. */
static u32 exit_flags(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec ||
	    (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return 0;
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return TRACE_BRANCH | TRACE_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return TRACE_BRANCH | TRACE_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return EXCEPTION_RETURN;
	default:
		return TRACE_BRANCH | (range->last_instr_cond ? TRACE_CONDITIONAL : 0);
	}
}

static void take_range(struct etm_elements *etm, const ocsd_generic_trace_elem *range)
{
	enum cpu_mode mode = etm_mode(etm, range->st_addr);
	struct flow *flow = etm->flow;

	if (etm->running && etm->exit.flags)
		complete_branch(etm, range->st_addr, mode, range->isa);
	else if (range->st_addr != etm->next_address)
		etm_break(etm);
	if (!etm->running) {
		flow_arrive(flow);
		flow_branch(flow, (struct flow_branch){ .flags = TRACE_BEGIN,
							.to = range->st_addr,
							.to_mode = mode });
	}
	if (range->isa == ocsd_isa_thumb2)
		add_thumb(flow, mode, range->st_addr, range->num_instr_range);
	else
		flow_instructions(flow, mode,
				  (struct instructions){ .start = range->st_addr,
							 .count = range->num_instr_range,
							 .fixed_size = FIXED_INSTRUCTION_SIZE });
	etm->running = true;
	etm->next_address = range->en_addr;
	etm->isa = range->isa;
	etm->exit = (struct flow_branch){
		.flags = exit_flags(range),
		.size = range->last_instr_sz,
		.from = range->en_addr - range->last_instr_sz,
		.from_mode = mode,
	};
}

static u32 exception_flags(struct etm_elements *etm, u32 number)
{
	u64 asynchronous = BIT(ANY_IRQ) | BIT(ANY_FIQ);
	bool system_call;

	if (etm->unit->kind == ETM_V3) {
		asynchronous |= BIT(V3_DEBUG_HALT) | BIT(V3_ASYNC_ABORT) | BIT(V3_RESET);
		system_call = number == V3_SUPERVISOR_CALL;
	} else {
		asynchronous |= BIT(V4_RESET) | BIT(V4_DEBUG_HALT) | BIT(V4_SYSTEM_ERROR);
		/* Calls to a hypervisor or to firmware have the same number. */
		system_call =
			number == V4_CALL && follows_system_call(etm->flow, etm->exit.from_mode,
								 etm->isa, etm->next_address);
	}
	if (system_call)
		return TRACE_BRANCH | TRACE_CALL | TRACE_SYSCALL;
	if (number < 64 && (asynchronous & BIT(number)))
		return TRACE_HARDWARE_INTERRUPT;
	return TRACE_BRANCH | TRACE_CALL | TRACE_INTERRUPT;
}

static void take_exception(struct etm_elements *etm, const ocsd_generic_trace_elem *exception)
{
	if (!etm->running)
		return;
	if (etm->exit.flags && exception->excep_ret_addr) {
		/* A branch had been taken, and the first instruction after it was interrupted. */
		enum cpu_mode mode = etm_mode(etm, exception->en_addr);

		complete_branch(etm, exception->en_addr, mode, etm->isa);
		etm->exit = (struct flow_branch){ .from = exception->en_addr, .from_mode = mode };
		etm->next_address = exception->en_addr;
	}
	etm->exit.flags = exception_flags(etm, exception->exception_number);
}

static void take_context(struct etm_elements *etm, const ocsd_pe_context *context)
{
	enum thread_register holder = etm->unit->thread_register;

	etm->level = context->el_valid ? (int)context->exception_level : LEVEL_UNKNOWN;
	if (holder == THREAD_IN_CONTEXT_ID && context->ctxt_id_valid)
		flow_thread(etm->flow, (s32)context->context_id);
	else if (holder == THREAD_IN_VMID && context->vmid_valid)
		flow_thread(etm->flow, (s32)context->vmid);
}

static void take_gap(struct etm_elements *etm, enum gap kind, u64 address)
{
	etm_break(etm);
	flow_gap(etm->flow, kind, address);
}

void etm_take_element(struct etm_elements *etm, const ocsd_generic_trace_elem *element)
{
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(etm, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(etm, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		etm->exit.flags = EXCEPTION_RETURN;
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(etm, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		if (element->timestamp)
			flow_timestamp(etm->flow, element->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		etm_mode(etm, element->st_addr);
		take_gap(etm, GAP_NO_CODE, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		etm_break(etm);
		if (element->unsync_eot_info == UNSYNC_OVERFLOW)
			take_gap(etm, GAP_OVERFLOW, etm->next_address);
		else if (element->unsync_eot_info == UNSYNC_BAD_PACKET)
			take_gap(etm, GAP_BAD_PACKET, etm->next_address);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		etm_break(etm);
		if (element->trace_on_reason == TRACE_ON_OVERFLOW && !etm->flow->in_gap)
			take_gap(etm, GAP_OVERFLOW, etm->next_address);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		etm_break(etm);
		break;
	default:
		break;
	}
}
