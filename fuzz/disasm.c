/* Machine code of each instruction set, and our reading of the libraries' text. */
#include "disasm/disasm.h"
#include "fuzz.h"

/* Where Arm's addresses wrap around. */
#define START 0xfffffff0

void fuzz(struct bytes input)
{
	static struct disassembler disassembler; /* LLVM is too slow to start for each input */
	const size_t sets = ISA_RISCV64 - ISA_X86_64 + 1;
	struct instruction instruction;
	struct instruction_text text;

	if (!input.size)
		return;

	enum isa isa = ISA_X86_64 + input.data[0] % sets;

	disassembler.syntax = input.data[0] / sets % 2;
	fuzz_require(disassembler_prepare(&disassembler, isa));
	for (size_t at = 1; at < input.size; at += instruction.size) {
		disassemble(&disassembler, isa, (struct bytes){ input.data + at, input.size - at },
			    START + at - 1, &instruction, &text);
		fuzz_touch(text.mnemonic);
		if (!instruction.size || instruction.size > input.size - at ||
		    text.target_start > text.target_end || text.target_end > strlen(text.operands))
			abort();
	}
}
