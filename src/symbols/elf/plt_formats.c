/* The instructions that bfd, gold, lld and mold put in a stub, up to its use of the slot. */
#include "base/bit_field.h"
#include "symbols/elf/plt.h"

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_ENDBR32 "\xf3\x0f\x1e\xfb"
#define X86_MOV_TO_R11D "\x41\xbb"
#define X86_MOV_TO_ECX "\xb9"
#define X86_BND_PREFIX "\xf2"
#define X86_JMP_THROUGH_MEMORY "\xff\x25"
#define X86_JMP_THROUGH_EBX "\xff\xa3"

#define ARM64_BTI_C "\x5f\x24\x03\xd5"
#define ARM64_ADRP_MASK 0x9f00001f
#define ARM64_ADRP_X16 0x90000010
#define ARM64_LDR_MASK 0xffc003ff
#define ARM64_LDR_X17_X16 0xf9400211
#define ARM64_PAGE_SIZE 4096

#define THUMB_BX_PC "\x78\x47"
#define ARM_OPERAND_BITS 12
#define ARM_ADD_IP_PC 0xe28fc
#define ARM_ADD_IP_IP 0xe28cc
#define ARM_LDR_PC_IP 0xe5bcf
#define ARM_JUMP_THROUGH_LITERAL 0xe59fc004 /* ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip] */
#define ARM_ADD_IP_IP_PC 0xe08cc00f
#define ARM_PC_AHEAD 8

#define S390_LARL_R1 "\xc0\x10"

#define RISCV_AUIPC_T3 0xe17
#define RISCV_LOAD_MASK 0xf8fff
#define RISCV_LOAD_T3_T3 0xe0e03

static bool accept(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	if (cursor_left(code) < size || memcmp(code->at, bytes, size) != 0)
		return false;
	cursor_skip(code, size);
	return true;
}

static bool decode_x86_64(struct cursor *code, u64 address, UNUSED u64 got, u64 *slot)
{
	const u8 *start = code->at;

	accept(code, X86_ENDBR64);
	if (accept(code, X86_MOV_TO_R11D))
		cursor_u32(code);
	accept(code, X86_BND_PREFIX);
	if (!accept(code, X86_JMP_THROUGH_MEMORY))
		return false;

	s32 displacement = (s32)cursor_u32(code);

	*slot = address + (code->at - start) + displacement;
	return true;
}

static bool decode_i386(struct cursor *code, UNUSED u64 address, u64 got, u64 *slot)
{
	accept(code, X86_ENDBR32);
	if (accept(code, X86_MOV_TO_ECX))
		cursor_u32(code);
	if (accept(code, X86_JMP_THROUGH_MEMORY))
		got = 0;
	else if (!accept(code, X86_JMP_THROUGH_EBX))
		return false;
	*slot = (u32)(got + cursor_u32(code));
	return true;
}

static bool decode_arm64(struct cursor *code, u64 address, UNUSED u64 got, u64 *slot)
{
	if (accept(code, ARM64_BTI_C))
		address += sizeof(u32);

	u32 adrp = cursor_u32(code), load = cursor_u32(code);
	s64 pages = signed_field(adrp, 5, 19) * 4 + bit_field(adrp, 29, 2);

	*slot = (address / ARM64_PAGE_SIZE + pages) * ARM64_PAGE_SIZE +
		bit_field(load, 10, 12) * sizeof(u64);
	return (adrp & ARM64_ADRP_MASK) == ARM64_ADRP_X16 &&
	       (load & ARM64_LDR_MASK) == ARM64_LDR_X17_X16;
}

static u32 arm_immediate(u32 instruction)
{
	u32 value = bit_field(instruction, 0, 8), rotation = bit_field(instruction, 8, 4) * 2;

	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

static bool decode_arm(struct cursor *code, u64 address, UNUSED u64 got, u64 *slot)
{
	if (accept(code, THUMB_BX_PC)) {
		cursor_u16(code);
		address += sizeof(u32);
	}

	u32 instruction = cursor_u32(code), target = address + ARM_PC_AHEAD;

	if (instruction == ARM_JUMP_THROUGH_LITERAL && cursor_u32(code) == ARM_ADD_IP_IP_PC) {
		cursor_u32(code);
		*slot = (u32)(target + sizeof(u32) + cursor_u32(code));
		return true;
	}
	if (instruction >> ARM_OPERAND_BITS != ARM_ADD_IP_PC)
		return false;
	do {
		target += arm_immediate(instruction);
		instruction = cursor_u32(code);
	} while (instruction >> ARM_OPERAND_BITS == ARM_ADD_IP_IP);
	*slot = target + bit_field(instruction, 0, ARM_OPERAND_BITS);
	return instruction >> ARM_OPERAND_BITS == ARM_LDR_PC_IP;
}

static bool decode_s390x(struct cursor *code, u64 address, UNUSED u64 got, u64 *slot)
{
	code->swap = !HOST_BIG_ENDIAN;
	if (!accept(code, S390_LARL_R1))
		return false;
	*slot = address + (s64)(s32)cursor_u32(code) * 2;
	return true;
}

static bool decode_riscv(struct cursor *code, u64 address, UNUSED u64 got, u64 *slot)
{
	u32 auipc = cursor_u32(code), load = cursor_u32(code);

	*slot = address + signed_field(auipc, 12, 20) * (1 << 12) + signed_field(load, 20, 12);
	return bit_field(auipc, 0, 12) == RISCV_AUIPC_T3 &&
	       (load & RISCV_LOAD_MASK) == RISCV_LOAD_T3_T3;
}

static const struct plt_format formats[] = {
	{ EM_X86_64, 8, 16, R_X86_64_IRELATIVE, decode_x86_64 },
	{ EM_386, 8, 16, R_386_IRELATIVE, decode_i386 },
	{ EM_AARCH64, 4, 24, R_AARCH64_IRELATIVE, decode_arm64 },
	{ EM_ARM, 4, 20, R_ARM_IRELATIVE, decode_arm },
	{ EM_S390, 16, 32, R_390_IRELATIVE, decode_s390x },
	{ EM_RISCV, 16, 16, R_RISCV_IRELATIVE, decode_riscv },
};

const struct plt_format *plt_format_of(u16 machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (formats[i].machine == machine)
			return &formats[i];
	}
	return NULL;
}
