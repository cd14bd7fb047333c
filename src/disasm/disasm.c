#include "disasm/disasm.h"

#include "disasm/llvm.h"
#include "disasm/risc.h"
#include "disasm/x86.h"

enum isa isa_of(enum arch arch, bool thumb)
{
	switch (arch) {
	case ARCH_X86_64:
		return ISA_X86_64;
	case ARCH_I386:
		return ISA_X86_32;
	case ARCH_ARM64:
		return ISA_ARM64;
	case ARCH_ARM:
		return thumb ? ISA_THUMB : ISA_ARM;
	case ARCH_S390X:
		return ISA_S390X;
	case ARCH_RISCV64:
		return ISA_RISCV64;
	case ARCH_PPC64:
	case ARCH_LOONGARCH64:
		return ISA_WORDS;
	default:
		return ISA_UNKNOWN;
	}
}

void disassembler_deinit(struct disassembler *disassembler)
{
	free(disassembler->x86);
	llvm_decoder_destroy(disassembler->llvm);
	free(disassembler->risc);
}

struct error *disassembler_prepare(struct disassembler *disassembler, enum isa isa)
{
	if (isa_is_x86(isa))
		return disassembler->x86 ? NULL : x86_decoder_create(&disassembler->x86);
	if (isa == ISA_UNKNOWN || isa == ISA_WORDS)
		return error_create(ERROR_UNSUPPORTED,
				    "there is no disassembler for its architecture");
	if (!disassembler->risc)
		TRY_ALLOC(disassembler->risc = calloc(1, sizeof(*disassembler->risc)));
	if (!disassembler->llvm)
		TRY(llvm_decoder_create(&disassembler->llvm));
	return llvm_decoder_prepare(disassembler->llvm, isa);
}

void disassemble(struct disassembler *disassembler, enum isa isa, struct bytes code, u64 address,
		 struct instruction *instruction, struct instruction_text *text)
{
	struct instruction_text unwanted;

	*instruction = (struct instruction){ .address = address };
	if (isa_is_x86(isa)) {
		x86_decode(disassembler->x86, isa, disassembler->syntax, code, instruction, text);
	} else {
		text = text ?: &unwanted;
		if (isa == ISA_THUMB && address != disassembler->risc->next_address)
			llvm_leave_it_block(disassembler->llvm);
		instruction->size = MIN(risc_size(isa, code), code.size);
		instruction->valid = llvm_decode(disassembler->llvm, isa, code, address, text);
		if (instruction->valid)
			risc_interpret(disassembler->risc, isa, instruction, text);
	}
	if (text && !instruction->valid)
		*text = (struct instruction_text){ .mnemonic = "(bad)" };
}

struct error *disassembler_measure(struct disassembler *disassembler, enum isa isa,
				   struct bytes code, size_t *size)
{
	struct instruction instruction;

	*size = 0;
	if (!code.size || isa == ISA_UNKNOWN)
		return NULL;
	if (!isa_is_x86(isa)) {
		*size = risc_size(isa, code) <= code.size ? risc_size(isa, code) : 0;
		return NULL;
	}
	TRY(disassembler_prepare(disassembler, isa));
	disassemble(disassembler, isa, code, 0, &instruction, NULL);
	*size = instruction.valid ? instruction.size : 0;
	return NULL;
}
