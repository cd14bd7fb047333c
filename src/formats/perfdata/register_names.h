/* The kernel's numbers for sampled registers, and perf's names for them. */
#pragma once

#include "base/arch.h"

#define REGISTER_NUMBERS 64

/* Those that code refers to. */
enum register_number {
	REGISTER_X86_AX = 0,
	REGISTER_X86_BX,
	REGISTER_X86_CX,
	REGISTER_X86_DX,
	REGISTER_X86_SI,
	REGISTER_X86_DI,
	REGISTER_X86_BP,
	REGISTER_X86_SP,
	REGISTER_X86_IP,
	REGISTER_X86_CS = 10,
	REGISTER_X86_R8 = 16,
	REGISTER_ARM_SP = 13,
	REGISTER_ARM_LR,
	REGISTER_ARM_PC,
	REGISTER_ARM64_FP = 29,
	REGISTER_ARM64_LR,
	REGISTER_ARM64_SP,
	REGISTER_ARM64_PC,
	REGISTER_ARM64_VG = 46, /* SVE's vector length; only CPUs with SVE can sample it */
	REGISTER_S390_SP = 15,
	REGISTER_S390_F0,
	REGISTER_S390_PC = 33,
	REGISTER_RISCV_PC = 0,
	REGISTER_RISCV_SP = 2,
};

/* As `script` prints it; `record` takes it in either case. NULL if there is no such register. */
const char *register_name(enum arch arch, unsigned int number);

/* What every kernel of the architecture can sample, and what unwinding asks for. */
u64 register_mask_general(enum arch arch);

/* REGISTER_NUMBERS for an architecture that we do not unwind. */
unsigned int register_stack_pointer(enum arch arch);
unsigned int register_program_counter(enum arch arch);
