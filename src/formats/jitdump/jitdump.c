#include "formats/jitdump/jitdump.h"

#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "formats/jitdump/records.h"

#define JITDUMP_MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_COUNTS_CYCLES 1
/* What V8 puts in the header's padding. */
#define V8_MARK 0xdeadbeef
/* Some versions of V8 add this to addresses in line tables, to offset a fault of old perfs. */
#define V8_LINE_BIAS 0x40
#define SAME_FILE_AS_BEFORE "\xff"
/* A header's time counts only if it is on the records' clock; V8's is not. */
#define LONGEST_WAIT_FOR_CODE (3600 * NSEC_PER_SEC)

struct parser {
	struct jitdump *dump;
	struct table codes_by_index;
	/* These come before the load that they describe. */
	struct table lines_by_address; /* the offset of the record */
	struct jit_code next_code;     /* its unwind tables */
};

bool jitdump_is_path(const char *path)
{
	const char *name = base_name(path);

	return starts_with(name, "jit-") && hex_digit(name[strlen("jit-")]) >= 0 &&
	       ends_with(name, ".dump");
}

static u64 offset_of(const struct jitdump *dump, const struct cursor *cursor)
{
	return cursor->at - dump->image.data;
}

static struct bytes take_lines(struct parser *parser, u64 address)
{
	const struct jitdump *dump = parser->dump;
	const struct table_slot *slot = table_find(&parser->lines_by_address, address);
	u32 kind;
	u64 time;

	if (!slot)
		return (struct bytes){};

	struct cursor records = cursor_from(dump->image, slot->number, dump->swap);
	struct cursor body = jit_record_take(&records, &kind, &time);

	table_remove(&parser->lines_by_address, address);
	cursor_skip(&body, sizeof(address));
	return cursor_bytes(&body, cursor_left(&body));
}

static struct error *remember(struct table *table, u64 key, u64 number)
{
	struct table_slot *slot = table_insert(table, key);

	TRY_ALLOC(slot);
	slot->number = number;
	return NULL;
}

static struct error *add_event(struct jitdump *dump, struct jit_event event)
{
	if (dump->events.count && event.pid != dump->events.items[0].pid)
		dump->has_several_writers = true;
	TRY_ALLOC(vector_push(&dump->events, event));
	return NULL;
}

/* Loads and moves both begin with the pid, the tid and an address that repeats the code's. */
static s32 read_writer(struct cursor *body)
{
	s32 pid = cursor_u32(body);

	cursor_skip(body, sizeof(u32) + sizeof(u64));
	return pid;
}

static struct error *parse_load(struct parser *parser, struct cursor *body, u64 time)
{
	struct jitdump *dump = parser->dump;
	struct jit_event event = { .time = time,
				   .code = dump->codes.count,
				   .pid = read_writer(body) };
	struct jit_code code = parser->next_code;

	parser->next_code = (struct jit_code){};
	event.address = code.address = cursor_u64(body);
	code.size = cursor_u64(body);
	code.index = cursor_u64(body);
	code.name = cursor_string(body);
	code.offset = offset_of(dump, body);
	cursor_skip(body, code.size);
	if (body->failed || !code.size)
		return NULL;
	code.lines = take_lines(parser, code.address);
	TRY_ALLOC(vector_push(&dump->codes, code));
	TRY(remember(&parser->codes_by_index, code.index, event.code));
	return add_event(dump, event);
}

static struct error *parse_move(struct parser *parser, struct cursor *body, u64 time)
{
	struct jit_event event = { .time = time, .pid = read_writer(body) };

	event.old_address = cursor_u64(body);
	event.address = cursor_u64(body);
	cursor_skip(body, sizeof(u64)); /* the size, which cannot change */

	const struct table_slot *code = table_find(&parser->codes_by_index, cursor_u64(body));

	if (body->failed || !code)
		return NULL;
	event.code = code->number;
	return add_event(parser->dump, event);
}

static void parse_unwinding(struct parser *parser, struct cursor *body)
{
	u64 size = cursor_u64(body), index_size = cursor_u64(body);

	parser->next_code.are_tables_loaded = cursor_u64(body) >= size;
	parser->next_code.eh_frame = cursor_bytes(body, size - index_size);
	parser->next_code.eh_frame_hdr = cursor_bytes(body, index_size);
}

static struct error *parse_record(struct parser *parser, u64 offset, bool *is_damaged)
{
	struct cursor records = cursor_from(parser->dump->image, offset, parser->dump->swap);
	u32 kind;
	u64 time;
	struct cursor body = jit_record_take(&records, &kind, &time);

	if (kind == CODE_LOAD)
		TRY(parse_load(parser, &body, time));
	else if (kind == CODE_MOVE)
		TRY(parse_move(parser, &body, time));
	else if (kind == CODE_LINES)
		TRY(remember(&parser->lines_by_address, cursor_u64(&body), offset));
	else if (kind == CODE_UNWINDING)
		parse_unwinding(parser, &body);
	*is_damaged = body.failed;
	return NULL;
}

/* Skips from a damaged record to the next sound one. */
static u64 recover(struct parser *parser, u64 offset)
{
	struct jitdump *dump = parser->dump;
	u64 next = jit_records_search(dump, offset + 1, dump->image.size);

	if (jit_records_are_unfinished(dump, offset) && next == dump->image.size)
		return next;
	if (!dump->skipped)
		dump->first_damage = offset;
	dump->skipped += next - offset;
	parser->next_code = (struct jit_code){};
	return next;
}

static struct error *parse_records(struct parser *parser, u64 offset)
{
	const struct jitdump *dump = parser->dump;

	while (offset < dump->image.size) {
		u64 end = jit_record_end(dump, offset);
		bool is_damaged = !end;

		/* Another writer's records may have begun in the middle of this one. */
		if (end && end < dump->image.size && !jit_record_end(dump, end))
			is_damaged = jit_records_search(dump, offset + 1, end) < end;
		if (!is_damaged)
			TRY(parse_record(parser, offset, &is_damaged));
		offset = is_damaged ? recover(parser, offset) : end;
	}
	return NULL;
}

static struct error *parse_header(struct jitdump *dump, struct cursor *records)
{
	struct cursor header = cursor_over(dump->image, false);
	u32 magic = cursor_u32(&header);

	dump->swap = header.swap = magic != JITDUMP_MAGIC;
	cursor_skip(&header, sizeof(u32)); /* the version; 1 and 2 are alike */

	u32 size = cursor_u32(&header);

	dump->machine = cursor_u32(&header);
	dump->is_from_v8 = cursor_u32(&header) == V8_MARK;
	cursor_skip(&header, sizeof(u32)); /* the pid */
	dump->opened = cursor_u64(&header);
	dump->counts_cycles = cursor_u64(&header) & FLAG_COUNTS_CYCLES;
	*records = cursor_from(dump->image, size, dump->swap);
	if (header.failed || records->failed || size < HEADER_SIZE ||
	    (dump->swap && magic != __builtin_bswap32(JITDUMP_MAGIC))) {
		dump->skipped = dump->image.size;
		return error_create(ERROR_CORRUPT, "not a jitdump");
	}
	return NULL;
}

/* Biased tables show themselves: not one of them begins below the bias. */
static u8 find_line_bias(const struct jitdump *dump)
{
	if (!dump->is_from_v8)
		return 0;
	vector_for_each(code, &dump->codes) {
		struct cursor table = cursor_from(code->lines, sizeof(u64), dump->swap);
		u64 first = cursor_u64(&table);

		if (!table.failed && first - code->address < V8_LINE_BIAS)
			return 0;
	}
	return V8_LINE_BIAS;
}

struct error *jitdump_parse(struct bytes image, struct jitdump *dump)
{
	struct parser parser = { .dump = dump };
	struct cursor records;

	*dump = (struct jitdump){ .image = image };
	TRY(parse_header(dump, &records));

	struct error *error = parse_records(&parser, offset_of(dump, &records));

	table_deinit(&parser.codes_by_index);
	table_deinit(&parser.lines_by_address);
	dump->line_bias = find_line_bias(dump);
	if (!sort_by_key(dump->events.items, dump->events.count, sizeof(struct jit_event)))
		error = error_first(error_no_memory(), error);
	if (dump->events.count && dump->events.items[0].time - dump->opened > LONGEST_WAIT_FOR_CODE)
		dump->opened = dump->events.items[0].time;
	return error;
}

void jitdump_deinit(struct jitdump *dump)
{
	vector_deinit(&dump->codes);
	vector_deinit(&dump->events);
}

/* V8 ends a function's name with " SCRIPT:LINE:COLUMN". */
static struct bytes script_in_name(const char *name)
{
	const char *start = strchr(name, ' '), *end = start ? strrchr(start, ':') : NULL;

	if (end)
		end = memrchr(start, ':', end - start);
	return end ? (struct bytes){ (const u8 *)start + 1, end - start - 1 } : (struct bytes){};
}

struct jit_lines jit_lines_open(const struct jitdump *dump, const struct jit_code *code)
{
	struct jit_lines lines = { dump, code, .cursor = cursor_over(code->lines, dump->swap) };

	lines.left = cursor_u64(&lines.cursor);
	if (dump->is_from_v8)
		lines.script = script_in_name(code->name);
	return lines;
}

/* Node 20 writes a file's name from freed memory: the length is right, but a pointer leads it. */
static bool is_spoilt_script_name(const struct jit_lines *lines)
{
	const u8 *name = lines->cursor.at;
	size_t length = lines->script.size;

	if (!length || length >= cursor_left(&lines->cursor) || name[length] ||
	    strcmp((const char *)name, SAME_FILE_AS_BEFORE) == 0)
		return false;
	for (size_t i = 0; i < MIN(length, sizeof(u64)); i++) {
		if (name[i] < ' ' || name[i] > '~')
			return true;
	}
	return false;
}

static void read_file_name(struct jit_lines *lines)
{
	if (is_spoilt_script_name(lines)) {
		cursor_skip(&lines->cursor, lines->script.size + 1);
		lines->file = lines->script;
		return;
	}

	const char *name = cursor_string(&lines->cursor);

	if (strcmp(name, SAME_FILE_AS_BEFORE) != 0)
		lines->file = (struct bytes){ (const u8 *)name, strlen(name) };
}

bool jit_lines_next(struct jit_lines *lines, struct jit_line *line)
{
	if (!lines->left)
		return false;
	lines->left--;
	line->offset = cursor_u64(&lines->cursor) - lines->code->address - lines->dump->line_bias;
	line->line = cursor_u32(&lines->cursor);
	cursor_skip(&lines->cursor, sizeof(u32)); /* the column */
	read_file_name(lines);
	line->file = lines->file;
	return !lines->cursor.failed && line->offset <= lines->code->size;
}
