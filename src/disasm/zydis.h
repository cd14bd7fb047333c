/* What x86.c and x86_text.c share of Zydis. */
#pragma once

#include <Zydis/Zydis.h>

#include "disasm/x86.h"

struct zydis {
	typeof(ZydisDecoderInit) *decoder_init;
	typeof(ZydisDecoderDecodeInstruction) *decode_instruction;
	typeof(ZydisDecoderDecodeOperands) *decode_operands;
	typeof(ZydisFormatterInit) *formatter_init;
	typeof(ZydisFormatterSetProperty) *set_property;
	typeof(ZydisFormatterFormatOperand) *format_operand;
	typeof(ZydisMnemonicGetString) *mnemonic_name;
};

struct x86_decoder {
	struct zydis zydis;
	ZydisDecoder modes[ISA_X86_16 + 1];
	ZydisFormatter formatters[SYNTAX_INTEL + 1];
};

/* An instruction as Zydis gives it, with the operands that are written. */
struct x86_decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* x86_text.c */
void x86_write(const struct x86_decoder *decoder, enum syntax syntax,
	       const struct x86_decoded *decoded, const struct instruction *instruction,
	       struct instruction_text *text);
