#include "views/code_reader.h"

#include "base/sort.h"
#include "formats/elf/frame_index.h"
#include "symbols/file_object.h"

/* The letters of the mapping symbols, with which Arm's files mark what follows. */
enum content {
	CONTENT_ARM = 'a',
	CONTENT_THUMB = 't',
	CONTENT_DATA = 'd',
	CONTENT_CODE = 'x',
};

struct mark {
	u64 address;
	enum content content;
};

struct code_layout {
	struct elf_file *binary; /* NULL unless the object is a file */
	enum arch arch;
	VECTOR(struct mark) marks; /* ascending */
	bool mostly_thumb;
	struct frame_index *frames; /* made on first use */
};

void code_reader_deinit(struct code_reader *reader)
{
	table_for_each(slot, &reader->layouts) {
		struct code_layout *layout = slot->pointer;

		if (!layout)
			continue;
		vector_deinit(&layout->marks);
		frame_index_destroy(layout->frames);
		free(layout);
	}
	table_deinit(&reader->layouts);
	disassembler_deinit(&reader->disassembler);
}

/* Where mapping symbols were stripped, the lowest bit of a function's symbol still tells Thumb. */
static bool add_marks(struct code_layout *layout, struct elf_file *file, u32 type)
{
	const struct elf_section *table = file ? elf_file_section_of_type(file, type) : NULL;
	size_t thumb = 0, functions = 0;
	struct elf_symbol symbol;

	for (size_t i = 1; table && elf_file_symbol(file, table, i, &symbol); i++) {
		struct mark mark = { symbol.value, (u8)symbol.name[symbol.name[0] == '$'] };

		if (symbol.section == SHN_UNDEF)
			continue;
		if (symbol.type == STT_FUNC && layout->arch == ARCH_ARM) {
			mark.address &= ~(u64)1;
			mark.content = symbol.value & 1 ? CONTENT_THUMB : CONTENT_ARM;
			thumb += symbol.value & 1;
			functions++;
			/* What lies beyond it, unnamed, is taken for what the file mostly is. */
			if (type == SHT_DYNSYM && symbol.size &&
			    !vector_push(
				    &layout->marks,
				    (struct mark){ mark.address + symbol.size - 1, CONTENT_CODE }))
				return false;
		} else if (symbol.name[0] != '$' || !mark.content ||
			   !strchr("atdx", mark.content)) {
			continue;
		}
		if (!vector_push(&layout->marks, mark))
			return false;
	}
	layout->mostly_thumb |= 2 * thumb > functions;
	return true;
}

static bool mark_contents(struct code_layout *layout, struct object *object)
{
	struct elf_file *binary = layout->binary, *symbols = file_object_file(object, NEED_SYMBOLS);
	const struct elf_section *stubs = elf_file_section(binary, ".plt");

	layout->mostly_thumb = binary->entry & 1;
	if (stubs && layout->arch == ARCH_ARM &&
	    (!vector_push(&layout->marks, (struct mark){ stubs->address, CONTENT_ARM }) ||
	     !vector_push(&layout->marks,
			  (struct mark){ stubs->address + stubs->size, CONTENT_CODE })))
		return false;
	return (symbols ? add_marks(layout, symbols, SHT_SYMTAB) :
			  add_marks(layout, binary, SHT_DYNSYM)) &&
	       vector_sort_by_key(&layout->marks);
}

static struct error *get_layout(struct code_reader *reader, struct object *object,
				struct code_layout **found)
{
	struct table_slot *slot = table_insert(&reader->layouts, object->index);
	const struct recording *recording = object->catalog->recording;
	struct code_layout *layout;

	TRY_ALLOC(slot);
	if ((*found = slot->pointer))
		return NULL;
	TRY_ALLOC(*found = layout = slot->pointer = calloc(1, sizeof(*layout)));
	layout->binary = file_object_file(object, NEED_CODE);
	if (!layout->binary) {
		layout->arch = recording ? recording->environment.arch : ARCH_UNKNOWN;
		return NULL;
	}
	layout->arch = layout->binary->arch;
	if (layout->arch == ARCH_ARM || layout->arch == ARCH_ARM64)
		TRY_ALLOC(mark_contents(layout, object));
	return NULL;
}

struct error *code_reader_run(struct code_reader *reader, struct object *object, u64 offset,
			      struct code_run *run)
{
	enum content content = CONTENT_CODE;
	struct code_layout *layout;
	u64 address;

	TRY(get_layout(reader, object, &layout));
	run->size = UINT64_MAX;
	if (layout->marks.count && file_object_address(object, offset, &address)) {
		const struct mark *marks = layout->marks.items;
		size_t next = count_at_most(marks, layout->marks.count, sizeof(*marks), address);

		content = next ? marks[next - 1].content : content;
		if (next < layout->marks.count)
			run->size = marks[next].address - address;
	}
	run->is_data = content == CONTENT_DATA;
	run->isa = isa_of(layout->arch, content == CONTENT_THUMB ||
						(content != CONTENT_ARM && layout->mostly_thumb));
	return NULL;
}

struct error *code_reader_bounds(struct code_reader *reader, struct object *object, u64 offset,
				 u64 *start, u64 *size)
{
	struct code_layout *layout;
	struct fde fde;
	u64 address;

	*size = 0;
	TRY(get_layout(reader, object, &layout));
	if (!layout->binary || !file_object_address(object, offset, &address))
		return NULL;
	if (!layout->frames)
		TRY(frame_index_create(layout->binary, FRAME_SECTION_EH, &layout->frames));
	if (frame_index_find(layout->frames, address, &fde) && address - fde.start <= offset) {
		*start = offset - (address - fde.start);
		*size = fde.end - fde.start;
	}
	return NULL;
}
