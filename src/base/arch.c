#include "base/arch.h"

#include <elf.h>

static const struct {
	const char *name;
	u16 machine;
	bool is_64bit;
	enum arch compat;
} arches[] = {
	[ARCH_UNKNOWN] = { "unknown", EM_NONE, true, ARCH_UNKNOWN },
	[ARCH_X86_64] = { "x86_64", EM_X86_64, true, ARCH_I386 },
	[ARCH_I386] = { "i386", EM_386, false, ARCH_I386 },
	[ARCH_ARM64] = { "aarch64", EM_AARCH64, true, ARCH_ARM },
	[ARCH_ARM] = { "arm", EM_ARM, false, ARCH_ARM },
	[ARCH_S390X] = { "s390x", EM_S390, true, ARCH_S390X },
	[ARCH_RISCV64] = { "riscv64", EM_RISCV, true, ARCH_RISCV64 },
	[ARCH_PPC64] = { "ppc64", EM_PPC64, true, ARCH_PPC64 },
	[ARCH_LOONGARCH64] = { "loongarch64", EM_LOONGARCH, true, ARCH_LOONGARCH64 },
};

enum arch arch_from_name(const char *name)
{
	if (starts_with(name, "arm64"))
		return ARCH_ARM64;
	if (strcmp(name, "x86") == 0 || (name[0] == 'i' && ends_with(name, "86")))
		return ARCH_I386;
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++) {
		if (starts_with(name, arches[i].name))
			return i;
	}
	return ARCH_UNKNOWN;
}

enum arch arch_from_elf(u16 machine, bool is_64bit)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++) {
		/* x32 is 64-bit code in a 32-bit file. */
		if (arches[i].machine == machine &&
		    (arches[i].is_64bit == is_64bit || machine == EM_X86_64))
			return i;
	}
	return ARCH_UNKNOWN;
}

const char *arch_name(enum arch arch)
{
	return arches[arch].name;
}

u16 arch_elf_machine(enum arch arch)
{
	return arches[arch].machine;
}

bool arch_is_64bit(enum arch arch)
{
	return arches[arch].is_64bit;
}

enum arch arch_compat(enum arch arch)
{
	return arches[arch].compat;
}
