#include "symbols/kernel/bpf_programs.h"

#include "base/table.h"
#include "symbols/elf/elf_file.h"

#define PROGRAM_PREFIX "bpf_prog_"
#define COLUMN_BITS 10
#define MAX_PROGRAMS_AT_ONE_ADDRESS 65536

/* Offsets in the kernel's struct bpf_prog_info. */
enum info_field {
	INFO_CODE_SIZE = 16,
	INFO_CODE = 24,
	INFO_START_COUNT = 104,
	INFO_LENGTH_COUNT = 108,
	INFO_STARTS = 112,
	INFO_LENGTHS = 120,
	INFO_BTF_ID = 128,
	INFO_LINE_COUNT = 148,
	INFO_LINES = 152,
	INFO_LINE_ADDRESSES = 160,
	INFO_LINE_ADDRESS_COUNT = 168,
	INFO_LINE_SIZE = 172,
	INFO_TAG_COUNT = 180,
	INFO_TAGS = 184,
};

/* Bits that say which arrays follow it. Their pointers have become offsets. */
enum info_array {
	ARRAY_CODE = 0,
	ARRAY_STARTS = 3,
	ARRAY_LENGTHS = 4,
	ARRAY_LINES = 6,
	ARRAY_LINE_ADDRESSES = 7,
	ARRAY_TAGS = 8,
};

/* Offsets in struct bpf_line_info and struct btf_header. */
enum {
	LINE_FILE_NAME = 4,
	LINE_AND_COLUMN = 12,
	BTF_HEADER_SIZE = 4,
	BTF_STRINGS = 16,
	BTF_STRINGS_SIZE = 20,
};

struct program {
	struct bytes info, data;
	u64 arrays;
	bool swap;
};

/* Zero beyond the end, which is how an older and shorter structure reads. */
static u32 u32_at(struct bytes bytes, u64 offset, bool swap)
{
	struct cursor cursor = cursor_from(bytes, offset, swap);

	return cursor_u32(&cursor);
}

static struct cursor array_of(const struct program *program, enum info_array array,
			      enum info_field pointer, enum info_field count, u32 element_size)
{
	struct cursor field = cursor_from(program->info, pointer, program->swap);
	struct cursor data = cursor_from(program->data, cursor_u64(&field), program->swap);
	u64 size = (u64)u32_at(program->info, count, program->swap) * element_size;

	return cursor_split(&data, program->arrays & BIT(array) ? size : 0);
}

static struct bytes all_of(struct cursor cursor)
{
	return cursor_bytes(&cursor, cursor_left(&cursor));
}

/* Maps the ID of each BTF blob to where its entry begins in the feature. */
static bool index_btf(const struct recording *recording, struct table *blobs)
{
	struct cursor cursor = recording_feature(recording, FEATURE_BPF_BTF);

	for (u32 count = cursor_u32(&cursor); count && !cursor.failed; count--) {
		struct table_slot *slot = table_insert(blobs, cursor_u32(&cursor));

		if (!slot)
			return false;
		slot->number = recording->features[FEATURE_BPF_BTF].size - cursor_left(&cursor);
		cursor_skip(&cursor, cursor_u32(&cursor));
	}
	return true;
}

static struct bytes btf_strings(const struct recording *recording, const struct table *blobs,
				u32 id)
{
	const struct table_slot *slot = table_find(blobs, id);
	bool swap = recording->swap;

	if (!slot)
		return (struct bytes){};

	struct cursor entry = cursor_from(recording->features[FEATURE_BPF_BTF], slot->number, swap);
	struct bytes blob = cursor_bytes(&entry, cursor_u32(&entry));
	u64 start = (u64)u32_at(blob, BTF_HEADER_SIZE, swap) + u32_at(blob, BTF_STRINGS, swap);
	struct cursor strings = cursor_from(blob, start, swap);

	return cursor_bytes(&strings, u32_at(blob, BTF_STRINGS_SIZE, swap));
}

/* The code of the subprograms follows one after the other, wherever they lay in memory. */
static bool add_functions(struct bpf_programs *programs, const struct program *program,
			  struct bpf_function function)
{
	struct cursor code = array_of(program, ARRAY_CODE, INFO_CODE, INFO_CODE_SIZE, 1);
	struct cursor starts =
		array_of(program, ARRAY_STARTS, INFO_STARTS, INFO_START_COUNT, sizeof(u64));
	struct cursor lengths =
		array_of(program, ARRAY_LENGTHS, INFO_LENGTHS, INFO_LENGTH_COUNT, sizeof(u32));
	struct cursor tags =
		array_of(program, ARRAY_TAGS, INFO_TAGS, INFO_TAG_COUNT, BPF_TAG_BYTES);

	function.swap = program->swap;
	function.line_size = u32_at(program->info, INFO_LINE_SIZE, program->swap);
	function.lines = all_of(
		array_of(program, ARRAY_LINES, INFO_LINES, INFO_LINE_COUNT, function.line_size));
	function.line_addresses =
		all_of(array_of(program, ARRAY_LINE_ADDRESSES, INFO_LINE_ADDRESSES,
				INFO_LINE_ADDRESS_COUNT, sizeof(u64)));
	while (cursor_left(&starts) && cursor_left(&lengths)) {
		function.start = cursor_u64(&starts);
		function.code = cursor_bytes(&code, cursor_u32(&lengths));
		function.tag = cursor_bytes(&tags, BPF_TAG_BYTES);
		if (!vector_push(&programs->functions, function))
			return false;
	}
	return true;
}

static int compare_functions(const void *left, const void *right)
{
	const struct bpf_function *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->program, b->program);
}

static bool read_programs(struct bpf_programs *programs, const struct recording *recording)
{
	CLEANUP(table_deinit) struct table blobs = {};
	struct cursor cursor = recording_feature(recording, FEATURE_BPF_PROG_INFO);
	u32 count = cursor_u32(&cursor);
	bool enough_memory = index_btf(recording, &blobs);

	for (u32 i = 0; enough_memory && i < count && !cursor.failed; i++) {
		u32 info_size = cursor_u32(&cursor), data_size = cursor_u32(&cursor);
		struct program program = { .arrays = cursor_u64(&cursor), .swap = cursor.swap };

		program.info = cursor_bytes(&cursor, info_size);
		program.data = cursor_bytes(&cursor, data_size);

		u32 btf = u32_at(program.info, INFO_BTF_ID, program.swap);

		enough_memory = add_functions(
			programs, &program,
			(struct bpf_function){ .program = i,
					       .strings = btf_strings(recording, &blobs, btf) });
	}
	vector_sort(&programs->functions, compare_functions);
	return enough_memory;
}

/* "bpf_prog_TAG_name", with the tag in hex. */
static bool has_name(const struct bpf_function *function, const char *name)
{
	struct build_id tag;

	if (!starts_with(name, PROGRAM_PREFIX))
		return false;
	name += strlen(PROGRAM_PREFIX);
	return !function->tag.size || (build_id_parse(name, strcspn(name, "_"), &tag) &&
				       memcmp(tag.bytes, function->tag.data, BPF_TAG_BYTES) == 0);
}

const struct bpf_function *bpf_programs_find(struct bpf_programs *programs, struct catalog *catalog,
					     u64 start, const char *name)
{
	if (once_begin(&programs->once)) {
		if (catalog->recording && !read_programs(programs, catalog->recording))
			catalog_note_out_of_memory(catalog);
		once_end(&programs->once);
	}

	const struct bpf_function *last = vector_floor(&programs->functions, start, start);
	size_t count = last ? last - programs->functions.items + 1 : 0;

	for (size_t back = 0; back < MIN(count, MAX_PROGRAMS_AT_ONE_ADDRESS); back++) {
		if ((last - back)->start != start)
			break;
		if (has_name(last - back, name))
			return last - back;
	}
	return NULL;
}

bool bpf_function_line(const struct bpf_function *function, u64 address, struct source_frame *frame)
{
	struct cursor addresses = cursor_over(function->line_addresses, function->swap);
	u64 nearest = function->start, entry = UINT64_MAX;

	for (u64 i = 0; cursor_left(&addresses); i++) {
		u64 start = cursor_u64(&addresses);

		if (start >= nearest && start <= address) {
			nearest = start;
			entry = i * function->line_size;
		}
	}
	if (entry >= function->lines.size)
		return false;
	frame->file = elf_string(function->strings,
				 u32_at(function->lines, entry + LINE_FILE_NAME, function->swap));
	frame->line =
		u32_at(function->lines, entry + LINE_AND_COLUMN, function->swap) >> COLUMN_BITS;
	return *frame->file;
}

void bpf_programs_deinit(struct bpf_programs *programs)
{
	vector_deinit(&programs->functions);
}
