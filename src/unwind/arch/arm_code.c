/* A conditional instruction that is no branch is taken as executed: that is one possible path. */
#include "unwind/arch/arm_code.h"

#include "unwind/arch/exidx.h"

#define FIRST_CALLEE_SAVED 4
/* Thumb cannot realign the stack pointer, or compute it from another, but through this one. */
#define THUMB_SCRATCH 4
#define THUMB_FP 7
#define ARM_FP 11
#define SP REGISTER_ARM_SP
#define LR REGISTER_ARM_LR
#define PC REGISTER_ARM_PC
#define ALWAYS 0xe

static const struct successor next = { .kind = SUCCESSOR_NEXT }, lost = { .kind = SUCCESSOR_LOST },
			      call = { .kind = SUCCESSOR_CALL };

static struct successor return_through(u8 slot)
{
	return (struct successor){ .kind = SUCCESSOR_RETURN, .slot = slot };
}

static struct successor branch(bool is_conditional, s64 distance)
{
	return (struct successor){ .kind = is_conditional ? SUCCESSOR_BRANCH : SUCCESSOR_JUMP,
				   .distance = distance };
}

static bool is_frame_register(u8 slot)
{
	return slot == SP || slot == THUMB_FP || slot == ARM_FP || slot == THUMB_SCRATCH;
}

/* For an instruction that we do not model. */
static struct successor overwrite(struct simulation *state, u8 slot)
{
	if (slot == SP || slot == THUMB_SCRATCH)
		simulation_forget(state, slot);
	return slot == PC ? lost : next;
}

static struct successor add(struct simulation *state, u8 slot, u8 source, s64 addend)
{
	if (slot == PC && source == LR && !addend)
		return return_through(LR);
	if (slot == PC)
		return (struct successor){ .kind = SUCCESSOR_INDIRECT };
	if (!is_frame_register(slot) || !is_frame_register(source))
		return overwrite(state, slot);
	simulation_add(state, slot, source, addend);
	return next;
}

static struct successor push(struct simulation *state, u32 slots)
{
	simulation_push(state, slots);
	return next;
}

static struct successor pop(struct simulation *state, u32 slots)
{
	simulation_pop(state, slots);
	return slots & BIT(PC) ? return_through(PC) : next;
}

/* A load or store of one or two registers, based on the stack pointer. */
struct access {
	bool is_load, is_indexed, is_upward, writes_back;
	u32 distance;
	size_t count;
	u8 slots[2];
};

static struct successor access_stack(struct simulation *state, struct access access)
{
	s64 offset = access.is_upward ? access.distance : -(s64)access.distance;

	for (size_t i = 0; i < access.count; i++) {
		if (access.slots[i] >= FIRST_CALLEE_SAVED)
			simulation_transfer(state, access.is_load, access.slots[i], SP,
					    (access.is_indexed ? offset : 0) + 4 * i);
	}
	if (access.writes_back || !access.is_indexed)
		simulation_add(state, SP, SP, offset);
	if (!access.is_load || access.slots[0] != PC)
		return next;
	return access.is_indexed ? lost : return_through(PC);
}

/* Most encodings have their P, U and W bits in the same places. */
static struct access usual_access(u32 code, bool is_load, u32 distance)
{
	return (struct access){ .is_load = is_load,
				.is_indexed = bit_field(code, 24, 1),
				.is_upward = bit_field(code, 23, 1),
				.writes_back = bit_field(code, 21, 1),
				.distance = distance,
				.count = 1,
				.slots = { bit_field(code, 12, 4) } };
}

static struct successor access_pair(struct simulation *state, struct access access, u8 second)
{
	access.count = 2;
	access.slots[1] = second % (PC + 1);
	return access_stack(state, access);
}

/* These are the same in both sets, but for Arm's condition on top. */
static bool execute_shared(struct simulation *state, u32 code, struct successor *successor)
{
	if ((code & 0x0fff0000) == 0x092d0000) /* push */
		*successor = push(state, (u16)code);
	else if ((code & 0x0fff0000) == 0x08bd0000) /* pop */
		*successor = pop(state, (u16)code);
	else if ((code & 0x0fbf0e00) == 0x0d2d0a00) /* vpush */
		*successor = add(state, SP, SP, -4 * (u8)code);
	else if ((code & 0x0fbf0e00) == 0x0cbd0a00) /* vpop */
		*successor = add(state, SP, SP, 4 * (u8)code);
	else
		return false;
	return true;
}

static u32 rotate_right(u32 value, unsigned int count)
{
	return count ? value >> count | value << (32 - count) : value;
}

bool arm_is_call(u32 code)
{
	return (code & 0x0f000000) == 0x0b000000 || /* bl */
	       (code & 0xfe000000) == 0xfa000000 || /* blx to an address */
	       (code & 0x0ffffff0) == 0x012fff30;   /* blx to a register */
}

static struct successor execute_arm_word(struct simulation *state, u32 code)
{
	u8 slot = bit_field(code, 12, 4), source = bit_field(code, 16, 4);
	s64 constant = rotate_right((u8)code, 2 * bit_field(code, 8, 4));
	struct successor successor;

	if (arm_is_call(code))
		return call;
	if (code >> 28 > ALWAYS || (code & 0x0fb0f000) == 0x0320f000) /* barriers, NEON; hints */
		return next;
	if (execute_shared(state, code, &successor))
		return successor;
	if ((code & 0x0f000000) == 0x0a000000) /* b */
		return branch(code >> 28 != ALWAYS, 8 + signed_field(code, 0, 24) * 4);
	if ((code & 0x0ffffff0) == 0x012fff10) /* bx */
		return add(state, PC, bit_field(code, 0, 4), 0);
	if ((code & 0x0fef0ff0) == 0x01a00000) /* mov */
		return add(state, slot, bit_field(code, 0, 4), 0);
	if ((code & 0x0fe00000) == 0x02800000) /* add */
		return add(state, slot, source, constant);
	if ((code & 0x0fe00000) == 0x02400000) /* sub */
		return add(state, slot, source, -constant);
	if ((code & 0x0e4f0000) == 0x040d0000) /* ldr, str */
		return access_stack(
			state, usual_access(code, bit_field(code, 20, 1), bit_field(code, 0, 12)));
	if ((code & 0x0e5f00d0) == 0x004d00d0) /* ldrd, strd */
		return access_pair(state,
				   usual_access(code, !bit_field(code, 5, 1),
						bit_field(code, 8, 4) << 4 | bit_field(code, 0, 4)),
				   slot + 1);
	/* add pc, pc: a table of jumps or of unrolled code follows, and any entry of it will do. */
	if ((code & 0x0ffff010) == 0x008ff000)
		return next;
	if ((code & 0x0ff000f0) == 0x07f000f0 ||			       /* udf */
	    ((code & 0x0e100000) == 0x08100000 && code & (BIT(SP) | BIT(PC)))) /* other ldm */
		return lost;
	if ((code & 0x0e000010) == 0x06000010) /* media instructions */
		return next;
	if ((code & 0x0c000000) == 0 || (code & 0x0c100000) == 0x04100000) /* arithmetic, loads */
		return overwrite(state, slot);
	return next;
}

static struct successor execute_arm(const struct code_address *here, struct simulation *state)
{
	u32 code;

	if (!code_read_u32(here, state->position, &code))
		return lost;
	state->position += sizeof(code);
	return execute_arm_word(state, code);
}

bool thumb_is_narrow_call(u16 code)
{
	return (code & 0xff87) == 0x4780;
}

static struct successor execute_narrow(struct simulation *state, u16 code)
{
	u8 low_slot = bit_field(code, 8, 3), constant = code;
	u8 high_slot = bit_field(code, 7, 1) << 3 | bit_field(code, 0, 3);

	if (thumb_is_narrow_call(code))
		return call;
	if ((code & 0xfe00) == 0xb400)
		return push(state, constant | bit_field(code, 8, 1) << LR);
	if ((code & 0xfe00) == 0xbc00)
		return pop(state, constant | bit_field(code, 8, 1) << PC);
	if ((code & 0xff00) == 0xb000) /* add sp, sub sp */
		return add(state, SP, SP, (s64)bit_field(code, 0, 7) * (code & 0x80 ? -4 : 4));
	if ((code & 0xf800) == 0xa800) /* add rd, sp */
		return add(state, low_slot, SP, constant * 4);
	if ((code & 0xf800) == 0x3000) /* adds */
		return add(state, low_slot, low_slot, constant);
	if ((code & 0xfe00) == 0x1e00) /* subs, with three bits */
		return add(state, bit_field(code, 0, 3), bit_field(code, 3, 3),
			   -(s64)bit_field(code, 6, 3));
	if ((code & 0xf800) == 0x3800) /* subs */
		return add(state, low_slot, low_slot, -constant);
	if ((code & 0xfe00) == 0x1c00) /* adds, with three bits */
		return add(state, bit_field(code, 0, 3), bit_field(code, 3, 3),
			   bit_field(code, 6, 3));
	if ((code & 0xff00) == 0x4600) /* mov */
		return add(state, high_slot, bit_field(code, 3, 4), 0);
	if ((code & 0xff00) == 0x4400) /* add, with a register */
		return overwrite(state, high_slot);
	if ((code & 0xff87) == 0x4700) /* bx */
		return add(state, PC, bit_field(code, 3, 4), 0);
	if ((code & 0xf500) == 0xb100) /* cbz, cbnz */
		return branch(true, 4 + (bit_field(code, 9, 1) << 6 | bit_field(code, 3, 5) << 1));
	if ((code & 0xff00) == 0xde00) /* udf */
		return lost;
	if ((code & 0xf000) == 0xd000 && bit_field(code, 8, 4) < ALWAYS)
		return branch(true, 4 + signed_field(code, 0, 8) * 2);
	if ((code & 0xf800) == 0xe000)
		return branch(false, 4 + signed_field(code, 0, 11) * 2);
	return next;
}

bool thumb_is_wide_call(u32 code)
{
	return (code & 0xf800c000) == 0xf000c000;
}

static struct successor wide_branch(u32 code)
{
	u32 sign = bit_field(code, 26, 1), j1 = bit_field(code, 13, 1), j2 = bit_field(code, 11, 1);
	u32 low = bit_field(code, 0, 11) << 1;

	if (bit_field(code, 12, 1))
		return branch(false,
			      4 + sign_extend(sign << 24 | (j1 == sign) << 23 | (j2 == sign) << 22 |
						      bit_field(code, 16, 10) << 12 | low,
					      25));
	if (bit_field(code, 22, 4) >= ALWAYS) /* barriers and hints */
		return next;
	return branch(true, 4 + sign_extend(sign << 20 | j2 << 19 | j1 << 18 |
						    bit_field(code, 16, 6) << 12 | low,
					    21));
}

static struct successor wide_arithmetic(struct simulation *state, u32 code)
{
	u8 slot = bit_field(code, 8, 4), source = bit_field(code, 16, 4);
	u32 plain = bit_field(code, 26, 1) << 11 | bit_field(code, 12, 3) << 8 | (u8)code;
	/* Repeated byte patterns come out wrong, but they are no sizes of frames. */
	s64 modified = plain >> 10 ? rotate_right(0x80 | (u8)code, plain >> 7) : plain;

	if (slot == PC) /* comparisons */
		return next;
	if ((code & 0xfbe00000) == 0xf1000000) /* add.w */
		return add(state, slot, source, modified);
	if ((code & 0xfbe00000) == 0xf1a00000) /* sub.w */
		return add(state, slot, source, -modified);
	if ((code & 0xfbf00000) == 0xf2000000) /* addw */
		return add(state, slot, source, plain);
	if ((code & 0xfbf00000) == 0xf2a00000) /* subw */
		return add(state, slot, source, -(s64)plain);
	return overwrite(state, slot);
}

static struct successor execute_wide(struct simulation *state, u32 code)
{
	struct access access = usual_access(code, bit_field(code, 20, 1), (u8)code);
	struct successor successor;

	if (thumb_is_wide_call(code))
		return call;
	if (code >> 28 == ALWAYS && execute_shared(state, code, &successor))
		return successor;
	if ((code & 0xf8008000) == 0xf0008000)
		return wide_branch(code);
	if ((code & 0xf8008000) == 0xf0000000 || (code & 0xfe000000) == 0xea000000)
		return wide_arithmetic(state, code);
	if ((code & 0xfe4f0000) == 0xe84d0000 && (access.is_indexed || access.writes_back)) {
		access.distance *= 4; /* ldrd, strd */
		return access_pair(state, access, bit_field(code, 8, 4));
	}
	if ((code & 0xffef0800) == 0xf84d0800) { /* ldr, str with 8 bits */
		access.is_indexed = bit_field(code, 10, 1);
		access.is_upward = bit_field(code, 9, 1);
		access.writes_back = bit_field(code, 8, 1);
		return access_stack(state, access);
	}
	if ((code & 0xffef0000) == 0xf8cd0000) { /* ldr, str with 12 bits */
		access.is_indexed = true;
		access.distance = bit_field(code, 0, 12);
		return access_stack(state, access);
	}
	if ((code & 0xfff0ffe0) == 0xe8d0f000) /* tbb, tbh */
		return (struct successor){ .kind = SUCCESSOR_SWITCH };
	if ((code & 0xff700000) == 0xf8500000) /* other ldr */
		return overwrite(state, access.slots[0]);
	return next;
}

static struct successor execute_thumb(const struct code_address *here, struct simulation *state)
{
	u16 first, second;

	if (!code_read_u16(here, state->position, &first))
		return lost;
	state->position += sizeof(first);
	if (first < 0xe800)
		return execute_narrow(state, first);
	if (!code_read_u16(here, state->position, &second))
		return lost;
	state->position += sizeof(second);
	return execute_wide(state, (u32)first << 16 | second);
}

const struct instruction_set arm_instructions = { execute_arm, exidx_finish };
const struct instruction_set thumb_instructions = { execute_thumb, exidx_finish };
