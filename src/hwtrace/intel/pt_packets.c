#include "hwtrace/intel/pt_packets.h"

void pt_desynchronize(struct pt_decoder *pt)
{
	pt_walk_lose(&pt->walk);
	pt->synchronized = pt->in_status = false;
	pt->time = (struct pt_time){};
	pt->next_fup = FUP_ASYNC;
	pt->start_ip = pt->diversion = pt->block_item_size = 0;
}

/* 0 if the packet has no address. */
static u64 expand_ip(struct pt_decoder *pt, const struct pt_packet_ip *packet)
{
	static const u8 bits[] = {
		[pt_ipc_update_16] = 16,
		[pt_ipc_update_32] = 32,
		[pt_ipc_sext_48] = 48,
		[pt_ipc_update_48] = 48,
	};
	u64 given = packet->ipc == pt_ipc_full ? UINT64_MAX : BIT(bits[packet->ipc]) - 1;

	if (!given)
		return 0;
	if (packet->ipc == pt_ipc_sext_48)
		pt->last_ip = packet->ip & BIT(47) ? UINT64_MAX : 0;
	pt->last_ip = (pt->last_ip & ~given) | (packet->ip & given);
	return pt->last_ip;
}

static struct step note_of(enum trace_event event, u32 word, u64 value)
{
	return (struct step){ .note = { .event = event, .word = word, .value = value } };
}

static void add_note(struct pt_decoder *pt, struct step note, u64 ip)
{
	struct flow *flow = pt->walk.flow;
	struct step *step;

	if (!request_wants(&flow->trace->request, note.note.event))
		return;
	step = flow_step(flow, STEP_NOTE, flow_mode(flow, ip));
	step->flags = note.flags;
	step->note = note.note;
	step->note.ip = ip;
}

static void announce(struct pt_decoder *pt, struct step note, bool fup_follows)
{
	if (fup_follows) {
		pt->note = note;
		pt->next_fup = FUP_NOTE;
	} else {
		add_note(pt, note, pt_walk_ip(&pt->walk));
	}
}

static void note_core_ratio(struct pt_decoder *pt, u64 ip)
{
	u8 ratio = pt->time.core_ratio;

	if (ratio && ratio != pt->noted_ratio)
		add_note(pt,
			 note_of(TRACE_EVENT_CBR, ratio | (u8)pt->settings->rates.base_ratio << 16,
				 ratio * pt->settings->bus_khz),
			 ip);
	pt->noted_ratio = ratio;
}

static void end_status(struct pt_decoder *pt)
{
	struct pt_walk *walk = &pt->walk;

	pt->in_status = false;
	if (walk->state != WALK_ON) {
		pt_walk_apply_modes(walk);
		flow_arrive(walk->flow);
	}
	add_note(pt, note_of(TRACE_EVENT_PSB, 0, pt->status_position), pt->status_ip);
	note_core_ratio(pt, pt->status_ip);
	if (!pt->status_ip)
		walk->state = WALK_OFF;
	else if (walk->quick)
		pt_walk_resume(walk, pt->status_ip);
	else if (walk->state != WALK_ON)
		pt->start_ip = pt->status_ip;
}

static void apply_fup(struct pt_decoder *pt, u64 ip)
{
	enum fup_meaning meaning = pt->next_fup;

	pt->next_fup = FUP_ASYNC;
	if (meaning == FUP_RESUMES) {
		pt_walk_apply_modes(&pt->walk);
		pt_walk_resume(&pt->walk, ip);
		return;
	}
	pt_walk_reach(&pt->walk, ip);
	pt->walk.in_transaction = pt->next_in_transaction;
	if (meaning == FUP_NOTE || meaning == FUP_ABORTS)
		add_note(pt, pt->note, ip);
	if (meaning == FUP_ASYNC || meaning == FUP_ABORTS) {
		pt->diverted_from = ip;
		pt->diversion =
			meaning == FUP_ABORTS ? TRACE_TRANSACTION_ABORT : TRACE_HARDWARE_INTERRUPT;
	}
}

static void apply_tip(struct pt_decoder *pt, enum pt_packet_type type, u64 ip)
{
	u32 diversion = pt->diversion;

	pt->diversion = 0;
	pt->next_fup = FUP_ASYNC;
	if (type == ppt_tip_pge)
		pt_walk_begin(&pt->walk, ip);
	else if (!diversion)
		(type == ppt_tip ? pt_walk_jump : pt_walk_end)(&pt->walk, ip);
	else if (type == ppt_tip)
		pt_walk_divert(&pt->walk, pt->diverted_from, ip, diversion);
	else
		pt_walk_divert(
			&pt->walk, pt->diverted_from, ip,
			(ip || diversion == TRACE_TRANSACTION_ABORT ? diversion : TRACE_ASYNC) |
				TRACE_END);
}

static void apply_flow(struct pt_decoder *pt, const struct pt_packet *packet)
{
	bool is_tnt = packet->type == ppt_tnt_8 || packet->type == ppt_tnt_64;
	u64 ip = is_tnt ? 0 : expand_ip(pt, &packet->payload.ip);

	if (pt->in_status) {
		pt->status_ip = ip;
		return;
	}
	if (pt->walk.flow->trace->request.quick > 1)
		return;
	if (pt->start_ip && packet->type != ppt_tip_pge)
		pt_walk_resume(&pt->walk, pt->start_ip);
	pt->start_ip = 0;
	if (is_tnt)
		pt_walk_outcomes(&pt->walk, packet->payload.tnt.payload,
				 packet->payload.tnt.bit_size);
	else if (packet->type == ppt_fup)
		apply_fup(pt, ip);
	else
		apply_tip(pt, packet->type, ip);
}

static void apply_mode(struct pt_decoder *pt, const struct pt_packet_mode *mode)
{
	bool fup_follows = !pt->in_status && (pt->walk.state != WALK_OFF || pt->start_ip) &&
			   pt->next_fup != FUP_RESUMES;

	if (mode->leaf == pt_mol_exec) {
		pt->walk.next_isa = mode->bits.exec.csl ? ISA_X86_64 :
				    mode->bits.exec.csd ? ISA_X86_32 :
							  ISA_X86_16;
		/* It belongs to the next TIP, or a FUP says where interrupts were masked. */
		if (fup_follows && !pt->diversion)
			pt->next_fup = FUP_STATUS;
		return;
	}
	pt->next_in_transaction = mode->bits.tsx.intx;
	if (!fup_follows) {
		pt->walk.in_transaction = pt->next_in_transaction;
		return;
	}
	announce(pt, note_of(TRACE_EVENT_TRANSACTIONS, 0, 0), true);
	pt->note.flags = mode->bits.tsx.intx ? TRACE_IN_TRANSACTION : 0;
	if (mode->bits.tsx.abrt) {
		pt->note.flags = TRACE_BRANCH | TRACE_TRANSACTION_ABORT;
		pt->next_fup = FUP_ABORTS;
	}
}

static void apply_timing(struct pt_decoder *pt, const struct pt_packet *packet)
{
	struct flow *flow = pt->walk.flow;
	u64 tsc;

	/* In a guest these packets hold the guest's TSC, which is offset from the host's. */
	if ((packet->type == ppt_tsc || packet->type == ppt_tma) && pt->walk.next_in_guest)
		return;
	tsc = pt_time_apply(&pt->time, &pt->settings->rates, packet, flow->fragment->reference);
	if (tsc)
		flow_timestamp(flow, tsc);
	if (packet->type == ppt_cbr && !pt->in_status)
		note_core_ratio(pt, pt_walk_ip(&pt->walk));
}

static void apply_overflow(struct pt_decoder *pt)
{
	flow_gap(pt->walk.flow, GAP_OVERFLOW, pt_walk_ip(&pt->walk));
	pt_walk_lose(&pt->walk);
	pt->in_status = pt->walk.in_transaction = pt->next_in_transaction = false;
	pt->start_ip = pt->diversion = pt->block_item_size = 0;
	pt->next_fup = FUP_RESUMES;
}

static void apply_power(struct pt_decoder *pt, const struct pt_packet *packet)
{
	const struct pt_packet_mwait *mwait = &packet->payload.mwait;
	const struct pt_packet_pwre *entry = &packet->payload.pwre;
	const struct pt_packet_pwrx *wake = &packet->payload.pwrx;
	bool has_ip = packet->type == ppt_exstop && packet->payload.exstop.ip;
	struct step note = note_of(TRACE_EVENT_EXSTOP, has_ip, 0);

	if (packet->type == ppt_mwait)
		note = note_of(TRACE_EVENT_MWAIT, 0, mwait->hints | (u64)mwait->ext << 32);
	else if (packet->type == ppt_pwre)
		note = note_of(TRACE_EVENT_PWRE, 0,
			       entry->hw << 7 | entry->sub_state << 8 | entry->state << 12);
	else if (packet->type == ppt_pwrx)
		note = note_of(TRACE_EVENT_PWRX, 0,
			       wake->deepest | wake->last << 4 | wake->interrupt << 8 |
				       wake->store << 10 | wake->autonomous << 11);
	announce(pt, note, has_ip);
}

void pt_apply_packet(struct pt_decoder *pt, const struct pt_packet *packet, u64 position)
{
	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
	case ppt_fup:
		apply_flow(pt, packet);
		break;
	case ppt_tsc:
	case ppt_tma:
	case ppt_mtc:
	case ppt_cyc:
	case ppt_cbr:
		apply_timing(pt, packet);
		break;
	case ppt_psb:
		pt->in_status = true;
		pt->last_ip = pt->status_ip = 0;
		pt->status_position = position;
		break;
	case ppt_psbend:
		if (pt->in_status)
			end_status(pt);
		break;
	case ppt_mode:
		apply_mode(pt, &packet->payload.mode);
		break;
	case ppt_pip:
		pt->walk.next_in_guest = packet->payload.pip.nr;
		break;
	case ppt_ovf:
		apply_overflow(pt);
		break;
	case ppt_ptw:
		announce(pt,
			 note_of(TRACE_EVENT_PTWRITE, packet->payload.ptw.ip,
				 packet->payload.ptw.payload),
			 packet->payload.ptw.ip);
		break;
	case ppt_mwait:
	case ppt_pwre:
	case ppt_exstop:
	case ppt_pwrx:
		apply_power(pt, packet);
		break;
	default:
		break;
	}
}
