#include "disasm/risc.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

#define ARM64_PAGE_MASK (~UINT64_C(0xfff))
#define RISCV_UPPER_SHIFT 12

size_t risc_size(enum isa isa, struct bytes code)
{
	static const u8 s390x_sizes[] = { 2, 4, 4, 6 };

	switch (isa) {
	case ISA_THUMB:
		return code.size > 1 && code.data[1] >= 0xe8 ? 4 : 2;
	case ISA_S390X:
		return s390x_sizes[code.data[0] >> 6];
	case ISA_RISCV64:
		return (code.data[0] & 3) == 3 ? 4 : 2;
	default:
		return 4;
	}
}

static bool is_number(const char *operand)
{
	operand += *operand == '#';
	return isdigit((u8)operand[*operand == '-']);
}

static u64 number_of(const char *operand)
{
	return strtoull(operand + (*operand == '#'), NULL, 0);
}

static char *last_operand(struct instruction_text *text)
{
	char *space = strrchr(text->operands, ' ');

	return space ? space + 1 : text->operands;
}

static void set_transfer(struct instruction *instruction, enum transfer transfer, bool conditional)
{
	instruction->transfer = transfer;
	instruction->conditional = conditional;
}

static void set_target(struct instruction *instruction, u64 target)
{
	instruction->target_kind = instruction->transfer ? REFERENCE_BRANCH : REFERENCE_DATA;
	instruction->target = target;
}

/* If the last operand is a plain number, it is the target's distance from `origin`. */
static void take_last_as_target(struct instruction *instruction, struct instruction_text *text,
				u64 origin, u64 mask)
{
	char *operand = last_operand(text);
	size_t start = operand - text->operands;

	if (!is_number(operand) || strpbrk(operand, "(]"))
		return;
	set_target(instruction, (origin + number_of(operand)) & mask);
	snprintf(operand, sizeof(text->operands) - start, "%" PRIx64, instruction->target);
	text->target_start = start;
	text->target_end = strlen(text->operands);
}

/* The base in the register whose name starts `operand`, or NULL. */
static struct risc_base *find_base(struct risc_state *state, const char *operand)
{
	size_t length = strcspn(operand, ",)] ");

	for (size_t i = 0; length && i < RISC_HELD_BASES; i++) {
		if (strlen(state->bases[i].name) == length &&
		    memcmp(state->bases[i].name, operand, length) == 0)
			return &state->bases[i];
	}
	return NULL;
}

static void forget_base(struct risc_state *state, const char *operand)
{
	struct risc_base *base = find_base(state, operand);

	if (base)
		base->name[0] = '\0';
}

static void hold_base(struct risc_state *state, const char *operand, u64 value)
{
	struct risc_base *base = &state->bases[state->added++ % RISC_HELD_BASES];

	snprintf(base->name, sizeof(base->name), "%.*s", (int)strcspn(operand, ","), operand);
	base->value = value;
}

static void add_to_base(struct risc_state *state, const char *base_operand, const char *number,
			struct instruction *instruction)
{
	const struct risc_base *base = find_base(state, base_operand);

	if (base && (!number || is_number(number)))
		set_target(instruction, base->value + (number ? number_of(number) : 0));
}

/* What follows the next comma, or NULL. */
static const char *next_operand(const char *operand)
{
	const char *comma = strstr(operand, ", ");

	return comma ? comma + 2 : NULL;
}

/* Writing w0 changes x0. */
static void forget_arm64_register(struct risc_state *state, const char *operand)
{
	char name[RISC_REGISTER_NAME_SIZE];

	if (!operand || (*operand != 'w' && *operand != 'x'))
		return;
	snprintf(name, sizeof(name), "x%.3s", operand + 1);
	forget_base(state, name);
}

static void follow_arm64_bases(struct risc_state *state, struct instruction *instruction,
			       const struct instruction_text *text)
{
	const char *name = text->mnemonic, *second = next_operand(text->operands);
	const char *memory = strchr(text->operands, '[');

	if (memory) {
		if (ends_with(memory, "]"))
			add_to_base(state, memory + 1, next_operand(memory), instruction);
		else
			forget_base(state, memory + 1);
	} else if (strcmp(name, "add") == 0 && second && next_operand(second) &&
		   !strstr(second, "lsl")) {
		add_to_base(state, second, next_operand(second), instruction);
	}
	if (!text_has_word("str strb strh stp stur cmp tst", name))
		forget_arm64_register(state, text->operands);
	if (starts_with(name, "ld") || starts_with(name, "swp"))
		forget_arm64_register(state, second);
}

static void interpret_arm64(struct risc_state *state, struct instruction *instruction,
			    struct instruction_text *text)
{
	const char *name = text->mnemonic;

	if (text_has_word("b br braa brab braaz brabz", name))
		set_transfer(instruction, TRANSFER_JUMP, false);
	else if (starts_with(name, "b.") || starts_with(name, "bc.") ||
		 text_has_word("cbz cbnz tbz tbnz", name))
		set_transfer(instruction, TRANSFER_JUMP, true);
	else if (starts_with(name, "bl"))
		set_transfer(instruction, TRANSFER_CALL, false);
	else if (starts_with(name, "ret") || starts_with(name, "eret"))
		set_transfer(instruction, TRANSFER_RETURN, false);

	if (instruction->transfer ||
	    (text_has_word("adr ldr ldrsw prfm", name) && !strchr(text->operands, '[')))
		take_last_as_target(instruction, text, instruction->address, UINT64_MAX);
	if (!instruction->transfer)
		follow_arm64_bases(state, instruction, text);
	if (strcmp(name, "adrp") == 0) {
		char *operand = last_operand(text);
		u64 page = (instruction->address & ARM64_PAGE_MASK) + number_of(operand);

		/* A page is no target: the name of whatever starts it would mislead. */
		snprintf(operand, text->operands + sizeof(text->operands) - operand, "0x%" PRIx64,
			 page);
		hold_base(state, text->operands, page);
	}
}

/* Whether `name` is `stem`, perhaps with a condition and a width after it. */
static bool is_arm(const char *name, const char *stem, bool *conditional)
{
	char condition[4];

	if (!starts_with(name, stem))
		return false;
	name += strlen(stem);
	snprintf(condition, sizeof(condition), "%.*s", (int)strcspn(name, "."), name);
	*conditional = *condition;
	return !*condition || text_has_word("eq ne hs lo mi pl vs vc hi ls ge lt gt le", condition);
}

static void interpret_arm(bool thumb, struct instruction *instruction,
			  struct instruction_text *text)
{
	const char *name = text->mnemonic, *operands = text->operands;
	const char *literal = strstr(operands, "[pc, #");
	u64 pc = instruction->address + (thumb ? 4 : 8), word_pc = pc & ~UINT64_C(3);
	bool conditional = false, exchanges = false;

	if (is_arm(name, "b", &conditional) || (conditional = text_has_word("cbz cbnz", name)))
		set_transfer(instruction, TRANSFER_JUMP, conditional);
	else if (is_arm(name, "bl", &conditional) ||
		 (exchanges = is_arm(name, "blx", &conditional)))
		set_transfer(instruction, TRANSFER_CALL, conditional);

	if (instruction->transfer) {
		take_last_as_target(instruction, text, exchanges ? word_pc : pc, UINT32_MAX);
	} else if (is_arm(name, "bx", &conditional) || is_arm(name, "tbb", &conditional) ||
		   is_arm(name, "tbh", &conditional) || is_arm(name, "pop", &conditional) ||
		   is_arm(name, "ldm", &conditional) || is_arm(name, "ldr", &conditional) ||
		   is_arm(name, "mov", &conditional) || is_arm(name, "add", &conditional)) {
		bool pops = ends_with(operands, "pc}") || starts_with(operands, "pc, [sp]");

		if (pops || strcmp(operands, "lr") == 0 || strcmp(operands, "pc, lr") == 0)
			set_transfer(instruction, TRANSFER_RETURN, conditional);
		else if (*name == 'b' || *name == 't' || starts_with(operands, "pc,"))
			set_transfer(instruction, TRANSFER_JUMP, conditional);
	}
	if (literal && ends_with(literal, "]")) {
		instruction->target_kind = REFERENCE_DATA;
		instruction->target = (u32)(word_pc + number_of(next_operand(literal)));
	}
}

/* Whether `name` is "b", a condition and `ending`. */
static bool is_s390x_branch(const char *name, const char *ending)
{
	char condition[8];

	if (*name != 'b' || !ends_with(name, ending))
		return false;
	snprintf(condition, sizeof(condition), "%.*s", (int)(strlen(name + 1) - strlen(ending)),
		 name + 1);
	return text_has_word("o h nle l nhe lh ne e nlh he nl le nh no", condition);
}

/* Whether its last operand counts from the instruction's own address. */
static bool is_s390x_relative(const char *name)
{
	if (ends_with(name, "rl"))
		return *name != 'v' && strcmp(name, "srl") != 0;
	return strchr(name, 'j') || starts_with(name, "bras") || starts_with(name, "brc") ||
	       starts_with(name, "brx");
}

static void interpret_s390x(struct instruction *instruction, struct instruction_text *text)
{
	const char *name = text->mnemonic;
	bool returns = strcmp(text->operands, "%r14") == 0;

	if (text_has_word("brasl bras basr bas", name))
		set_transfer(instruction, TRANSFER_CALL, false);
	else if (text_has_word("j jg b br bi", name))
		set_transfer(instruction, returns ? TRANSFER_RETURN : TRANSFER_JUMP, false);
	else if (is_s390x_branch(name, "r") || is_s390x_branch(name, ""))
		set_transfer(instruction, returns ? TRANSFER_RETURN : TRANSFER_JUMP, true);
	else if ((strchr(name, 'j') && !strstr(name, "nop")) || starts_with(name, "brct") ||
		 starts_with(name, "brx"))
		set_transfer(instruction, TRANSFER_JUMP, true);
	/* Older versions of LLVM work out the addresses, and write nothing else in hexadecimal. */
	if (starts_with(last_operand(text), "0x"))
		take_last_as_target(instruction, text, 0, UINT64_MAX);
	else if (is_s390x_relative(name))
		take_last_as_target(instruction, text, instruction->address, UINT64_MAX);
}

static void interpret_riscv(struct risc_state *state, struct instruction *instruction,
			    struct instruction_text *text)
{
	const char *name = text->mnemonic, *second = next_operand(text->operands);
	const char *memory = strchr(text->operands, '(');

	if (text_has_word("j jr", name))
		set_transfer(instruction, TRANSFER_JUMP, false);
	else if (text_has_word("jal jalr", name))
		set_transfer(instruction, TRANSFER_CALL, false);
	else if (text_has_word("ret sret mret", name))
		set_transfer(instruction, TRANSFER_RETURN, false);
	else if (text_has_word("beq bne blt bge bltu bgeu beqz bnez blez bgez bltz bgtz", name))
		set_transfer(instruction, TRANSFER_JUMP, true);

	if (memory)
		add_to_base(state, memory + 1, last_operand(text), instruction);
	else if (text_has_word("jr jalr", name))
		add_to_base(state, last_operand(text), NULL, instruction);
	else if (instruction->transfer)
		take_last_as_target(instruction, text, instruction->address, UINT64_MAX);
	else if (strcmp(name, "addi") == 0 && second)
		add_to_base(state, second, next_operand(second), instruction);
	if (!text_has_word("sb sh sw sd", name))
		forget_base(state, text->operands);
	if (strcmp(name, "auipc") == 0 && second)
		hold_base(state, text->operands,
			  instruction->address + (s32)(number_of(second) << RISCV_UPPER_SHIFT));
}

void risc_interpret(struct risc_state *state, enum isa isa, struct instruction *instruction,
		    struct instruction_text *text)
{
	if (instruction->address != state->next_address)
		*state = (struct risc_state){};
	if (isa == ISA_ARM64)
		interpret_arm64(state, instruction, text);
	else if (isa == ISA_S390X)
		interpret_s390x(instruction, text);
	else if (isa == ISA_RISCV64)
		interpret_riscv(state, instruction, text);
	else
		interpret_arm(isa == ISA_THUMB, instruction, text);
	/* What comes after a jump is reached from elsewhere, and a call may change any register. */
	if (instruction->transfer && !instruction->conditional)
		*state = (struct risc_state){};
	state->next_address = instruction->address + instruction->size;
}
