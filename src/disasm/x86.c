#include "disasm/x86.h"

#include <stdio.h>

#include "base/shared_library.h"
#include "disasm/zydis.h"

#define FUNCTION(member, symbol) SHARED_FUNCTION(struct zydis, member, #symbol)

/* Each minor version has structs of its own, so only the one that we were built with will do. */
static struct error *load(struct zydis *zydis)
{
	static const struct shared_function functions[] = {
		FUNCTION(decoder_init, ZydisDecoderInit),
		FUNCTION(decode_instruction, ZydisDecoderDecodeInstruction),
		FUNCTION(decode_operands, ZydisDecoderDecodeOperands),
		FUNCTION(formatter_init, ZydisFormatterInit),
		FUNCTION(set_property, ZydisFormatterSetProperty),
		FUNCTION(format_operand, ZydisFormatterFormatOperand),
		FUNCTION(mnemonic_name, ZydisMnemonicGetString),
		{},
	};
	char soname[32];

	snprintf(soname, sizeof(soname), "libZydis.so.%u.%u",
		 (unsigned int)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
		 (unsigned int)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	return error_wrap(shared_library_load(soname, functions, zydis),
			  "decoding x86 code needs the Zydis library");
}

static void init_formatter(const struct zydis *zydis, ZydisFormatter *formatter,
			   ZydisFormatterStyle style)
{
	zydis->formatter_init(formatter, style);
	zydis->set_property(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	zydis->set_property(formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
	zydis->set_property(formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
			    ZYDIS_PADDING_DISABLED);
	zydis->set_property(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
	zydis->set_property(formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE,
			    style == ZYDIS_FORMATTER_STYLE_INTEL);
}

struct error *x86_decoder_create(struct x86_decoder **created)
{
	AUTO_FREE struct x86_decoder *decoder = calloc(1, sizeof(*decoder));
	const struct zydis *zydis;

	TRY_ALLOC(decoder);
	TRY(load(&decoder->zydis));
	zydis = &decoder->zydis;
	zydis->decoder_init(&decoder->modes[ISA_X86_64], ZYDIS_MACHINE_MODE_LONG_64,
			    ZYDIS_STACK_WIDTH_64);
	zydis->decoder_init(&decoder->modes[ISA_X86_32], ZYDIS_MACHINE_MODE_LEGACY_32,
			    ZYDIS_STACK_WIDTH_32);
	zydis->decoder_init(&decoder->modes[ISA_X86_16], ZYDIS_MACHINE_MODE_LEGACY_16,
			    ZYDIS_STACK_WIDTH_16);
	init_formatter(zydis, &decoder->formatters[SYNTAX_ATT], ZYDIS_FORMATTER_STYLE_ATT);
	init_formatter(zydis, &decoder->formatters[SYNTAX_INTEL], ZYDIS_FORMATTER_STYLE_INTEL);
	*created = TAKE(decoder);
	return NULL;
}

static enum transfer transfer_of(const ZydisDecodedInstruction *head)
{
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return TRANSFER_CALL;
	case ZYDIS_MNEMONIC_RET:
		return head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? TRANSFER_FAR_RETURN :
									 TRANSFER_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return TRANSFER_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return TRANSFER_SYSCALL_RETURN;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return TRANSFER_INTERRUPT;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return TRANSFER_INTERRUPT_RETURN;
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return TRANSFER_VM_ENTRY;
	case ZYDIS_MNEMONIC_XBEGIN: /* it names a place, but only an abort goes there */
		return TRANSFER_NONE;
	default:
		return head->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ? TRANSFER_NONE :
									  TRANSFER_JUMP;
	}
}

static void describe(const ZydisDecodedInstruction *head, struct instruction *instruction)
{
	u64 next = instruction->address + head->length;

	instruction->valid = true;
	instruction->size = head->length;
	instruction->transfer = transfer_of(head);
	instruction->conditional =
		instruction->transfer == TRANSFER_JUMP && head->mnemonic != ZYDIS_MNEMONIC_JMP;
	if (head->raw.imm[0].is_relative) {
		instruction->target_kind = REFERENCE_BRANCH;
		instruction->target = next + head->raw.imm[0].value.s;
	} else if (head->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		instruction->target_kind = REFERENCE_DATA;
		instruction->target = next + head->raw.disp.value;
	}
	if (head->machine_mode != ZYDIS_MACHINE_MODE_LONG_64)
		instruction->target = (u32)instruction->target;
}

/* Kernels on processors with FRED run these all the time, and Zydis 4.0 is older than they are. */
static bool decode_recent(struct bytes code, struct instruction *instruction,
			  struct instruction_text *text)
{
	static const struct {
		const char *bytes, *mnemonic;
		enum transfer transfer;
	} recent[] = {
		{ "\xf2\x0f\x01\xca", "erets", TRANSFER_INTERRUPT_RETURN },
		{ "\xf3\x0f\x01\xca", "eretu", TRANSFER_INTERRUPT_RETURN },
		{ "\x0f\x01\xc6", "wrmsrns", TRANSFER_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(recent); i++) {
		size_t size = strlen(recent[i].bytes);

		if (code.size < size || code.data[0] != (u8)recent[i].bytes[0] ||
		    memcmp(code.data, recent[i].bytes, size) != 0)
			continue;
		instruction->valid = true;
		instruction->size = size;
		instruction->transfer = recent[i].transfer;
		if (text) {
			*text = (struct instruction_text){};
			snprintf(text->mnemonic, sizeof(text->mnemonic), "%s", recent[i].mnemonic);
		}
		return true;
	}
	return false;
}

void x86_decode(const struct x86_decoder *decoder, enum isa isa, enum syntax syntax,
		struct bytes code, struct instruction *instruction, struct instruction_text *text)
{
	const struct zydis *zydis = &decoder->zydis;
	const ZydisDecoder *mode = &decoder->modes[isa];
	struct x86_decoded decoded;
	ZydisDecoderContext context;

	instruction->size = 1;
	if (decode_recent(code, instruction, text) ||
	    ZYAN_FAILED(
		    zydis->decode_instruction(mode, &context, code.data, code.size, &decoded.head)))
		return;
	if (text && decoded.head.operand_count &&
	    ZYAN_FAILED(zydis->decode_operands(mode, &context, &decoded.head, decoded.operands,
					       decoded.head.operand_count)))
		return;
	describe(&decoded.head, instruction);
	if (text)
		x86_write(decoder, syntax, &decoded, instruction, text);
}
