/* CPU architectures as data: what we read is decided by the recording, never by the host. */
#pragma once

#include "base/common.h"

enum arch {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_I386,
	ARCH_ARM64,
	ARCH_ARM,
	ARCH_S390X,
	ARCH_RISCV64,
	ARCH_PPC64,
	ARCH_LOONGARCH64,
};

/* From uname's machine field. */
enum arch arch_from_name(const char *name);
enum arch arch_from_elf(u16 machine, bool is_64bit);
const char *arch_name(enum arch arch);
u16 arch_elf_machine(enum arch arch);
bool arch_is_64bit(enum arch arch);

/* The 32-bit architecture whose programs `arch` also runs, or `arch` itself. */
enum arch arch_compat(enum arch arch);
