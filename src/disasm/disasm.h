/*
 * This folder turns machine code into instructions: their sizes, where they lead, and their text.
 * It knows bytes and addresses only. Names, objects and recordings belong to its callers.
 *
 * Two libraries do the work, and each is loaded when the first instruction needs it.
 *
 * - Zydis decodes x86 (x86.c). It starts in a millisecond and tells what an instruction does
 *   without making text, which the decoders of Intel's traces depend on. x86_text.c spells its
 *   instructions as the GNU tools do.
 * - LLVM decodes the other architectures (llvm.c). Its C interface gives nothing but text, so
 *   risc.c reads the branches and their targets out of that.
 *
 * A disassembler belongs to one thread at a time.
 */
#pragma once

#include "base/arch.h"
#include "base/error.h"

#define MAX_INSTRUCTION_SIZE 15

/* An instruction set. Some architectures have several. */
enum isa {
	ISA_UNKNOWN,
	ISA_X86_64,
	ISA_X86_32,
	ISA_X86_16,
	ISA_ARM64,
	ISA_ARM,
	ISA_THUMB,
	ISA_S390X,
	ISA_RISCV64,
	ISA_WORDS, /* of any other architecture whose instructions all take four bytes */
	ISA_COUNT,
};

enum isa isa_of(enum arch arch, bool thumb);

static inline bool isa_is_x86(enum isa isa)
{
	return isa >= ISA_X86_64 && isa <= ISA_X86_16;
}

/* How an instruction passes control on, if not to the next one. */
enum transfer {
	TRANSFER_NONE,
	TRANSFER_JUMP,
	TRANSFER_CALL,
	TRANSFER_RETURN,
	/* The rest are told for x86 only. */
	TRANSFER_FAR_RETURN,
	TRANSFER_SYSCALL,
	TRANSFER_SYSCALL_RETURN,
	TRANSFER_INTERRUPT,
	TRANSFER_INTERRUPT_RETURN,
	TRANSFER_VM_ENTRY,
};

/* What an instruction's `target` is. */
enum reference_kind {
	REFERENCE_NONE,
	REFERENCE_BRANCH, /* where a direct jump or call leads */
	REFERENCE_DATA,	  /* an address that it computes, reads or writes */
};

struct instruction {
	u64 address, target;
	u8 size;
	u8 transfer;	/* enum transfer */
	u8 target_kind; /* enum reference_kind */
	bool conditional;
	bool valid; /* if not, `size` says where to try next */
};

struct instruction_text {
	char mnemonic[48]; /* with its prefixes */
	char operands[144];
	/* The part of the operands that stands for the target. It is empty if none does. */
	u8 target_start, target_end;
};

/* Only x86 has two. */
enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

/* All zeros is ready for use. */
struct disassembler {
	enum syntax syntax;
	struct x86_decoder *x86;
	struct llvm_decoder *llvm;
	struct risc_state *risc;
};

void disassembler_deinit(struct disassembler *disassembler);

/* Loads what `isa` needs. It is cheap to call again. */
MUST_CHECK struct error *disassembler_prepare(struct disassembler *disassembler, enum isa isa);

/*
 * Decodes the first instruction of `code`, which is not empty, in a prepared `isa`. `text` may be
 * NULL. An address that is built in two steps is found only if the steps are decoded in order.
 */
void disassemble(struct disassembler *disassembler, enum isa isa, struct bytes code, u64 address,
		 struct instruction *instruction, struct instruction_text *text);

/* Just the size, or 0 if `code` holds no whole instruction. Only x86 needs a library for it. */
MUST_CHECK struct error *disassembler_measure(struct disassembler *disassembler, enum isa isa,
					      struct bytes code, size_t *size);
