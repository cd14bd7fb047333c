/*
 * x86 instructions as the GNU tools spell them, which is how perf's users know them. Zydis writes
 * the registers and the memory operands. Its own AT&T syntax is not used for the rest, because it
 * drops the star of an indirect branch and has mnemonics that no assembler takes.
 */
#include "disasm/zydis.h"

#define NAME(mnemonic) [ZYDIS_MNEMONIC_##mnemonic]
#define CONDITION(intel, gnu) \
	NAME(J##intel) = "j" gnu, NAME(SET##intel) = "set" gnu, NAME(CMOV##intel) = "cmov" gnu

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const char *const gnu_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	CONDITION(Z, "e"),    CONDITION(NZ, "ne"),  CONDITION(NB, "ae"),    CONDITION(NBE, "a"),
	CONDITION(NL, "ge"),  CONDITION(NLE, "g"),  NAME(PUSHFD) = "pushf", NAME(PUSHFQ) = "pushf",
	NAME(POPFD) = "popf", NAME(POPFQ) = "popf",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const char *const att_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	NAME(CBW) = "cbtw",   NAME(CWDE) = "cwtl",  NAME(CDQE) = "cltq",
	NAME(CWD) = "cwtd",   NAME(CDQ) = "cltd",   NAME(CQO) = "cqto",
	NAME(MOVZX) = "movz", NAME(MOVSX) = "movs", NAME(MOVSXD) = "movs",
};

/* AT&T's assembler had these the wrong way round where st(0) is not the destination. */
static const char *const att_reversed[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	NAME(FSUB) = "fsubr", NAME(FSUBR) = "fsub", NAME(FSUBP) = "fsubrp", NAME(FSUBRP) = "fsubp",
	NAME(FDIV) = "fdivr", NAME(FDIVR) = "fdiv", NAME(FDIVP) = "fdivrp", NAME(FDIVRP) = "fdivp",
};

/* The instruction being written, and the room that is left for its text. */
struct x86_writer {
	const struct x86_decoder *decoder;
	const ZydisDecodedInstruction *head;
	const ZydisDecodedOperand *operands;
	size_t count; /* of the operands to write */
	bool att;
	char *at, *last;
};

static void put(struct x86_writer *writer, const char *text)
{
	while (*text && writer->at < writer->last)
		*writer->at++ = *text++;
	*writer->at = '\0';
}

static void put_hex(struct x86_writer *writer, u64 value)
{
	char digits[2 * sizeof(value) + 1] = "", *first = digits + sizeof(digits) - 1;

	do {
		*--first = "0123456789abcdef"[value % 16];
	} while (value /= 16);
	put(writer, first);
}

static bool is_category(const struct x86_writer *writer, ZydisInstructionCategory category)
{
	return writer->head->meta.category == category;
}

static bool is_nop(const struct x86_writer *writer)
{
	return writer->head->mnemonic == ZYDIS_MNEMONIC_NOP;
}

static void put_prefixes(struct x86_writer *writer)
{
	static const struct {
		ZydisInstructionAttributes attribute;
		const char *name;
	} prefixes[] = {
		{ ZYDIS_ATTRIB_HAS_XACQUIRE, "xacquire " },
		{ ZYDIS_ATTRIB_HAS_XRELEASE, "xrelease " },
		{ ZYDIS_ATTRIB_HAS_LOCK, "lock " },
		{ ZYDIS_ATTRIB_HAS_REP, "rep " },
		{ ZYDIS_ATTRIB_HAS_REPE, "repz " },
		{ ZYDIS_ATTRIB_HAS_REPNE, "repnz " },
		{ ZYDIS_ATTRIB_HAS_BND, "bnd " },
		{ ZYDIS_ATTRIB_HAS_NOTRACK, "notrack " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (writer->head->attributes & prefixes[i].attribute)
			put(writer, prefixes[i].name);
	}
}

static const char *integer_suffix(unsigned int bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory)
{
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT80)
		return "t";
	if (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64)
		return "l";
	return memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32 ? "s" : "";
}

/* The letter that gives the size of an operand in memory, where no register tells it. */
static const char *size_suffix(const struct x86_writer *writer)
{
	const ZydisDecodedOperand *memory = NULL;
	bool counts = is_category(writer, ZYDIS_CATEGORY_SHIFT) ||
		      is_category(writer, ZYDIS_CATEGORY_ROTATE);
	bool has_register = false;

	for (size_t i = 0; i < writer->count; i++) {
		if (writer->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			memory = &writer->operands[i];
		else if (writer->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			has_register |= !counts || writer->count > 2;
	}
	if (!memory)
		return "";
	switch (writer->head->mnemonic) {
	case ZYDIS_MNEMONIC_CRC32:
	case ZYDIS_MNEMONIC_CVTSI2SD:
	case ZYDIS_MNEMONIC_CVTSI2SS:
	case ZYDIS_MNEMONIC_VCVTSI2SD:
	case ZYDIS_MNEMONIC_VCVTSI2SS:
	case ZYDIS_MNEMONIC_VCVTUSI2SD:
	case ZYDIS_MNEMONIC_VCVTUSI2SS:
		return integer_suffix(memory->size);
	default:
		break;
	}
	if (is_category(writer, ZYDIS_CATEGORY_X87_ALU) ||
	    writer->head->mnemonic == ZYDIS_MNEMONIC_FISTTP)
		return x87_suffix(memory);
	if (!has_register &&
	    (counts || is_nop(writer) || is_category(writer, ZYDIS_CATEGORY_BINARY) ||
	     is_category(writer, ZYDIS_CATEGORY_LOGICAL) ||
	     is_category(writer, ZYDIS_CATEGORY_BITBYTE) ||
	     is_category(writer, ZYDIS_CATEGORY_DATAXFER)))
		return integer_suffix(memory->size);
	return "";
}

static void put_att_mnemonic(struct x86_writer *writer, const char *name)
{
	const ZydisDecodedOperand *operands = writer->operands;
	ZydisMnemonic mnemonic = writer->head->mnemonic;

	if (writer->head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		put(writer, "l");
	if (att_reversed[mnemonic] && writer->count == 2 && writer->head->opcode != 0xd8)
		name = att_reversed[mnemonic];
	put(writer, att_names[mnemonic] ?: name);
	if (att_names[mnemonic] && writer->count == 2) {
		put(writer, integer_suffix(operands[1].size));
		put(writer, integer_suffix(operands[0].size));
	} else if (!writer->count && writer->at[-1] == 'd' &&
		   (is_category(writer, ZYDIS_CATEGORY_STRINGOP) ||
		    is_category(writer, ZYDIS_CATEGORY_IOSTRINGOP))) {
		writer->at[-1] = 'l';
	} else {
		put(writer, size_suffix(writer));
	}
}

static void put_mnemonic(struct x86_writer *writer)
{
	const ZydisDecodedInstruction *head = writer->head;
	const char *name =
		gnu_names[head->mnemonic] ?: writer->decoder->zydis.mnemonic_name(head->mnemonic);

	if (head->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    (head->raw.imm[0].size == 64 || head->raw.disp.size == 64))
		name = "movabs";
	put_prefixes(writer);
	if (writer->att)
		put_att_mnemonic(writer, name);
	else
		put(writer, name);
}

/* As the bits that the instruction works with, so without a sign. */
static void put_immediate(struct x86_writer *writer, const ZydisDecodedOperand *operand)
{
	unsigned int bits = writer->head->operand_width;
	u64 value = operand->imm.value.u;

	put(writer, writer->att ? "$0x" : "0x");
	put_hex(writer, operand->imm.is_signed && bits < 64 ? value & (BIT(bits) - 1) : value);
}

static void put_register_or_memory(struct x86_writer *writer, const ZydisDecodedOperand *operand)
{
	const struct x86_decoder *decoder = writer->decoder;
	char text[sizeof(((struct instruction_text *)NULL)->operands)] = "";

	if (writer->att && writer->head->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
	    operand->type != ZYDIS_OPERAND_TYPE_POINTER)
		put(writer, "*");
	decoder->zydis.format_operand(&decoder->formatters[writer->att ? SYNTAX_ATT : SYNTAX_INTEL],
				      writer->head, operand, text, sizeof(text), 0, NULL);
	for (const char *at = text; *at && writer->at < writer->last; at++) {
		if (!writer->att || (*at != ' ' && *at != '*'))
			*writer->at++ = *at;
	}
	*writer->at = '\0';
}

/* AVX-512's mask follows the destination, and a broadcast its source. */
static void put_decorations(struct x86_writer *writer, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstructionAvx *avx = &writer->head->avx;

	if (operand->id == 0 && avx->mask.reg > ZYDIS_REGISTER_K0) {
		put(writer, writer->att ? "{%k" : "{k");
		put_hex(writer, avx->mask.reg - ZYDIS_REGISTER_K0);
		put(writer, writer->head->raw.evex.z ? "}{z}" : "}");
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && avx->broadcast.mode &&
	    !avx->broadcast.is_static) {
		static const char *const counts[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
			[ZYDIS_BROADCAST_MODE_1_TO_2] = "{1to2}",
			[ZYDIS_BROADCAST_MODE_1_TO_4] = "{1to4}",
			[ZYDIS_BROADCAST_MODE_1_TO_8] = "{1to8}",
			[ZYDIS_BROADCAST_MODE_1_TO_16] = "{1to16}",
			[ZYDIS_BROADCAST_MODE_1_TO_32] = "{1to32}",
		};

		put(writer, counts[avx->broadcast.mode] ?: "");
	}
}

static const char *rounding_of(const ZydisDecodedInstructionAvx *avx)
{
	static const char *const roundings[] = { "{sae}", "{rn-sae}", "{rd-sae}", "{ru-sae}",
						 "{rz-sae}" };

	return avx->rounding.mode || avx->has_sae ? roundings[avx->rounding.mode] : "";
}

static bool is_mask(const ZydisDecodedOperand *operand)
{
	return operand->id == 1 && operand->encoding == ZYDIS_OPERAND_ENCODING_MASK;
}

static void put_operands(struct x86_writer *writer, const struct instruction *instruction,
			 struct instruction_text *text)
{
	bool reversed = writer->att && writer->head->mnemonic != ZYDIS_MNEMONIC_ENTER;

	for (size_t i = 0; i < writer->count; i++) {
		const ZydisDecodedOperand *operand =
			&writer->operands[reversed ? writer->count - 1 - i : i];
		bool immediate = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
		size_t start;

		if (is_mask(operand))
			continue;
		if (writer->at != text->operands)
			put(writer, ",");
		start = writer->at - text->operands;
		if (immediate && operand->imm.is_relative)
			put_hex(writer, instruction->target);
		else if (immediate)
			put_immediate(writer, operand);
		else
			put_register_or_memory(writer, operand);
		if (immediate ? operand->imm.is_relative :
				operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
					instruction->target_kind == REFERENCE_DATA && writer->att) {
			text->target_start = start + (text->operands[start] == '*');
			text->target_end = writer->at - text->operands;
		}
		put_decorations(writer, operand);
	}
}

void x86_write(const struct x86_decoder *decoder, enum syntax syntax,
	       const struct x86_decoded *decoded, const struct instruction *instruction,
	       struct instruction_text *text)
{
	struct x86_writer writer = {
		.decoder = decoder,
		.head = &decoded->head,
		.operands = decoded->operands,
		.count = decoded->head.operand_count_visible,
		.att = syntax == SYNTAX_ATT,
		.at = text->mnemonic,
		.last = text->mnemonic + sizeof(text->mnemonic) - 1,
	};

	/* A long nop encodes a register too, which means nothing. */
	if (is_nop(&writer))
		writer.count = MIN(writer.count, 1);
	put_mnemonic(&writer);
	text->operands[0] = '\0';
	text->target_start = text->target_end = 0;
	writer.at = text->operands;
	writer.last = text->operands + sizeof(text->operands) - 1;
	put(&writer, writer.att ? rounding_of(&decoded->head.avx) : "");
	put_operands(&writer, instruction, text);
	put(&writer, writer.att ? "" : rounding_of(&decoded->head.avx));
}
