/* x86 instructions. The decoder is one block, which free() releases. */
#pragma once

#include "disasm/disasm.h"

struct x86_decoder;

MUST_CHECK struct error *x86_decoder_create(struct x86_decoder **decoder);

/* `instruction` comes with its address. `text` may be NULL. */
void x86_decode(const struct x86_decoder *decoder, enum isa isa, enum syntax syntax,
		struct bytes code, struct instruction *instruction, struct instruction_text *text);
