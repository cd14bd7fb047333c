/* riscv64. The kernel samples the program counter in the place of x0, which is always zero. */
#include "perfdata/register_names.h"
#include "unwind/site.h"

#define RA 1
#define S0 8

static bool follows_call(const struct site *site)
{
	u32 code;

	if (!site_read_u32(site, -(s64)sizeof(code), &code))
		return true;
	return (code & 0xfff) == 0x0ef || (code & 0xfff) == 0x0e7 || /* jal ra, jalr ra */
	       (code >> 16 & 0xf07f) == 0x9002;			     /* c.jalr */
}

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

const struct target target_riscv64 = {
	.arch = ARCH_RISCV64,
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
};
