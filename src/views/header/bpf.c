/* The BPF programs that were loaded during the recording. */
#include "symbols/kernel/bpf_programs.h"
#include "views/header/sections.h"

static void print_function(const struct bpf_function *function, struct buffer *out)
{
	const char *name = bpf_function_name(function);

	buffer_string(out, "bpf_prog_");
	for (size_t i = 0; i < function->tag.size; i++)
		buffer_printf(out, "%02x", function->tag.data[i]);
	buffer_string(out, *name ? "_" : "");
	buffer_printable(out, name);
	buffer_printf(out, " addr 0x%" PRIx64 " size %u\n", function->start, function->size);
}

void print_bpf_programs(struct section *section)
{
	AUTO_FREE bpf_functions functions = {};
	struct buffer *out = section->out;
	size_t first = 0;

	if (!cursor_u32(&section->cursor))
		buffer_string(out, "# bpf_prog_info empty\n");
	out->failed |= !bpf_functions_read(section->recording, &functions);
	for (size_t i = 0; i < functions.count; i++) {
		const struct bpf_function *function = &functions.items[i];
		bool more = i + 1 < functions.count && function[1].program == function->program;

		if (i == first)
			buffer_printf(out, "# bpf_prog_info %u:%c", function->program_id,
				      more ? '\n' : ' ');
		if (i > first || more)
			buffer_printf(out, "# \tsub_prog %zu: ", i - first);
		print_function(function, out);
		first = more ? first : i + 1;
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
