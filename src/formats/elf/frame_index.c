#include "formats/elf/frame_index.h"

#include <dwarf.h>

#include "base/vector.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70
#define HEADER_VERSION 1
/* The one encoding in which linkers write the search table of .eh_frame_hdr. */
#define TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)
#define TABLE_ROW_SIZE (2 * sizeof(s32))
/* Real ones are a few letters. The limit keeps a CIE cheap to parse again for each of its FDEs. */
#define AUGMENTATION_MAX 16
#define EMPTY_FDES_MAX 16

/* Bytes, and where they are loaded. */
struct region {
	struct bytes bytes;
	u64 address;
};

struct index_row {
	u64 start;
	u64 offset; /* of the FDE in its section */
};

struct frame_index {
	enum arch arch;
	u8 address_size;
	bool swap;
	enum frame_section section;
	struct region frames;

	/* The rows are in the linker's table, or else in `rows`. */
	size_t count;
	const u8 *table;
	u64 table_base;
	VECTOR(struct index_row) rows;
};

struct frame_entry_header {
	bool is_cie;
	u64 cie_offset, next_offset;
	struct cursor body;
};

static u64 region_address_of(const struct region *region, const struct cursor *cursor)
{
	return region->address + (cursor->at - region->bytes.data);
}

static u64 read_encoded_value(struct cursor *cursor, u8 encoding, u8 address_size)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_signed:
		return cursor_uint(cursor, address_size);
	case DW_EH_PE_uleb128:
		return cursor_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb128(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (s16)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (s32)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static u64 read_pointer(const struct region *region, struct cursor *cursor, u8 encoding,
			u8 address_size)
{
	u64 base = 0;

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		base = region_address_of(region, cursor);
	else if ((encoding & ENCODING_BASE) == DW_EH_PE_aligned)
		cursor_skip(cursor, -region_address_of(region, cursor) & (address_size - 1));
	else if (encoding & ENCODING_BASE)
		cursor_fail(cursor);

	u64 pointer = base + read_encoded_value(cursor, encoding, address_size);

	return address_size == sizeof(u32) ? (u32)pointer : pointer;
}

u64 fde_read_location(const struct fde *fde, struct cursor *cursor)
{
	struct region region = { fde->instructions, fde->instructions_address };

	return read_pointer(&region, cursor, fde->pointer_encoding, fde->address_size);
}

/* False at the section's end, and at the zero length that terminates .eh_frame. */
static bool read_entry(const struct frame_index *index, u64 offset,
		       struct frame_entry_header *entry)
{
	const u8 *first = index->frames.bytes.data;
	struct cursor cursor = cursor_from(index->frames.bytes, offset, index->swap);
	u64 length = cursor_u32(&cursor);
	bool wide = length == DWARF3_LENGTH_64_BIT;

	entry->body = cursor_split(&cursor, wide ? cursor_u64(&cursor) : length);
	if (cursor.failed)
		return false;
	entry->next_offset = cursor.at - first;

	u64 id_offset = entry->body.at - first;
	u64 id = wide ? cursor_u64(&entry->body) : cursor_u32(&entry->body);

	if (index->section == FRAME_SECTION_EH) {
		entry->is_cie = id == 0;
		entry->cie_offset = id_offset - id;
	} else {
		entry->is_cie = id == (wide ? UINT64_MAX : UINT32_MAX);
		entry->cie_offset = id;
	}
	return !entry->body.failed;
}

static bool read_augmentation(const struct frame_index *index, const char *letters,
			      struct cursor data, struct fde *fde)
{
	for (; *letters; letters++) {
		u8 encoding;

		switch (*letters) {
		case 'R':
			fde->pointer_encoding = cursor_u8(&data);
			break;
		case 'S':
			fde->is_signal_frame = true;
			break;
		case 'L': /* the encoding of exception tables */
			cursor_u8(&data);
			break;
		case 'P': /* the personality routine */
			encoding = cursor_u8(&data);
			if (encoding == DW_EH_PE_aligned)
				read_pointer(&index->frames, &data, encoding, fde->address_size);
			else if (encoding != DW_EH_PE_omit)
				read_encoded_value(&data, encoding, fde->address_size);
			break;
		case 'B': /* arm64's second signing key, and its tagged stack frames */
		case 'G':
			break;
		default: /* Its data has an unknown size, which hides an encoding after it. */
			return !data.failed && !strchr(letters, 'R');
		}
	}
	return !data.failed;
}

static const char *read_augmentation_letters(struct cursor *cursor)
{
	if (!memchr(cursor->at, '\0', MIN(cursor_left(cursor), AUGMENTATION_MAX)))
		cursor_fail(cursor);
	return cursor_string(cursor);
}

static bool read_cie(const struct frame_index *index, u64 offset, struct fde *fde, bool *augmented)
{
	struct frame_entry_header entry;

	if (!read_entry(index, offset, &entry) || !entry.is_cie)
		return false;

	struct cursor *body = &entry.body;
	u8 version = cursor_u8(body);
	const char *letters = read_augmentation_letters(body);

	*fde = (struct fde){ .address_size = index->address_size, .swap = body->swap };
	*augmented = letters[0] == 'z';
	if (version < 1 || version > 4 || (letters[0] && !*augmented))
		return false;
	/* Version 4 repeats the address size, and adds the size of a segment selector. */
	if (version == 4 && (cursor_u8(body) != fde->address_size || cursor_u8(body) != 0))
		return false;
	fde->code_alignment = cursor_uleb128(body);
	fde->data_alignment = cursor_sleb128(body);
	fde->return_column = version == 1 ? cursor_u8(body) : cursor_uleb128(body);
	if (*augmented &&
	    !read_augmentation(index, letters + 1, cursor_split(body, cursor_uleb128(body)), fde))
		return false;
	fde->initial_instructions = cursor_bytes(body, cursor_left(body));
	return !body->failed && !(fde->pointer_encoding & DW_EH_PE_indirect);
}

static bool read_fde(const struct frame_index *index, struct frame_entry_header *entry,
		     struct fde *fde)
{
	struct cursor *body = &entry->body;
	bool augmented;

	if (entry->is_cie || !read_cie(index, entry->cie_offset, fde, &augmented))
		return false;
	fde->start = read_pointer(&index->frames, body, fde->pointer_encoding, fde->address_size);
	if (index->arch == ARCH_ARM)
		fde->start &= ~(u64)1; /* the Thumb bit */
	fde->end = fde->start + read_encoded_value(body, fde->pointer_encoding, fde->address_size);
	if (augmented)
		cursor_skip(body, cursor_uleb128(body));
	if (body->failed)
		return false;
	fde->instructions_address = region_address_of(&index->frames, body);
	fde->instructions = cursor_bytes(body, cursor_left(body));
	return fde->start <= fde->end;
}

static struct index_row row_at(const struct frame_index *index, size_t number)
{
	if (!index->table)
		return index->rows.items[number];

	const u8 *row = index->table + number * TABLE_ROW_SIZE;
	u64 start = index->table_base + (s32)load_u32(row, index->swap);
	u64 fde = index->table_base + (s32)load_u32(row + sizeof(s32), index->swap);

	return (struct index_row){ start, fde - index->frames.address };
}

static size_t rows_at_most(const struct frame_index *index, u64 address)
{
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (row_at(index, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool frame_index_find(const struct frame_index *index, u64 address, struct fde *fde)
{
	size_t number = rows_at_most(index, address);

	/* The FDE of an empty function can share its start with the next one, in any order. */
	for (size_t tries = 0; number && tries < EMPTY_FDES_MAX; tries++) {
		struct frame_entry_header entry;

		if (!read_entry(index, row_at(index, --number).offset, &entry) ||
		    !read_fde(index, &entry, fde))
			return false;
		if (fde->start < fde->end)
			return fde->start <= address && address < fde->end;
	}
	return false;
}

u64 frame_index_next_start(const struct frame_index *index, u64 address)
{
	size_t number = rows_at_most(index, address);

	return number < index->count ? row_at(index, number).start : UINT64_MAX;
}

bool loose_frames_find(const struct loose_frames *frames, u64 address, struct fde *fde)
{
	const struct frame_index index = {
		.arch = frames->arch,
		.address_size = arch_is_64bit(frames->arch) ? sizeof(u64) : sizeof(u32),
		.swap = frames->swap,
		.section = FRAME_SECTION_EH,
		.frames = { frames->bytes, frames->address },
	};
	struct frame_entry_header entry;

	for (u64 offset = 0; read_entry(&index, offset, &entry); offset = entry.next_offset) {
		if (read_fde(&index, &entry, fde) && fde->start <= address && address < fde->end)
			return true;
	}
	return false;
}

/* Linkers leave the FDEs of discarded functions at address 0 or -1. */
static bool describes_code(const struct elf_file *file, const struct fde *fde)
{
	if (fde->start == 0 || fde->start == fde->end)
		return false;
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X &&
		    fde->start - segment->address < segment->memory_size)
			return true;
	}
	return false;
}

static int compare_rows(const void *first, const void *second)
{
	const struct index_row *a = first, *b = second;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->offset, b->offset);
}

static struct error *scan_entries(struct frame_index *index, const struct elf_file *file)
{
	struct frame_entry_header entry;

	for (u64 offset = 0; read_entry(index, offset, &entry); offset = entry.next_offset) {
		struct fde fde;

		if (read_fde(index, &entry, &fde) && describes_code(file, &fde))
			TRY_ALLOC(
				vector_push(&index->rows, (struct index_row){ fde.start, offset }));
	}
	vector_sort(&index->rows, compare_rows);
	index->count = index->rows.count;
	return NULL;
}

static void use_header(struct frame_index *index, const struct elf_file *file, u64 address)
{
	struct region header = { elf_file_bytes_at(file, address), address };
	struct cursor cursor = cursor_over(header.bytes, file->swap);
	u8 version = cursor_u8(&cursor), frames_encoding = cursor_u8(&cursor);
	u8 count_encoding = cursor_u8(&cursor), table_encoding = cursor_u8(&cursor);

	if (cursor.failed || version != HEADER_VERSION)
		return;

	u64 frames = read_pointer(&header, &cursor, frames_encoding, index->address_size);

	if (cursor.failed)
		return;
	if (!index->frames.bytes.size)
		index->frames = (struct region){ elf_file_bytes_at(file, frames), frames };
	if (count_encoding == DW_EH_PE_omit || table_encoding != TABLE_ENCODING)
		return;

	u64 count = read_encoded_value(&cursor, count_encoding, index->address_size);
	const u8 *table = cursor_take_array(&cursor, count, TABLE_ROW_SIZE);

	if (cursor.failed || !count || frames != index->frames.address)
		return;
	index->table = table;
	index->table_base = address;
	index->count = count;
}

static void locate_frames(struct frame_index *index, struct elf_file *file)
{
	bool is_eh = index->section == FRAME_SECTION_EH;
	const struct elf_section *section =
		elf_file_section(file, is_eh ? ".eh_frame" : ".debug_frame");

	if (section)
		index->frames =
			(struct region){ elf_file_section_data(file, section), section->address };
	for (size_t i = 0; is_eh && i < file->segment_count; i++) {
		if (file->segments[i].type == PT_GNU_EH_FRAME && file->segments[i].file_size)
			use_header(index, file, file->segments[i].address);
	}
}

struct error *frame_index_create(struct elf_file *file, enum frame_section section,
				 struct frame_index **index)
{
	struct error *error = NULL;

	TRY_ALLOC(*index = calloc(1, sizeof(**index)));
	**index = (struct frame_index){ .arch = file->arch,
					.address_size = file->is_64bit ? sizeof(u64) : sizeof(u32),
					.swap = file->swap,
					.section = section };
	locate_frames(*index, file);
	if (!(*index)->table)
		error = scan_entries(*index, file);
	if (error)
		frame_index_destroy(TAKE(*index));
	return error;
}

void frame_index_destroy(struct frame_index *index)
{
	if (index)
		vector_deinit(&index->rows);
	free(index);
}
