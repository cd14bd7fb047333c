/* riscv64. Older compilers give C code no tables by default, so that is simulated to its return. */
#include "unwind/simulation.h"

#define RA 1
#define SP REGISTER_RISCV_SP
#define S0 8

static bool follows_call(const struct code_address *here)
{
	u32 code;

	if (!code_read_u32(here, -(s64)sizeof(code), &code))
		return true;
	return (code & 0xfff) == 0x0ef || (code & 0xfff) == 0x0e7 || /* jal ra, jalr ra */
	       (code >> 16 & 0xf07f) == 0x9002;			     /* c.jalr */
}

static const struct successor next = { .kind = SUCCESSOR_NEXT };

static struct successor add(struct simulation *state, u8 slot, u8 source, s64 addend)
{
	if (slot != SP && slot != S0)
		return next;
	if (source == SP || source == S0)
		simulation_add(state, slot, source, addend);
	else
		simulation_forget(state, slot);
	return next;
}

static struct successor overwrite(struct simulation *state, u8 slot)
{
	return add(state, slot, 0, 0);
}

static struct successor transfer(struct simulation *state, bool is_load, u8 slot, s64 offset)
{
	/* ra, sp, s0, s1 and s2 to s11 */
	const u32 preserved = BIT(RA) | BIT(SP) | BIT(S0) | BIT(S0 + 1) | 0x3ff << 18;

	if (preserved & BIT(slot))
		simulation_transfer(state, is_load, slot, SP, offset);
	return next;
}

static struct successor jump_through(u8 link, u8 slot)
{
	if (link)
		return (struct successor){ .kind = link == RA ? SUCCESSOR_CALL : SUCCESSOR_LOST };
	return (struct successor){ .kind = slot == RA ? SUCCESSOR_RETURN : SUCCESSOR_INDIRECT,
				   .slot = RA };
}

static unsigned int base36_digit(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

/*
 * Gathers a scattered immediate. From bit `top` of the code down, each digit of `places` says where
 * that bit goes, and a dot that it is no part. The first is the sign, if there is one.
 */
static s64 gather(u32 code, unsigned int top, const char *places, bool is_signed)
{
	u32 value = 0;

	for (const char *place = places; *place; place++, top--) {
		if (*place != '.')
			value |= bit_field(code, top, 1) << base36_digit(*place);
	}
	return is_signed ? sign_extend(value, base36_digit(places[0]) + 1) : value;
}

static struct successor execute_wide(struct simulation *state, u32 code)
{
	u8 slot = bit_field(code, 7, 5), source = bit_field(code, 15, 5);

	if ((code & 0x707f) == 0x0013) /* addi */
		return add(state, slot, source, signed_field(code, 20, 12));
	if ((code & 0x707f) == 0x3003 && source == SP) /* ld */
		return transfer(state, true, slot, signed_field(code, 20, 12));
	if ((code & 0x707f) == 0x3023 && source == SP) /* sd */
		return transfer(state, false, bit_field(code, 20, 5),
				signed_field(code, 25, 7) * 32 + slot);
	switch (code & 0x7f) {
	case 0x67: /* jalr */
		return jump_through(slot, source);
	case 0x6f: /* jal */
		if (slot)
			return jump_through(slot, 0);
		return (struct successor){ .kind = SUCCESSOR_JUMP,
					   .distance =
						   gather(code, 31, "ka987654321bjihgfedc", true) };
	case 0x63: /* beq and its like */
		return (struct successor){ .kind = SUCCESSOR_BRANCH,
					   .distance = gather(code, 31, "ca98765.............4321b",
							      true) };
	case 0x03: /* other loads and arithmetic */
	case 0x13:
	case 0x33:
		return overwrite(state, slot);
	default:
		return next;
	}
}

static struct successor execute_compressed(struct simulation *state, u16 code)
{
	u8 slot = bit_field(code, 7, 5), source = bit_field(code, 2, 5);

	if (code == 0 || code == 0x9002) /* illegal, ebreak */
		return (struct successor){ .kind = SUCCESSOR_LOST };
	switch (code & 0xe003) {
	case 0x0000: /* addi4spn */
		return add(state, S0 + bit_field(code, 2, 3), SP,
			   gather(code, 12, "54987623", false));
	case 0x0001: /* addi */
		return add(state, slot, slot, gather(code, 12, "5.....43210", true));
	case 0x6001: /* addi16sp, lui */
		return slot == SP ? add(state, SP, SP, gather(code, 12, "9.....46875", true)) :
				    next;
	case 0x6002: /* ldsp */
		return transfer(state, true, slot, gather(code, 12, "5.....43876", false));
	case 0xe002: /* sdsp */
		return transfer(state, false, source, gather(code, 12, "543876", false));
	case 0xa001: /* j */
		return (struct successor){ .kind = SUCCESSOR_JUMP,
					   .distance = gather(code, 12, "b498a673215", true) };
	case 0xc001: /* beqz, bnez */
	case 0xe001:
		return (struct successor){ .kind = SUCCESSOR_BRANCH,
					   .distance = gather(code, 12, "843...76215", true) };
	case 0x8002: /* jr, jalr; mv, add */
		if (!source)
			return jump_through(bit_field(code, 12, 1), slot);
		return bit_field(code, 12, 1) ? overwrite(state, slot) :
						add(state, slot, source, 0);
	default:
		return next;
	}
}

static struct successor execute(const struct code_address *here, struct simulation *state)
{
	s64 position = state->position;
	u16 half;
	u32 code;

	if (code_read_u16(here, position, &half) && bit_field(half, 0, 2) != 3) {
		state->position += sizeof(half);
		return execute_compressed(state, half);
	}
	state->position += sizeof(code);
	return code_read_u32(here, position, &code) ? execute_wide(state, code) :
						      (struct successor){ .kind = SUCCESSOR_LOST };
}

static bool infer(const struct code_address *here, struct rule *rule)
{
	static const struct instruction_set rv64 = { .execute = execute };

	return simulate_return(here, &rv64, rule);
}

/* The kernel samples the program counter in the place of x0, which is always zero. */
static const struct register_run registers[] = {
	{ REGISTER_RISCV_PC, SLOT_PC, 1 },
	{ RA, RA, SLOT_DWARF_COUNT - 1 },
	{},
};

static const struct trampoline trampolines[] = {
	/* li a7, __NR_rt_sigreturn; ecall */
	{ "\x93\x08\xb0\x08\x73\x00\x00\x00", .code_size = 8, .call_offset = 4, .context = 304 },
	{},
};

static const u8 context_slots[] = { SLOT_PC, 1,	 2,  3,	 4,  5,	 6,  7,	 8,  9,	 10,
				    11,	     12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				    22,	     23, 24, 25, 26, 27, 28, 29, 30, 31 };

const struct unwind_arch unwind_riscv64 = {
	.id = ARCH_RISCV64,
	.word_size = 8,
	.pc = SLOT_PC,
	.sp = REGISTER_RISCV_SP,
	.fp = S0,
	.link = RA,
	.frame_record = { .exists = true,
			  .ends_frame = true,
			  .saved_fp = -16,
			  .return_address = -8 },
	.registers = registers,
	.trampolines = trampolines,
	.context_slots = context_slots,
	.context_size = ARRAY_SIZE(context_slots),
	.follows_call = follows_call,
	.infer = infer,
};
