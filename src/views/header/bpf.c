/* The BPF programs that were loaded during the recording. */
#include "views/header/sections.h"

#define TAG_SIZE 8
#define NAME_SIZE 16

/* Offsets in the kernel's struct bpf_prog_info. Its pointers are stored as offsets into the data.
 */
enum program_field {
	INFO_ID = 4,
	INFO_NAME = 64,
	INFO_FUNCTION_COUNT = 104,
	INFO_ADDRESSES = 112,
	INFO_LENGTHS = 120,
	INFO_TAGS = 184,
};

struct program {
	struct bytes info, data;
	bool swap;
};

static struct cursor info_at(const struct program *program, enum program_field field)
{
	return cursor_from(program->info, field, program->swap);
}

static u32 info_number(const struct program *program, enum program_field field)
{
	struct cursor cursor = info_at(program, field);

	return cursor_u32(&cursor);
}

static struct cursor info_array(const struct program *program, enum program_field field)
{
	struct cursor cursor = info_at(program, field);

	return cursor_from(program->data, cursor_u64(&cursor), program->swap);
}

static void print_function_name(const struct program *program, struct cursor *tags,
				struct buffer *out)
{
	struct cursor name = info_at(program, INFO_NAME);

	name = cursor_split(&name, NAME_SIZE);
	buffer_string(out, "bpf_prog_");
	for (size_t i = 0; i < TAG_SIZE; i++)
		buffer_printf(out, "%02x", cursor_u8(tags));

	const char *text =
		info_number(program, INFO_FUNCTION_COUNT) == 1 ? cursor_string(&name) : "F";

	buffer_string(out, *text ? "_" : "");
	buffer_printable(out, text);
}

static void print_program(const struct program *program, struct buffer *out)
{
	struct cursor addresses = info_array(program, INFO_ADDRESSES);
	struct cursor lengths = info_array(program, INFO_LENGTHS);
	struct cursor tags = info_array(program, INFO_TAGS);
	u32 count = info_number(program, INFO_FUNCTION_COUNT);

	if (!count || count > cursor_left(&addresses) / sizeof(u64))
		return;
	buffer_printf(out, "# bpf_prog_info %u:%c", info_number(program, INFO_ID),
		      count > 1 ? '\n' : ' ');
	for (u32 i = 0; i < count; i++) {
		if (count > 1)
			buffer_printf(out, "# \tsub_prog %u: ", i);
		print_function_name(program, &tags, out);
		buffer_printf(out, " addr 0x%" PRIx64 " size %u\n", cursor_u64(&addresses),
			      cursor_u32(&lengths));
	}
}

void print_bpf_programs(struct section *section)
{
	struct cursor *cursor = &section->cursor;
	u32 count = cursor_u32(cursor);

	if (!count)
		buffer_string(section->out, "# bpf_prog_info empty\n");
	for_each_entry(i, count, section)
	{
		u32 info_size = cursor_u32(cursor), data_size = cursor_u32(cursor);
		struct program program = { .swap = cursor->swap };

		cursor_skip(cursor, sizeof(u64)); /* which arrays the data holds */
		program.info = cursor_bytes(cursor, info_size);
		program.data = cursor_bytes(cursor, data_size);
		print_program(&program, section->out);
	}
}

void print_bpf_types(struct section *section)
{
	struct cursor *cursor = &section->cursor;
	u32 count = cursor_u32(cursor);

	if (!count)
		buffer_string(section->out, "# btf info empty\n");
	for_each_entry(i, count, section)
	{
		buffer_printf(section->out, "# btf info of id %u\n", cursor_u32(cursor));
		cursor_skip(cursor, cursor_u32(cursor));
	}
}
