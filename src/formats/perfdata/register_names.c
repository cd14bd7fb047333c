#include "formats/perfdata/register_names.h"

/* DS, ES, FS and GS, which a 64-bit kernel refuses. */
#define X86_DATA_SEGMENTS (UINT64_C(0xf) << 12)

/* clang-format off */
/* An XMM register takes two numbers. */
static const char *const x86_names[REGISTER_NUMBERS] = {
	"AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS", "DS", "ES",
	"FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15", [32] = "XMM0", "XMM0",
	"XMM1", "XMM1", "XMM2", "XMM2", "XMM3", "XMM3", "XMM4", "XMM4", "XMM5", "XMM5", "XMM6",
	"XMM6", "XMM7", "XMM7", "XMM8", "XMM8", "XMM9", "XMM9", "XMM10", "XMM10", "XMM11",
	"XMM11", "XMM12", "XMM12", "XMM13", "XMM13", "XMM14", "XMM14", "XMM15", "XMM15",
};

static const char *const arm64_names[REGISTER_NUMBERS] = {
	"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
	"x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
	"x27", "x28", "x29", "lr", "sp", "pc", [REGISTER_ARM64_VG] = "vg",
};

static const char *const arm_names[REGISTER_NUMBERS] = {
	"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "fp", "ip", "sp", "lr",
	"pc",
};

static const char *const s390_names[REGISTER_NUMBERS] = {
	"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13",
	"R14", "R15", "FP0", "FP1", "FP2", "FP3", "FP4", "FP5", "FP6", "FP7", "FP8", "FP9",
	"FP10", "FP11", "FP12", "FP13", "FP14", "FP15", "MASK", "PC",
};

static const char *const riscv_names[REGISTER_NUMBERS] = {
	"pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
	"a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3",
	"t4", "t5", "t6",
};

static const char *const powerpc_names[REGISTER_NUMBERS] = {
	"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13",
	"r14", "r15", "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26",
	"r27", "r28", "r29", "r30", "r31", "nip", "msr", "orig_r3", "ctr", "link", "xer", "ccr",
	"softe", "trap", "dar", "dsisr", "sier", "mmcra", "mmcr0", "mmcr1", "mmcr2", "mmcr3",
	"sier2", "sier3", "pmc1", "pmc2", "pmc3", "pmc4", "pmc5", "pmc6", "sdar", "siar",
};

static const char *const loongarch_names[REGISTER_NUMBERS] = {
	"PC", "%r1", "%r2", "%r3", "%r4", "%r5", "%r6", "%r7", "%r8", "%r9", "%r10", "%r11",
	"%r12", "%r13", "%r14", "%r15", "%r16", "%r17", "%r18", "%r19", "%r20", "%r21", "%r22",
	"%r23", "%r24", "%r25", "%r26", "%r27", "%r28", "%r29", "%r30", "%r31",
};
/* clang-format on */

static const struct {
	const char *const *names;
	u64 general;
} sets[] = {
	[ARCH_X86_64] = { x86_names, (BIT(24) - 1) & ~X86_DATA_SEGMENTS },
	[ARCH_I386] = { x86_names, BIT(16) - 1 },
	[ARCH_ARM64] = { arm64_names, BIT(33) - 1 },
	[ARCH_ARM] = { arm_names, BIT(16) - 1 },
	[ARCH_S390X] = { s390_names, BIT(34) - 1 },
	[ARCH_RISCV64] = { riscv_names, BIT(32) - 1 },
	[ARCH_PPC64] = { powerpc_names, BIT(45) - 1 },
	[ARCH_LOONGARCH64] = { loongarch_names, BIT(32) - 1 },
};

const char *register_name(enum arch arch, unsigned int number)
{
	if (arch >= ARRAY_SIZE(sets) || !sets[arch].names || number >= REGISTER_NUMBERS)
		return NULL;
	return sets[arch].names[number];
}

u64 register_mask_general(enum arch arch)
{
	return arch < ARRAY_SIZE(sets) ? sets[arch].general : 0;
}

unsigned int register_stack_pointer(enum arch arch)
{
	switch (arch) {
	case ARCH_X86_64:
	case ARCH_I386:
		return REGISTER_X86_SP;
	case ARCH_ARM64:
		return REGISTER_ARM64_SP;
	case ARCH_ARM:
		return REGISTER_ARM_SP;
	case ARCH_S390X:
		return REGISTER_S390_SP;
	case ARCH_RISCV64:
		return REGISTER_RISCV_SP;
	default:
		return REGISTER_NUMBERS;
	}
}

unsigned int register_program_counter(enum arch arch)
{
	switch (arch) {
	case ARCH_X86_64:
	case ARCH_I386:
		return REGISTER_X86_IP;
	case ARCH_ARM64:
		return REGISTER_ARM64_PC;
	case ARCH_ARM:
		return REGISTER_ARM_PC;
	case ARCH_S390X:
		return REGISTER_S390_PC;
	case ARCH_RISCV64:
		return REGISTER_RISCV_PC;
	default:
		return REGISTER_NUMBERS;
	}
}
