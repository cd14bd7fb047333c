/* arm64. Code without tables, such as the vdso of many kernels, is simulated up to its return. */
#include "unwind/simulation.h"

#define FIRST_CALLEE_SAVED 19
#define FP REGISTER_ARM64_FP
#define LR REGISTER_ARM64_LR
#define SP REGISTER_ARM64_SP
#define DWARF_VG 46

static bool is_call(u32 code)
{
	return (code & 0xfc000000) == 0x94000000 || /* bl */
	       (code & 0xfeff0000) == 0xd63f0000;   /* blr, blraa, blrab */
}

static bool follows_call(const struct code_address *here)
{
	u32 code;

	return here->offset % sizeof(code) == 0 &&
	       (!code_read_u32(here, -(s64)sizeof(code), &code) || is_call(code));
}

static struct successor decode_successor(u32 code)
{
	if (is_call(code))
		return (struct successor){ .kind = SUCCESSOR_CALL };
	if ((code & 0xfc000000) == 0x14000000) /* b */
		return (struct successor){ .kind = SUCCESSOR_JUMP,
					   .distance = signed_field(code, 0, 26) * 4 };
	if ((code & 0xff000000) == 0x54000000 || (code & 0x7e000000) == 0x34000000) /* b.cc, cbz */
		return (struct successor){ .kind = SUCCESSOR_BRANCH,
					   .distance = signed_field(code, 5, 19) * 4 };
	if ((code & 0x7e000000) == 0x36000000) /* tbz */
		return (struct successor){ .kind = SUCCESSOR_BRANCH,
					   .distance = signed_field(code, 5, 14) * 4 };
	if (code == 0xd65f03c0 || (code & 0xfffffbff) == 0xd65f0bff) /* ret, retaa, retab */
		return (struct successor){ .kind = SUCCESSOR_RETURN, .slot = LR };
	if ((code & 0xfe000000) == 0xd6000000) /* br, and ret through another register */
		return (struct successor){ .kind = SUCCESSOR_INDIRECT };
	if ((code & 0xffe0001f) == 0xd4200000 || code >> 16 == 0) /* brk, udf */
		return (struct successor){ .kind = SUCCESSOR_LOST };
	return (struct successor){ .kind = SUCCESSOR_NEXT };
}

struct access {
	bool is_load, writes_back, is_post_indexed;
	s64 offset;
	size_t word_count; /* 0 if it moves anything but whole general registers */
};

static bool decode_access(u32 code, struct access *access)
{
	bool is_vector = bit_field(code, 26, 1);
	u32 size = bit_field(code, 30, 2);

	*access = (struct access){ .is_load = bit_field(code, 22, 1) };
	if ((code & 0x3a000000) == 0x28000000) { /* ldp, stp */
		access->writes_back = bit_field(code, 23, 1);
		access->is_post_indexed = bit_field(code, 23, 2) == 1;
		access->offset =
			signed_field(code, 15, 7) * (is_vector ? 4 << size : 4 << size / 2);
		access->word_count = !is_vector && size == 2 ? 2 : 0;
	} else if ((code & 0x3b200400) == 0x38000400) { /* ldr, str with write-back */
		access->writes_back = true;
		access->is_post_indexed = !bit_field(code, 11, 1);
		access->offset = signed_field(code, 12, 9);
		access->word_count = !is_vector && size == 3;
	} else if ((code & 0xff800000) == 0xf9000000) { /* ldr, str */
		access->offset = bit_field(code, 10, 12) * 8;
		access->word_count = 1;
	} else {
		return false;
	}
	return true;
}

static void simulate_access(struct simulation *state, u32 code, const struct access *access)
{
	const u8 slots[] = { bit_field(code, 0, 5), bit_field(code, 10, 5) };
	u8 base = bit_field(code, 5, 5);
	bool on_stack = base == SP || base == FP;

	for (size_t i = 0; i < access->word_count; i++) {
		/* Here the stack pointer's number means the zero register. */
		if (slots[i] < FIRST_CALLEE_SAVED || slots[i] == SP)
			continue;
		if (on_stack)
			simulation_transfer(state, access->is_load, slots[i], base,
					    (access->is_post_indexed ? 0 : access->offset) + 8 * i);
		else if (access->is_load)
			simulation_forget(state, slots[i]);
	}
	if (on_stack && access->writes_back)
		simulation_add(state, base, base, access->offset);
}

static void simulate_arithmetic(struct simulation *state, u32 code)
{
	u8 slot = bit_field(code, 0, 5), source = bit_field(code, 5, 5);

	if (slot < FP)
		return;
	if ((code & 0xbf800000) == 0x91000000 && source >= FP) { /* add, sub with an immediate */
		s64 amount = (s64)bit_field(code, 10, 12) << 12 * bit_field(code, 22, 1);

		simulation_add(state, slot, source, bit_field(code, 30, 1) ? -amount : amount);
	} else if ((code & 0xbf800000) == 0x91000000 ||
		   (code & 0xbfe00000) == 0x8b200000 || /* add, sub with a register */
		   (code & 0xff800000) == 0x92000000 || /* and */
		   (code & 0xffa0f800) == 0x04205000 || /* addvl, addpl */
		   (slot != SP && (code & 0xffe0ffe0) == 0xaa0003e0)) { /* mov */
		simulation_forget(state, slot);
	}
}

static struct successor execute(const struct code_address *here, struct simulation *state)
{
	struct access access;
	u32 code;

	if (!code_read_u32(here, state->position, &code))
		return (struct successor){ .kind = SUCCESSOR_LOST };
	state->position += sizeof(code);
	if (decode_access(code, &access))
		simulate_access(state, code, &access);
	else
		simulate_arithmetic(state, code);
	return decode_successor(code);
}

static bool infer(const struct code_address *here, struct rule *rule)
{
	static const struct instruction_set a64 = { .execute = execute };

	return simulate_return(here, &a64, rule);
}

static const struct register_run registers[] = {
	{ 0, 0, SLOT_DWARF_COUNT },
	{ REGISTER_ARM64_PC, SLOT_PC, 1 },
	{ REGISTER_ARM64_VG, SLOT_VECTOR_LENGTH, 1 },
	{},
};

static const struct trampoline trampolines[] = {
	/* mov x8, #__NR_rt_sigreturn; svc #0 */
	{ "\x68\x11\x80\xd2\x01\x00\x00\xd4", .code_size = 8, .call_offset = 4, .context = 312 },
	{},
};

static const u8 context_slots[] = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10,
				    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				    22, 23, 24, 25, 26, 27, 28, FP, LR, SP, SLOT_PC };

const struct unwind_arch unwind_arm64 = {
	.id = ARCH_ARM64,
	.word_size = 8,
	.pc = SLOT_PC,
	.sp = SP,
	.fp = FP,
	.link = LR,
	.vector_length_column = DWARF_VG,
	.signs_returns = true,
	.plt_header_size = 32,
	.frame_record = { .exists = true, .saved_fp = 0, .return_address = 8 },
	.registers = registers,
	.trampolines = trampolines,
	.context_slots = context_slots,
	.context_size = ARRAY_SIZE(context_slots),
	.follows_call = follows_call,
	.infer = infer,
};
