/*
 * 32-bit Arm. Without DWARF rules, a return address is unwound by the exception tables. From an
 * interrupted instruction, the code is first simulated up to a call, where those hold, or a return.
 */
#include "unwind/arch/arm_code.h"
#include "unwind/arch/exidx.h"

#define FP 11
#define THUMB_BIT 1
#define MODE_SAMPLE_WORDS 8

static bool follows_call(const struct code_address *here)
{
	u32 code, before;

	if (!code_read_u32(here, -4, &code))
		return true;
	if (here->mode == THUMB_BIT)
		return thumb_is_narrow_call(code >> 16) ||
		       thumb_is_wide_call(code << 16 | code >> 16);
	/* Before ARMv5, `mov lr, pc` and a jump made an indirect call. */
	return arm_is_call(code) || (code_read_u32(here, -8, &before) && before == 0xe1a0e00f);
}

/* Samples lack the status register. But most Arm instructions have "always" as their top bits. */
static bool is_thumb(const struct code_address *here)
{
	size_t always = 0;
	u32 code;

	if (here->is_return || here->mode)
		return here->mode == THUMB_BIT;
	if (here->offset % sizeof(code))
		return true;
	for (s64 i = -MODE_SAMPLE_WORDS / 2; i < MODE_SAMPLE_WORDS / 2; i++)
		always += code_read_u32(here, i * 4, &code) && code >> 28 == 0xe;
	return always < MODE_SAMPLE_WORDS / 2;
}

static bool infer(const struct code_address *here, struct rule *rule)
{
	struct simulation state;

	simulation_init(&state, here->arch);
	if (here->is_return) {
		simulation_forget(&state, REGISTER_ARM_LR);
		if (exidx_finish(here, &state, rule))
			return true;
	}

	if (!is_thumb(here))
		return simulate_return(here, &arm_instructions, rule);

	/* That was a guess. Thumb code that is read as Arm code hardly ever reaches a return. */
	const struct instruction_set without_tables = { .execute = arm_instructions.execute };
	struct code_address bare = *here;

	bare.fde = NULL;
	if (!here->is_return && here->offset % sizeof(u32) == 0 &&
	    simulate_return(&bare, &without_tables, rule))
		return true;
	return simulate_return(here, &thumb_instructions, rule);
}

/* A 64-bit kernel gives a 32-bit task's registers their own numbers, but for the last. */
static const struct register_run registers[] = {
	{ 0, 0, REGISTER_ARM_PC + 1 },
	{ REGISTER_ARM64_PC, REGISTER_ARM_PC, 1 },
	{},
};

/* Each moves __NR_sigreturn or __NR_rt_sigreturn to r7 and traps: in Arm, Thumb and Thumb-2. */
static const struct trampoline trampolines[] = {
	{ "\x77\x70\xa0\xe3\x00\x00\x00\xef", .code_size = 8, .call_offset = 4, .context = 32 },
	{ "\xad\x70\xa0\xe3\x00\x00\x00\xef", .code_size = 8, .call_offset = 4, .context = 160 },
	{ "\x77\x27\x00\xdf", .code_size = 4, .call_offset = 2, .context = 32 },
	{ "\xad\x27\x00\xdf", .code_size = 4, .call_offset = 2, .context = 160 },
	{ "\x4f\xf0\x77\x07\x00\xdf", .code_size = 6, .call_offset = 4, .context = 32 },
	{ "\x4f\xf0\xad\x07\x00\xdf", .code_size = 6, .call_offset = 4, .context = 160 },
	{},
};

static const u8 context_slots[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

const struct unwind_arch unwind_arm = {
	.id = ARCH_ARM,
	.word_size = 4,
	.pc = REGISTER_ARM_PC,
	.sp = REGISTER_ARM_SP,
	.fp = FP,
	.link = REGISTER_ARM_LR,
	.mode_bits = THUMB_BIT,
	.plt_header_size = 20,
	.frame_record = { .exists = true, .ends_frame = true, .saved_fp = 0, .return_address = 4 },
	.registers = registers,
	.trampolines = trampolines,
	.context_slots = context_slots,
	.context_size = ARRAY_SIZE(context_slots),
	.follows_call = follows_call,
	.infer = infer,
};
