#include "symbols/kernel/bpf_programs.h"

#include "formats/elf/elf_file.h"

#define PROGRAM_PREFIX "bpf_prog_"
#define SHORT_NAME_SIZE 16
#define COLUMN_BITS 10

/* Offsets in the kernel's struct bpf_prog_info. */
enum info_field {
	INFO_ID = 4,
	INFO_CODE_SIZE = 16,
	INFO_CODE = 24,
	INFO_NAME = 64,
	INFO_START_COUNT = 104,
	INFO_LENGTH_COUNT = 108,
	INFO_STARTS = 112,
	INFO_LENGTHS = 120,
	INFO_BTF_ID = 128,
	INFO_FUNCTION_SIZE = 132,
	INFO_FUNCTIONS = 136,
	INFO_FUNCTION_COUNT = 144,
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
	ARRAY_FUNCTIONS = 5,
	ARRAY_LINES = 6,
	ARRAY_LINE_ADDRESSES = 7,
	ARRAY_TAGS = 8,
};

/* Offsets in struct bpf_func_info, struct bpf_line_info and struct btf_header. */
enum {
	FUNCTION_TYPE = 4,
	LINE_FILE_NAME = 4,
	LINE_AND_COLUMN = 12,
	BTF_HEADER_SIZE = 4,
	BTF_TYPES = 8,
	BTF_STRINGS = 16,
};

struct program {
	struct bytes info, data, btf;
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

static struct bytes btf_blob(const struct recording *recording, const struct table *blobs, u32 id)
{
	const struct table_slot *slot = table_find(blobs, id);

	if (!slot)
		return (struct bytes){};

	struct cursor entry =
		cursor_from(recording->features[FEATURE_BPF_BTF], slot->number, recording->swap);

	return cursor_bytes(&entry, cursor_u32(&entry));
}

/* `part` is where the header has its offset, which its size follows. */
static struct cursor btf_part(const struct program *program, u32 part)
{
	u64 start = (u64)u32_at(program->btf, BTF_HEADER_SIZE, program->swap) +
		    u32_at(program->btf, part, program->swap);
	struct cursor cursor = cursor_from(program->btf, start, program->swap);

	return cursor_split(&cursor, u32_at(program->btf, part + sizeof(u32), program->swap));
}

/* Types are numbered from 1, and only their kinds tell their sizes. */
static u32 btf_type_name(struct cursor types, u32 id)
{
	enum {
		INT = 1,
		ARRAY = 3,
		STRUCT,
		UNION,
		ENUM,
		PROTOTYPE = 13,
		VARIABLE,
		SECTION,
		TAG = 17,
		ENUM64 = 19
	};
	enum {
		KIND_SHIFT = 24,
		KINDS = 32
	};
	static const u8 words[KINDS] = { [INT] = 1, [ARRAY] = 3, [VARIABLE] = 1, [TAG] = 1 };
	static const u8 words_per_member[KINDS] = {
		[STRUCT] = 3, [UNION] = 3, [ENUM] = 2, [PROTOTYPE] = 2, [SECTION] = 3, [ENUM64] = 3,
	};

	for (; id > 1 && !types.failed; id--) {
		cursor_skip(&types, sizeof(u32));

		u32 info = cursor_u32(&types), kind = (info >> KIND_SHIFT) % KINDS;

		cursor_take_array(&types, 1 + words[kind] + words_per_member[kind] * (u16)info,
				  sizeof(u32));
	}
	return cursor_u32(&types);
}

/* The code of the subprograms follows one after the other, wherever they lay in memory. */
static bool add_functions(bpf_functions *functions, const struct program *program,
			  struct bpf_function function)
{
	struct cursor code = array_of(program, ARRAY_CODE, INFO_CODE, INFO_CODE_SIZE, 1);
	struct cursor starts =
		array_of(program, ARRAY_STARTS, INFO_STARTS, INFO_START_COUNT, sizeof(u64));
	struct cursor lengths =
		array_of(program, ARRAY_LENGTHS, INFO_LENGTHS, INFO_LENGTH_COUNT, sizeof(u32));
	struct cursor tags =
		array_of(program, ARRAY_TAGS, INFO_TAGS, INFO_TAG_COUNT, BPF_TAG_BYTES);

	u32 description_size = u32_at(program->info, INFO_FUNCTION_SIZE, program->swap);
	struct cursor descriptions = array_of(program, ARRAY_FUNCTIONS, INFO_FUNCTIONS,
					      INFO_FUNCTION_COUNT, description_size);
	struct cursor name = cursor_from(program->info, INFO_NAME, program->swap);

	function.swap = program->swap;
	function.program_id = u32_at(program->info, INFO_ID, program->swap);
	function.short_name = cursor_bytes(&name, SHORT_NAME_SIZE);
	function.types = all_of(btf_part(program, BTF_TYPES));
	function.strings = all_of(btf_part(program, BTF_STRINGS));
	function.line_size = u32_at(program->info, INFO_LINE_SIZE, program->swap);
	function.lines = all_of(
		array_of(program, ARRAY_LINES, INFO_LINES, INFO_LINE_COUNT, function.line_size));
	function.line_addresses =
		all_of(array_of(program, ARRAY_LINE_ADDRESSES, INFO_LINE_ADDRESSES,
				INFO_LINE_ADDRESS_COUNT, sizeof(u64)));
	while (cursor_left(&starts) && cursor_left(&lengths)) {
		function.start = cursor_u64(&starts);
		function.size = cursor_u32(&lengths);
		function.code = cursor_bytes(&code, function.size);
		function.type = u32_at(cursor_bytes(&descriptions, description_size), FUNCTION_TYPE,
				       program->swap);
		function.tag = cursor_bytes(&tags, BPF_TAG_BYTES);
		if (!vector_push(functions, function))
			return false;
	}
	return true;
}

bool bpf_functions_read(const struct recording *recording, bpf_functions *functions)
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
		program.btf = btf_blob(recording, &blobs,
				       u32_at(program.info, INFO_BTF_ID, program.swap));
		enough_memory =
			add_functions(functions, &program, (struct bpf_function){ .program = i });
	}
	return enough_memory;
}

/* Memory is reused at once, so very many programs can have had one address. */
static u64 key_of(u64 start, const u8 *tag)
{
	return hash_u64(start) ^ (tag ? load_u64(tag, false) : 0);
}

static bool read_and_index(struct bpf_programs *programs, const struct recording *recording)
{
	if (!bpf_functions_read(recording, &programs->functions))
		return false;
	vector_for_each(function, &programs->functions) {
		struct table_slot *slot =
			table_insert(&programs->index, key_of(function->start, function->tag.data));

		if (!slot)
			return false;
		slot->pointer = function;
	}
	return true;
}

const struct bpf_function *bpf_programs_find(struct bpf_programs *programs, struct catalog *catalog,
					     u64 start, const char *name)
{
	const struct bpf_function *function = NULL;
	struct build_id tag;

	if (once_begin(&programs->once)) {
		if (catalog->recording && !read_and_index(programs, catalog->recording))
			catalog_note_out_of_memory(catalog);
		once_end(&programs->once);
	}
	/* The name is "bpf_prog_TAG_name", with the tag in hex. */
	if (!starts_with(name, PROGRAM_PREFIX))
		return NULL;
	name += strlen(PROGRAM_PREFIX);
	if (build_id_parse(name, strcspn(name, "_"), &tag))
		function = table_get(&programs->index, key_of(start, tag.bytes));
	return function ?: table_get(&programs->index, key_of(start, NULL));
}

const char *bpf_function_name(const struct bpf_function *function)
{
	struct cursor short_name = cursor_over(function->short_name, false);

	if (!function->type || !function->types.size)
		return cursor_string(&short_name);
	return elf_string(
		function->strings,
		btf_type_name(cursor_over(function->types, function->swap), function->type));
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
	table_deinit(&programs->index);
}
