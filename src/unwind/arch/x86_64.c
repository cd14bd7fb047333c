#include "unwind/arch/x86_code.h"
#include "unwind/arch/x86_prologue.h"

/* DWARF's numbers. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

static const struct register_run registers[] = {
	{ REGISTER_X86_AX, RAX, 1 }, { REGISTER_X86_BX, RBX, 1 },
	{ REGISTER_X86_CX, RCX, 1 }, { REGISTER_X86_DX, RDX, 1 },
	{ REGISTER_X86_SI, RSI, 4 }, { REGISTER_X86_IP, RIP, 1 },
	{ REGISTER_X86_R8, R8, 8 },  {},
};

static const struct trampoline trampolines[] = {
	/* mov $__NR_rt_sigreturn, %rax; syscall */
	{ "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", .code_size = 9, .call_offset = 7, .context = 40 },
	{},
};

static const u8 context_slots[] = { R8,	 R9,  R10, R11, R12, R13, R14, R15, RDI,
				    RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP };

const struct unwind_arch unwind_x86_64 = {
	.id = ARCH_X86_64,
	.word_size = 8,
	.pc = RIP,
	.sp = RSP,
	.fp = RBP,
	.link = SLOT_NONE,
	.frame_record = { .exists = true, .ends_frame = true, .saved_fp = 0, .return_address = 8 },
	.registers = registers,
	.trampolines = trampolines,
	.context_slots = context_slots,
	.context_size = ARRAY_SIZE(context_slots),
	.follows_call = x86_follows_call,
	.infer = x86_infer,
	.direct_callee = x86_direct_callee,
	.frame_size = x86_frame_size,
};
