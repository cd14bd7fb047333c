/* The fields brstack, brstacksym and brstackoff. */
#include "views/script/branches.h"

#include "views/script/printer.h"

#define BRANCH_TYPE_EXTENDED 15

const char *branch_type_name(const struct branch *branch, enum arch arch)
{
	static const char *const types[] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
	};
	static const struct {
		const char *generic, *arm64;
	} extended[] = {
		{ "FAULT_ALGN", "FAULT_ALGN" },	  { "FAULT_DATA", "FAULT_DATA" },
		{ "FAULT_INST", "FAULT_INST" },	  { "ARCH_1", "ARM64_FIQ" },
		{ "ARCH_2", "ARM64_DEBUG_HALT" }, { "ARCH_3", "ARM64_DEBUG_EXIT" },
		{ "ARCH_4", "ARM64_DEBUG_INST" }, { "ARCH_5", "ARM64_DEBUG_DATA" },
	};

	if (branch->type < BRANCH_TYPE_EXTENDED)
		return types[branch->type];
	if (branch->new_type >= ARRAY_SIZE(extended))
		return "";
	return arch == ARCH_ARM64 ? extended[branch->new_type].arm64 :
				    extended[branch->new_type].generic;
}

const char *branch_speculation_name(const struct branch *branch)
{
	static const char *const outcomes[] = { "", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
						"SPEC_CORRECT_PATH" };

	return outcomes[branch->speculation % ARRAY_SIZE(outcomes)];
}

static const char *prediction(const struct branch *branch)
{
	if (branch->not_taken)
		return branch->predicted ? "/PN" : "/MN";
	if (branch->predicted)
		return "/P";
	return branch->mispredicted ? "/M" : "/-";
}

static void print_branch_flags(const struct line *line, const struct branch *branch)
{
	struct buffer *out = line->out;

	buffer_string(out, prediction(branch));
	buffer_string(out, branch->in_transaction ? "/X" : "/-");
	buffer_string(out, branch->aborted ? "/A/" : "/-/");
	buffer_decimal(out, branch->cycles, 0);
	buffer_char(out, '/');
	buffer_string(out, branch_type_name(branch, line_arch(line)));
	buffer_char(out, '/');
	buffer_string(out, branch->speculation ? branch_speculation_name(branch) : "-");
	buffer_char(out, ' ');
}

static void print_address(struct buffer *out, u64 address)
{
	buffer_string(out, "0x");
	buffer_hex(out, address, 0);
}

static void print_branch_end(const struct line *line, u64 form, u64 address)
{
	if (form == FIELD_BRSTACK && !line_shows(line, FIELD_DSO)) {
		print_address(line->out, address);
		return;
	}

	const struct location *location =
		resolver_locate_any_mode(line->printer->resolver, line->item->scene,
					 line->sample->mode, address)
			.location;

	if (form == FIELD_BRSTACKSYM)
		print_symbol(line->out, location, FIELD_SYMOFF);
	else if (form == FIELD_BRSTACKOFF && has_file_offset(location))
		print_address(line->out, location->offset);
	else
		print_address(line->out, address);
	print_object(line->out, location, line->layout->fields);
}

void print_branch_stack(const struct line *line)
{
	u64 form = FIELD_BRSTACK;

	if (!line_shows(line, FIELD_BRSTACK))
		form = line_shows(line, FIELD_BRSTACKSYM) ? FIELD_BRSTACKSYM : FIELD_BRSTACKOFF;
	for (size_t i = 0; i < line->sample->branches.count; i++) {
		struct branch branch = sample_branch(line->sample, i);

		if (form != FIELD_BRSTACKSYM)
			buffer_char(line->out, ' ');
		print_branch_end(line, form, branch.from);
		buffer_char(line->out, '/');
		print_branch_end(line, form, branch.to);
		print_branch_flags(line, &branch);
	}
}
