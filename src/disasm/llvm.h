/* The text of instructions, from the C interface of whichever LLVM is installed. */
#pragma once

#include "disasm/disasm.h"

MUST_CHECK struct error *llvm_decoder_create(struct llvm_decoder **decoder);
void llvm_decoder_destroy(struct llvm_decoder *decoder);

MUST_CHECK struct error *llvm_decoder_prepare(struct llvm_decoder *decoder, enum isa isa);

/* False if `code` does not start with a whole instruction that LLVM knows. */
bool llvm_decode(const struct llvm_decoder *decoder, enum isa isa, struct bytes code, u64 address,
		 struct instruction_text *text);

/* LLVM remembers Thumb's last IT instruction, and would apply it to any code that comes next. */
void llvm_leave_it_block(const struct llvm_decoder *decoder);
