#include "formats/go/go_frames.h"

/* Where a function's record lists the program for its inlined calls, and the calls themselves. */
#define CALLS_PROGRAM_INDEX 2
#define CALLS_DATA_INDEX 3
#define NO_VALUE UINT32_MAX
#define FUNCTIONS_CHECKED 32

struct inlined_call {
	u32 name;
	u32 parent_offset; /* of an instruction whose source position is the call's */
};

/* A program is a list of steps: a change of the value, and how much code has the new value. */
static u32 run_program(const struct go_table *table, u32 program, u64 offset)
{
	struct cursor steps = cursor_from(table->programs, program, false);
	u32 value = NO_VALUE;

	for (u64 end = 0; program && !steps.failed;) {
		u32 change = cursor_uleb128(&steps);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_uleb128(&steps) * table->instruction_size;
		if (offset < end)
			return value;
	}
	return NO_VALUE;
}

/* `data` lists offsets from the data base; before Go 1.18, it lists aligned addresses. */
static u64 address_of_calls(const struct go_table *table, struct cursor data)
{
	size_t size = table->field_size;
	u64 address = table->address + (data.at - table->whole.data);

	cursor_skip(&data, align_up(address, size) - address + CALLS_DATA_INDEX * size);

	u64 value = cursor_uint(&data, size);

	if (table->format < GO_FORMAT_1_18)
		return value;
	return value == NO_VALUE || !table->data_base ? 0 : table->data_base + value;
}

/* False if the record is damaged. */
static bool read_record(struct go_frames *frames)
{
	const struct go_table *table = frames->table;
	struct cursor record = frames->function.record;

	cursor_skip(&record, 3 * sizeof(u32)); /* on its arguments, deferred calls and stack */
	frames->files_program = cursor_u32(&record);
	frames->lines_program = cursor_u32(&record);

	u32 program_count = cursor_u32(&record);

	frames->first_unit_file = cursor_u32(&record);
	if (table->format >= GO_FORMAT_1_20)
		cursor_u32(&record); /* its first line */
	cursor_skip(&record, 3);     /* its kind and flags */

	u8 data_count = cursor_u8(&record);
	struct cursor programs = cursor_split(&record, (u64)program_count * sizeof(u32));

	cursor_skip(&programs, CALLS_PROGRAM_INDEX * sizeof(u32));
	frames->calls_program = cursor_u32(&programs);

	u64 calls = data_count > CALLS_DATA_INDEX ? address_of_calls(table, record) : 0;

	if (calls)
		frames->calls = elf_file_bytes_at(table->file, calls);
	return !record.failed;
}

static bool read_call(const struct go_frames *frames, u32 number, struct inlined_call *call)
{
	/* The two that we read come last but one in four words; before Go 1.20, last in five. */
	bool is_short = frames->table->format >= GO_FORMAT_1_20;
	u64 word = is_short ? (u64)number * 4 + 1 : (u64)number * 5 + 3;
	struct cursor cursor =
		cursor_from(frames->calls, word * sizeof(u32), frames->table->file->swap);

	call->name = cursor_u32(&cursor);
	call->parent_offset = cursor_u32(&cursor);
	return !cursor.failed &&
	       call->parent_offset < frames->function.end - frames->function.start;
}

static const char *file_at(const struct go_frames *frames)
{
	const struct go_table *table = frames->table;
	u32 number = run_program(table, frames->files_program, frames->offset);
	struct cursor place = cursor_from(table->unit_files,
					  ((u64)frames->first_unit_file + number) * sizeof(u32),
					  table->file->swap);
	const char *name = elf_string(table->file_names, cursor_u32(&place));

	return number == NO_VALUE || place.failed || !*name ? NULL : name;
}

struct go_frames go_frames_at(const struct go_table *table, u64 address)
{
	struct go_frames frames = { .table = table, .last_call = NO_VALUE };

	frames.has_ended = table->format < GO_FORMAT_1_16 ||
			   !go_table_find(table, address, &frames.function) ||
			   !read_record(&frames);
	frames.offset = address - frames.function.start;
	return frames;
}

bool go_frames_next(struct go_frames *frames, struct go_frame *frame)
{
	if (frames->has_ended)
		return false;

	const struct go_table *table = frames->table;
	u32 line = run_program(table, frames->lines_program, frames->offset);
	u32 number = run_program(table, frames->calls_program, frames->offset);
	struct inlined_call call;

	*frame = (struct go_frame){ frames->function.name, file_at(frames),
				    line == NO_VALUE ? 0 : line };
	frames->has_ended = number >= frames->last_call || !read_call(frames, number, &call);
	if (!frames->has_ended) {
		frame->function = elf_string(table->names, call.name);
		frames->offset = call.parent_offset;
		frames->last_call = number;
	}
	return true;
}

static bool starts_a_name(const struct go_table *table, u32 offset)
{
	return offset < table->names.size && (!offset || !table->names.data[offset - 1]);
}

bool go_inlined_calls_are_sound(const struct go_table *table)
{
	size_t checked = 0;
	bool only_zeros = true;

	for (u64 i = 0; i < table->count && checked < FUNCTIONS_CHECKED; i++) {
		struct go_frames frames = { .table = table };
		struct inlined_call call;

		if (!go_table_function(table, i, &frames.function) || !read_record(&frames) ||
		    !frames.calls_program)
			continue;
		if (!read_call(&frames, 0, &call) || !starts_a_name(table, call.name))
			return false;
		only_zeros &= !call.name;
		checked++;
	}
	return !only_zeros;
}
