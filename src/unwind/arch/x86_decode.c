#include "unwind/arch/x86_decode.h"

#include "base/cursor.h"

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8
#define RM_SIB 4
#define RM_NO_BASE 5
#define INDEX_NONE 4

/*
 * What follows each opcode, a row for each high nibble:
 *
 *	.  nothing		m  a ModR/M operand		p  (it is a prefix)
 *	b  a byte		B  ModR/M and a byte		V  (it is a vector prefix)
 *	z  16 or 32 bits	Z  ModR/M and 16 or 32 bits	x  (it is refused)
 *	v  16 to 64 bits	g  ModR/M, and for `test` an immediate
 *	w  16 bits		d  32 bits			a  an address
 */
static const char one_byte_forms[16][17] = {
	"mmmmbzxxmmmmbzxx", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
	"................", "................", "xxVmppppzZbB....", "bbbbbbbbbbbbbbbb",
	"BZBBmmmmmmmmmmmm", "..........x.....", "aaaa....bz......", "bbbbbbbbvvvvvvvv",
	"BBw.VVBZx.xxxbxx", "mmmmxxx.mmmmmmmm", "bbbbxxxxddxbxxxx", "pxppx.gg......mm",
};

static const char two_byte_forms[16][17] = {
	"mmmmx.xxxxxxxmxx", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", "x.x..xxxmxBxxxxx",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmmmmmmm",
	"dddddddddddddddd", "mmmmmmmmmmmmmmmm", "xx.mBmxxxxxmBmmm", "mmmmmmmmmxBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmx",
};

struct decoder {
	struct cursor cursor;
	bool is_64bit, has_size_prefix, has_address_prefix;
	u8 rex;
};

static char form_of(const char (*forms)[17], u8 opcode)
{
	return forms[opcode >> 4][opcode & 0xf];
}

static u8 extend(const struct decoder *decoder, u8 number, u8 rex_bit)
{
	return (number & 7) | (decoder->rex & rex_bit ? 8 : 0);
}

/* Returns the first byte after them. */
static u8 read_prefixes(struct decoder *decoder)
{
	for (;;) {
		u8 byte = cursor_u8(&decoder->cursor);
		bool is_rex = decoder->is_64bit && byte >> 4 == 4;

		if (!is_rex && form_of(one_byte_forms, byte) != 'p')
			return byte;
		decoder->rex = is_rex ? byte : 0;
		decoder->has_size_prefix |= byte == 0x66;
		decoder->has_address_prefix |= byte == 0x67;
	}
}

/* VEX and EVEX name one of the opcode maps. Each of the later maps has a single form. */
static char read_vector_opcode(struct decoder *decoder, u8 prefix)
{
	struct cursor *cursor = &decoder->cursor;
	u8 first = cursor_u8(cursor), map = prefix == 0xc5 ? 1 : first & 7;

	cursor_skip(cursor, prefix == 0x62 ? 2 : prefix == 0xc4);

	u8 opcode = cursor_u8(cursor);

	if (!decoder->is_64bit && first < 0xc0)
		return 'x';
	if (map == 1)
		return form_of(two_byte_forms, opcode);
	return map == 3 ? 'B' : 'm';
}

/* Returns the form of what follows the opcode. */
static char read_opcode(struct decoder *decoder, u16 *opcode)
{
	u8 byte = read_prefixes(decoder);

	*opcode = byte;
	if (form_of(one_byte_forms, byte) == 'V') {
		*opcode = X86_MAP_OTHER;
		return read_vector_opcode(decoder, byte);
	}
	if (byte != 0x0f)
		return form_of(one_byte_forms, byte);
	byte = cursor_u8(&decoder->cursor);
	*opcode = X86_MAP_0F + byte;
	if (byte == 0x38 || byte == 0x3a)
		*opcode = X86_MAP_OTHER + cursor_u8(&decoder->cursor);
	return form_of(two_byte_forms, byte);
}

static s64 read_signed(struct cursor *cursor, size_t size)
{
	unsigned int unused_bits = 64 - 8 * size;

	return (s64)(cursor_uint(cursor, size) << unused_bits) >> unused_bits;
}

static void read_operand(struct decoder *decoder, struct x86_instruction *instruction)
{
	struct cursor *cursor = &decoder->cursor;
	u8 modrm = cursor_u8(cursor), mode = modrm >> 6, base = modrm & 7;
	bool has_index = false;

	instruction->reg = extend(decoder, modrm >> 3, REX_R);
	instruction->has_memory_operand = mode != 3;
	if (mode != 3 && base == RM_SIB) {
		u8 sib = cursor_u8(cursor);

		has_index = extend(decoder, sib >> 3, REX_X) != INDEX_NONE;
		base = sib & 7;
	}

	bool has_base = mode != 0 || base != RM_NO_BASE;

	instruction->is_absolute = !has_base && !has_index;
	instruction->rm = has_base && !has_index ? extend(decoder, base, REX_B) : X86_NO_REGISTER;
	if (mode == 1)
		instruction->displacement = read_signed(cursor, 1);
	else if (mode == 2 || !has_base)
		instruction->displacement = read_signed(cursor, 4);
}

static size_t immediate_size(const struct decoder *decoder, char form,
			     const struct x86_instruction *instruction)
{
	size_t usual = decoder->has_size_prefix && !(decoder->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return usual;
	case 'v':
		return decoder->rex & REX_W ? 8 : usual;
	case 'a':
		return decoder->is_64bit && !decoder->has_address_prefix ? 8 : 4;
	case 'g':
		if ((instruction->reg & 7) > 1)
			return 0;
		return instruction->opcode & 1 ? usual : 1;
	default:
		return 0;
	}
}

bool x86_take_apart(struct bytes code, bool is_64bit, struct x86_instruction *instruction)
{
	struct decoder decoder = { cursor_over(code, HOST_BIG_ENDIAN), .is_64bit = is_64bit };

	*instruction = (struct x86_instruction){ .reg = X86_NO_REGISTER, .rm = X86_NO_REGISTER };

	char form = read_opcode(&decoder, &instruction->opcode);

	/* In 32-bit code, the address prefix selects the 16-bit operands. */
	if (form == 'x' || (!is_64bit && decoder.has_address_prefix))
		return false;
	if (strchr("mBZg", form))
		read_operand(&decoder, instruction);

	size_t size = immediate_size(&decoder, form, instruction);

	if (size)
		instruction->immediate = read_signed(&decoder.cursor, size);
	instruction->embedded = extend(&decoder, instruction->opcode, REX_B);
	instruction->is_word = is_64bit ? decoder.rex & REX_W : !decoder.has_size_prefix;
	instruction->size = code.size - cursor_left(&decoder.cursor);
	return !decoder.cursor.failed;
}
