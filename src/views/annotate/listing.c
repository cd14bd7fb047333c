#include "views/annotate/listing.h"

#include <stdio.h>

#include "symbols/file_object.h"

/* A symbol that claims more is no function, or has no size and reaches to the next. */
#define LARGEST_FUNCTION (16 * MIB)
#define READ_STEP (64 * KIB)
#define DATA_WORD_SIZE 4

void lister_deinit(struct lister *lister)
{
	table_for_each(slot, &lister->slots) {
		if (slot->pointer)
			table_deinit(slot->pointer);
	}
	table_deinit(&lister->slots);
	arena_deinit(&lister->arena);
	code_reader_deinit(&lister->code);
}

void listing_deinit(struct listing *listing)
{
	vector_deinit(&listing->instructions);
	vector_deinit(&listing->frames);
	arena_deinit(&listing->arena);
}

/* Step by step, so that memory follows the code that there is, and not what a symbol claims. */
static struct error *read_code(struct listing *listing)
{
	const struct code_range *range = &listing->range;
	CLEANUP(buffer_deinit) struct buffer code = {};
	size_t size = MIN(range->size, LARGEST_FUNCTION);

	for (size_t got = 1; got && code.size < size; code.size += got) {
		size_t wanted = MIN(size - code.size, READ_STEP);
		char *room = buffer_reserve(&code, wanted);

		TRY_ALLOC(room);
		got = object_read_code(range->object, range->offset + code.size, room, wanted);
	}
	if (!code.size)
		return error_create(ERROR_NOT_FOUND, "no file has its code");
	TRY_ALLOC(listing->code.data = arena_copy(&listing->arena, code.data, code.size));
	listing->code.size = code.size;
	return NULL;
}

static const char *section_of(const struct listing *listing)
{
	const struct elf_file *file = file_object_file(listing->range.object, NEED_CODE);

	for (size_t i = 0; file && i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if ((section->flags & SHF_EXECINSTR) &&
		    listing->address - section->address < section->size)
			return section->name;
	}
	return NULL;
}

static void describe_data(struct bytes code, u64 address, struct instruction *instruction,
			  struct instruction_text *text)
{
	struct cursor cursor = cursor_over(code, HOST_BIG_ENDIAN);
	bool is_word = code.size >= DATA_WORD_SIZE && address % DATA_WORD_SIZE == 0;

	*instruction = (struct instruction){ address, .size = is_word ? DATA_WORD_SIZE : 1 };
	*text = (struct instruction_text){};
	snprintf(text->mnemonic, sizeof(text->mnemonic), is_word ? ".word" : ".byte");
	snprintf(text->operands, sizeof(text->operands), "0x%0*" PRIx64, 2 * instruction->size,
		 cursor_uint(&cursor, instruction->size));
}

static bool same_frames(const struct source_frame *a, const struct source_frame *b, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (a[i].line != b[i].line || a[i].file != b[i].file ||
		    a[i].function != b[i].function)
			return false;
	}
	return true;
}

/* Neighbours with equal frames share them, so equal `first_frame`s mean that nothing changed. */
static void add_frames(struct listing *listing, struct listed_instruction *listed)
{
	const struct listed_instruction *before =
		listing->instructions.count ? vector_last(&listing->instructions) : NULL;
	source_frames *frames = &listing->frames;

	listed->first_frame = frames->count;
	object_find_source(listing->range.object,
			   listing->range.offset + listing_offset(listing, listed), frames);
	listed->frame_count = frames->count - listed->first_frame;
	if (before && listed->frame_count && before->frame_count == listed->frame_count &&
	    same_frames(listing_frames(listing, before), listing_frames(listing, listed),
			listed->frame_count)) {
		frames->count = listed->first_frame;
		listed->first_frame = before->first_frame;
	}
}

static struct error *add_instruction(struct listing *listing, struct lister *lister,
				     const struct code_run *run, struct bytes code)
{
	struct listed_instruction listed = { .jumps_to = NO_INSTRUCTION };
	u64 address = listing->address + (code.data - listing->code.data);
	struct instruction_text text;

	if (run->is_data)
		describe_data(code, address, &listed.instruction, &text);
	else
		disassemble(&lister->code.disassembler, run->isa, code, address,
			    &listed.instruction, &text);
	TRY_ALLOC(listed.mnemonic = arena_string(&listing->arena, text.mnemonic));
	TRY_ALLOC(listed.operands = arena_string(&listing->arena, text.operands));
	listed.target_start = text.target_start;
	listed.target_end = text.target_end;
	if (listed.instruction.target_kind)
		TRY(name_target(lister, listing, &listed.instruction, &listed.target));
	add_frames(listing, &listed);
	TRY_ALLOC(vector_push(&listing->instructions, listed));
	return NULL;
}

static struct error *decode(struct listing *listing, struct lister *lister)
{
	for (size_t at = 0; at < listing->code.size;) {
		struct code_run run;

		TRY(code_reader_run(&lister->code, listing->range.object,
				    listing->range.offset + at, &run));
		TRY(disassembler_prepare(&lister->code.disassembler, run.isa));

		size_t end = at + MIN(run.size, listing->code.size - at);

		while (at < end) {
			struct bytes rest = { listing->code.data + at,
					      (run.is_data ? end : listing->code.size) - at };

			TRY(add_instruction(listing, lister, &run, rest));
			at += vector_last(&listing->instructions)->instruction.size;
		}
	}
	return NULL;
}

static void link_jumps(struct listing *listing)
{
	vector_for_each(listed, &listing->instructions) {
		const struct instruction *instruction = &listed->instruction;

		if (instruction->transfer == TRANSFER_CALL ||
		    instruction->target_kind != REFERENCE_BRANCH)
			continue;
		listed->jumps_to = listing_find(listing, instruction->target - listing->address);
		if (listed->jumps_to != NO_INSTRUCTION)
			listing->instructions.items[listed->jumps_to].is_jumped_to = true;
	}
}

struct error *listing_init(struct listing *listing, struct lister *lister,
			   const struct code_range *range)
{
	*listing = (struct listing){ .range = *range, .address = listed_address(range) };
	TRY(read_code(listing));
	/* No code lies across the end of memory, and the search by address relies on that. */
	if (listing->address + listing->code.size < listing->address)
		listing->address = 0;
	listing->section = section_of(listing);
	TRY(decode(listing, lister));
	link_jumps(listing);
	return NULL;
}

u32 listing_find(const struct listing *listing, u64 offset)
{
	if (offset >= listing->code.size)
		return NO_INSTRUCTION;
	return vector_floor(&listing->instructions, instruction.address,
			    listing->address + offset) -
	       listing->instructions.items;
}
