/* The fields that show code: insn, insnlen, disasm, srccode, and the code between branches. */
#include "hwtrace/detail.h"
#include "views/script/printer.h"
#include "views/source_text.h"

#define BRANCH_TEXT_WIDTH 30
#define SOURCE_NUMBER_WIDTH 8
/* Between two branches that lie further apart, the recording has missed one. */
#define LONGEST_BLOCK (16 * KIB)
/* How far to look for the branch that the recording lacks before the sample. */
#define MISSING_BRANCH_REACH 128

struct code {
	u8 bytes[MAX_INSTRUCTION_SIZE];
	size_t count;
	enum isa isa;
	enum cpu_mode mode;
	struct instruction instruction;
	struct instruction_text text;
};

static struct error *read_code(const struct line *line, enum cpu_mode mode, u64 address,
			       struct code *code)
{
	const struct mapping *mapping = scene_find(line->item->scene, mode, address);
	struct code_run run = { .isa = isa_of(line_arch(line), false) };

	code->mode = mode;
	code->instruction = (struct instruction){ .address = address };
	code->count =
		scene_read_code(line->item->scene, mode, address, code->bytes, sizeof(code->bytes));
	if (code->count && mapping)
		TRY(code_reader_run(&line->printer->code, mapping->object,
				    mapping_offset(mapping, address), &run));
	code->isa = run.isa;
	return NULL;
}

static struct error *decode(const struct line *line, struct code *code, bool with_text)
{
	struct disassembler *disassembler = &line->printer->code.disassembler;

	if (!code->count)
		return NULL;
	TRY(disassembler_prepare(disassembler, code->isa));
	disassemble(disassembler, code->isa, (struct bytes){ code->bytes, code->count },
		    code->instruction.address, &code->instruction, with_text ? &code->text : NULL);
	return NULL;
}

static struct location *locate(const struct line *line, const struct code *code, u64 address)
{
	return resolver_locate(line->printer->resolver, line->item->scene, code->mode, address);
}

static void print_bytes(struct buffer *out, const u8 *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_string(out, bytes[i] < 0x10 ? " 0" : " ");
		buffer_hex(out, bytes[i], 0);
	}
}

static void print_text(const struct line *line, const struct code *code, bool with_address)
{
	const struct instruction_text *text = &code->text;
	const struct location *target;
	struct buffer *out = line->out;

	buffer_string(out, text->mnemonic);
	if (*text->operands)
		buffer_char(out, ' ');
	if (!text->target_end ||
	    (isa_is_x86(code->isa) && code->instruction.target_kind == REFERENCE_DATA)) {
		buffer_string(out, text->operands);
		return;
	}
	buffer_append(out, text->operands, text->target_start);
	target = locate(line, code, code->instruction.target);
	if (target->symbol.name)
		print_symbol(out, target, FIELD_SYMOFF);
	if (!target->symbol.name || with_address)
		buffer_printf(out, target->symbol.name ? " [0x%" PRIx64 "]" : "0x%" PRIx64,
			      code->instruction.target);
}

struct error *print_instruction(const struct line *line)
{
	size_t size = sample_trace_detail(line->layout->event, line->sample).instruction_size;
	struct code code;

	TRY(read_code(line, line->sample->mode, line->sample->ip, &code));
	if (!size && line->sample->ip)
		TRY(disassembler_measure(&line->printer->code.disassembler, code.isa,
					 (struct bytes){ code.bytes, code.count }, &size));
	if (line_shows(line, FIELD_INSNLEN)) {
		buffer_string(line->out, " ilen: ");
		buffer_decimal(line->out, size, 0);
	}
	if (!size || code.count < size)
		return NULL;
	if (line_shows(line, FIELD_INSN)) {
		buffer_string(line->out, " insn:");
		print_bytes(line->out, code.bytes, size);
	}
	if (line_shows(line, FIELD_DISASM)) {
		TRY(decode(line, &code, true));
		buffer_string(line->out, "\t\t");
		print_text(line, &code, false);
	}
	return NULL;
}

struct error *print_source_code(const struct line *line, const struct location *location)
{
	const struct source_frame *source = location->source;

	if (!line_shows(line, FIELD_SRCCODE) || !location->source_count || !source->file)
		return NULL;

	const char *text = source_file_line(
		source_files_get(line->printer->script->sources, location->object, source),
		source->line);
	struct table_slot *last = table_insert(&line->printer->last_source, line->item->scene->tid);

	TRY_ALLOC(last);
	if (!text || text == last->pointer)
		return NULL;
	last->pointer = (void *)text;
	buffer_char(line->out, '|');
	buffer_decimal(line->out, source->line, -SOURCE_NUMBER_WIDTH);
	buffer_char(line->out, ' ');
	print_source_text(line->out, text, TABS_KEPT);
	buffer_char(line->out, '\n');
	return NULL;
}

/* The way through one sample's branch stack. */
struct path {
	const struct line *line;
	const char *function; /* that was named last */
	u64 cycles, instructions;
};

/* A branch stack has no modes. */
static struct error *decode_at(const struct line *line, u64 address, struct code *code)
{
	struct frame frame = resolver_locate_any_mode(line->printer->resolver, line->item->scene,
						      line->sample->mode, address);

	TRY(read_code(line, frame.mode, address, code));
	return decode(line, code, line_shows(line, FIELD_BRSTACKDISASM));
}

static void print_file_and_line(const struct line *line, const char *before,
				const struct location *location)
{
	const struct source_frame *source = location->source;

	if (!line_shows(line, FIELD_SRCLINE) || !location->source_count || !source->file)
		return;
	buffer_string(line->out, before);
	buffer_printable(line->out, line->printer->script->options.full_source_path ?
					    source->file :
					    base_name(source->file));
	buffer_printf(line->out, ":%" PRIu32, source->line);
}

static void print_function(struct path *path, const struct location *location)
{
	struct buffer *out = path->line->out;

	if (!location->symbol.name || location->symbol.name == path->function)
		return;
	path->function = location->symbol.name;
	buffer_char(out, '\t');
	buffer_printable(out, location->symbol.name);
	if (location->symbol.offset)
		buffer_printf(out, "+%" PRIu64, location->symbol.offset);
	buffer_char(out, ':');
	print_file_and_line(path->line, "\t", location);
	buffer_char(out, '\n');
}

static void print_outcome(struct path *path, const struct branch *branch)
{
	struct buffer *out = path->line->out;

	buffer_printf(out, "\t#%s%s%s%s", branch->predicted ? " PRED" : "",
		      branch->mispredicted ? " MISPRED" : "", branch->in_transaction ? " INTX" : "",
		      branch->aborted ? " ABORT" : "");
	if (!branch->cycles)
		return;
	path->cycles += branch->cycles;
	buffer_printf(out, " %u cycles [%" PRIu64 "]", branch->cycles, path->cycles);
	if (path->instructions)
		buffer_printf(out, " %.2f IPC", (double)path->instructions / branch->cycles);
}

/* `branch` is the entry that this instruction made, or NULL. */
static struct error *print_step(struct path *path, const struct code *code,
				const struct branch *branch)
{
	const struct line *line = path->line;
	const struct location *location = locate(line, code, code->instruction.address);
	struct buffer *out = line->out;
	size_t start;

	print_function(path, location);
	buffer_printf(out, "\t%016" PRIx64 "\t", code->instruction.address);
	start = out->size;
	if (line_shows(line, FIELD_BRSTACKDISASM)) {
		print_text(line, code, true);
	} else {
		buffer_string(out, "insn:");
		print_bytes(out, code->bytes, code->instruction.size);
		buffer_char(out, ' ');
	}
	if (branch && out->size - start < BRANCH_TEXT_WIDTH)
		buffer_repeat(out, ' ', BRANCH_TEXT_WIDTH - (out->size - start));
	if (line_shows(line, FIELD_BRSTACKINSNLEN))
		buffer_printf(out, "\tilen: %u", code->instruction.size);
	if (branch) {
		print_file_and_line(line, "\t srcline: ", location);
		print_outcome(path, branch);
	}
	buffer_char(out, '\n');
	return print_source_code(line, location);
}

/* What ran from `address` up to the branch. */
static struct error *print_block(struct path *path, u64 address, const struct branch *branch)
{
	struct code code;

	if (branch->from - address > LONGEST_BLOCK)
		return NULL;
	for (; address <= branch->from; address += code.instruction.size) {
		TRY(decode_at(path->line, address, &code));
		if (!code.count)
			return NULL;
		if (!code.instruction.valid)
			break;
		if (address == branch->from)
			return print_step(path, &code, branch);
		TRY(print_step(path, &code, NULL));
		path->instructions++;
	}
	buffer_string(path->line->out, "\tmismatch of LBR data and executable\n");
	return NULL;
}

/* What ran from the last branch's target up to the sample. */
static struct error *print_last_block(struct path *path, u64 address)
{
	u64 ip = path->line->sample->ip, last = ip < address ? address + MISSING_BRANCH_REACH : ip;
	struct code code;

	if (last - address > LONGEST_BLOCK)
		address = last = ip;
	for (; address <= last; address += code.instruction.size) {
		TRY(decode_at(path->line, address, &code));
		if (!code.instruction.valid)
			break;
		TRY(print_step(path, &code, NULL));
		if (code.instruction.transfer && !code.instruction.conditional && address != ip) {
			buffer_string(path->line->out, "\t... not reaching sample ...\n");
			break;
		}
	}
	return NULL;
}

struct error *print_branch_code(const struct line *line)
{
	const struct sample *sample = line->sample;
	size_t count = sample->branches.count, most = line->printer->script->options.max_blocks;
	struct path path = { .line = line };
	struct branch branch;

	if (!count)
		return NULL;
	count = most ? MIN(count, most + 1) : count;
	buffer_char(line->out, '\n');
	branch = sample_branch(sample, --count);
	TRY(print_block(&path, branch.from, &branch));
	while (count) {
		u64 start = branch.to;

		branch = sample_branch(sample, --count);
		path.instructions = 1;
		TRY(print_block(&path, start, &branch));
	}
	return branch.from == sample->ip || branch.aborted ? NULL :
							     print_last_block(&path, branch.to);
}
