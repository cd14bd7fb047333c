/* s390x. Leaf functions save general registers in floating-point ones, so both are followed. */
#include "unwind/code.h"

#define LINK 14
#define DWARF_F0 16
/* Every frame begins with room for its callee's registers. */
#define SAVE_AREA_SIZE 160

static bool follows_call(const struct code_address *here)
{
	u8 code[6];

	if (!code_read(here, -(s64)sizeof(code), code, sizeof(code)))
		return true;
	return (code[0] == 0xc0 && code[1] == 0xe5) ||			  /* brasl %r14 */
	       (code[2] == 0xa7 && code[3] == 0xe5) || code[2] == 0x4d || /* bras %r14, bas */
	       code[4] == 0x0d;						  /* basr */
}

/* The end of an epilogue: at `br %r14`, or after the `lmg` that restores the stack pointer. */
static bool infer(const struct code_address *here, struct rule *rule)
{
	u8 code[8];

	if (here->is_return || !code_read(here, -6, code, sizeof(code)))
		return false;

	bool is_return = code[6] == 0x07 && code[7] == 0xfe;
	bool is_tail_call = code[0] == 0xeb && (code[1] & 0xf) == 0xf && code[5] == 0x04 &&
			    (code[6] == 0xc0 || code[6] == 0x07) && code[7] >> 4 == 0xf;

	if (is_return || is_tail_call)
		make_entry_rule(here->arch, rule);
	return is_return || is_tail_call;
}

/* DWARF numbers f0, f2, f4, f6, f1, f3, f5, f7, and then the upper eight in the same way. */
#define FLOAT(n)                                                                              \
	{                                                                                     \
		REGISTER_S390_F0 + (n), DWARF_F0 + (n) / 8 * 8 + (n) % 2 * 4 + (n) % 8 / 2, 1 \
	}

static const struct register_run registers[] = {
	{ 0, 0, REGISTER_S390_SP + 1 },
	{ REGISTER_S390_PC, SLOT_PC, 1 },
	FLOAT(0),
	FLOAT(1),
	FLOAT(2),
	FLOAT(3),
	FLOAT(4),
	FLOAT(5),
	FLOAT(6),
	FLOAT(7),
	FLOAT(8),
	FLOAT(9),
	FLOAT(10),
	FLOAT(11),
	FLOAT(12),
	FLOAT(13),
	FLOAT(14),
	FLOAT(15),
	{},
};

static const struct trampoline trampolines[] = {
	{ "\x0a\x77", .code_size = 2, .context = SAVE_AREA_SIZE + 16 },	 /* svc __NR_sigreturn */
	{ "\x0a\xad", .code_size = 2, .context = SAVE_AREA_SIZE + 176 }, /* svc __NR_rt_sigreturn */
	{},
};

static const u8 context_slots[] = { SLOT_NONE, SLOT_PC, 0, 1,  2,  3,  4,  5,  6,
				    7,	       8,	9, 10, 11, 12, 13, 14, 15 };

const struct unwind_arch unwind_s390x = {
	.id = ARCH_S390X,
	.word_size = 8,
	.pc = SLOT_PC,
	.sp = REGISTER_S390_SP,
	.fp = SLOT_NONE,
	.link = LINK,
	.cfa_bias = SAVE_AREA_SIZE,
	.registers = registers,
	.trampolines = trampolines,
	.context_slots = context_slots,
	.context_size = ARRAY_SIZE(context_slots),
	.follows_call = follows_call,
	.infer = infer,
};
