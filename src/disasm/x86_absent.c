/* In place of x86.c, in a build without Zydis. */
#include "disasm/x86.h"

struct error *x86_decoder_create(UNUSED struct x86_decoder **decoder)
{
	return error_create(ERROR_UNSUPPORTED,
			    "decoding x86 code needs the Zydis library, and this build lacks it");
}

/* Nobody has a decoder to call it with. */
void x86_decode(UNUSED const struct x86_decoder *decoder, UNUSED enum isa isa,
		UNUSED enum syntax syntax, UNUSED struct bytes code,
		UNUSED struct instruction *instruction, UNUSED struct instruction_text *text)
{
}
