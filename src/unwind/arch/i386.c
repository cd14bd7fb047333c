#include "unwind/arch/x86_code.h"

/* DWARF's numbers. */
enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP
};

static const struct register_run registers[] = {
	{ REGISTER_X86_AX, EAX, 1 }, { REGISTER_X86_BX, EBX, 1 },
	{ REGISTER_X86_CX, ECX, 2 }, { REGISTER_X86_SI, ESI, 2 },
	{ REGISTER_X86_BP, EBP, 1 }, { REGISTER_X86_SP, ESP, 1 },
	{ REGISTER_X86_IP, EIP, 1 }, {},
};

static const struct trampoline trampolines[] = {
	/* pop %eax; mov $__NR_sigreturn, %eax; int $0x80 */
	{ "\x58\xb8\x77\x00\x00\x00\xcd\x80", .code_size = 8, .context = 20 },
	/* the same, after the pop */
	{ "\xb8\x77\x00\x00\x00\xcd\x80", .code_size = 7, .call_offset = 5, .context = 16 },
	/* mov $__NR_rt_sigreturn, %eax; int $0x80 */
	{ "\xb8\xad\x00\x00\x00\xcd\x80", .code_size = 7, .call_offset = 5, .context = 176 },
	{},
};

/* After the four segment registers. The gap holds the trap number and the error code. */
static const u8 context_slots[] = { EDI, ESI, EBP,	 ESP,	    EBX, EDX,
				    ECX, EAX, SLOT_NONE, SLOT_NONE, EIP };

const struct unwind_arch unwind_i386 = {
	.id = ARCH_I386,
	.word_size = 4,
	.pc = EIP,
	.sp = ESP,
	.fp = EBP,
	.link = SLOT_NONE,
	.frame_record = { .exists = true, .ends_frame = true, .saved_fp = 0, .return_address = 4 },
	.registers = registers,
	.trampolines = trampolines,
	.context_slots = context_slots,
	.context_size = ARRAY_SIZE(context_slots),
	.follows_call = x86_follows_call,
	.infer = x86_infer,
	.direct_callee = x86_direct_callee,
};
