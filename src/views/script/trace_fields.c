/* The fields and lines that only a decoded hardware trace fills. */
#include <ctype.h>

#include "base/bit_field.h"
#include "hwtrace/detail.h"
#include "views/script/printer.h"

#define FLAGS_WIDTH 21
#define NOTE_WIDTH 34
#define INDENT_PER_CALL 4
#define CALL_COLUMN_STEP 32
/* The column of names narrows again once it is this much too wide. */
#define CALL_COLUMN_SLACK 52
#define ERROR_TYPE_INSTRUCTION_TRACE 1
#define ERROR_MESSAGE_SIZE 64

static struct trace_detail detail_of(const struct line *line)
{
	return sample_trace_detail(line->layout->event, line->sample);
}

static const char *branch_name(u32 kind)
{
	static const struct {
		u32 flags;
		const char *name;
	} names[] = {
		{ TRACE_CALL, "call" },
		{ TRACE_RETURN, "return" },
		{ TRACE_CONDITIONAL, "jcc" },
		{ 0, "jmp" },
		{ TRACE_CALL | TRACE_INTERRUPT, "int" },
		{ TRACE_RETURN | TRACE_INTERRUPT, "iret" },
		{ TRACE_CALL | TRACE_SYSCALL, "syscall" },
		{ TRACE_RETURN | TRACE_SYSCALL, "sysret" },
		{ TRACE_ASYNC, "async" },
		{ TRACE_HARDWARE_INTERRUPT, "hw int" },
		{ TRACE_TRANSACTION_ABORT, "tx abrt" },
		{ TRACE_CALL | TRACE_VM_ENTRY, "vmentry" },
		{ TRACE_CALL | TRACE_ASYNC | TRACE_VM_EXIT, "vmexit" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (kind == (names[i].flags | TRACE_BRANCH))
			return names[i].name;
	}
	return "";
}

static void print_flag_letters(struct buffer *out, u32 flags)
{
	for (const char *letter = "bcrosyiABExghDtmn"; *letter; letter++, flags >>= 1) {
		if (flags & 1)
			buffer_char(out, *letter);
	}
}

static void pad_to(struct buffer *out, size_t start, size_t width)
{
	if (out->size - start < width)
		buffer_repeat(out, ' ', width - (out->size - start));
}

void print_flags(const struct line *line)
{
	static const char *const outcomes[] = { "", "/miss/", "/not_taken/", "/miss,not_taken/" };
	const u32 outcome_flags = TRACE_MISPREDICTED | TRACE_NOT_TAKEN;
	u32 flags = detail_of(line).flags;
	struct buffer *out = line->out;
	size_t start;

	buffer_string(out, "  ");
	start = out->size;
	if (flags & (TRACE_BEGIN | TRACE_END))
		buffer_string(out, flags & TRACE_BEGIN ? "tr strt " : "tr end  ");
	buffer_string(out, branch_name(flags & ~(TRACE_BEGIN | TRACE_END | TRACE_IN_TRANSACTION |
						 outcome_flags)));
	buffer_string(out, outcomes[(flags & outcome_flags) / TRACE_MISPREDICTED]);
	if (flags & TRACE_IN_TRANSACTION) {
		pad_to(out, start, FLAGS_WIDTH - strlen(" (x)"));
		buffer_string(out, " (x)");
	}
	if (out->size == start)
		print_flag_letters(out, flags);
	pad_to(out, start, FLAGS_WIDTH);
	buffer_char(out, ' ');
}

struct frame locate_addr(const struct line *line)
{
	struct resolver *resolver = line->printer->resolver;
	struct frame frame = { .address = line->sample->addr, .mode = detail_of(line).addr_mode };

	if (!line->layout->event->synthesized)
		return resolver_locate_any_mode(resolver, line->item->scene, frame.mode,
						frame.address);
	frame.location = resolver_locate(resolver, line->item->scene, frame.mode, frame.address);
	return frame;
}

static void print_calling_object(const struct line *line)
{
	struct object *object = locate_ip(line)->object;
	size_t start;

	buffer_char(line->out, '(');
	start = line->out->size;
	buffer_printable(line->out, object ? object_display_name(object) : "[unknown]");
	pad_to(line->out, start, line->printer->script->options.object_width);
	buffer_string(line->out, ")\t");
}

/* The function that a branch enters or leaves, indented by the depth of its call. */
void print_call_indent(const struct line *line)
{
	struct trace_detail detail = detail_of(line);
	bool enters = detail.flags & (TRACE_CALL | TRACE_BEGIN);
	u64 address = enters ? line->sample->addr : line->sample->ip;
	size_t *column = &line->printer->call_column, start, width;
	struct buffer *out = line->out;

	if (line_shows(line, FIELD_DSO) && !line_shows(line, FIELD_IP | FIELD_ADDR))
		print_calling_object(line);
	start = out->size;
	if (address && (enters || (detail.flags & (TRACE_RETURN | TRACE_END)))) {
		const struct location *location =
			enters ? locate_addr(line).location : locate_ip(line);

		buffer_repeat(out, ' ', (size_t)detail.depth * INDENT_PER_CALL);
		if (location->symbol.name)
			buffer_printable(out, location->symbol.name);
		else
			buffer_hex(out, address, COLUMN_WIDTH);
	}
	width = out->size - start;
	if (width > *column || (width && width + CALL_COLUMN_SLACK < *column))
		*column = align_up(width + INDENT_PER_CALL, CALL_COLUMN_STEP);
	pad_to(out, start, *column);
}

static void print_ptwrite(struct buffer *out, u32 exact, u64 payload)
{
	char text[sizeof(payload) + 1] = "";
	size_t length = 0;
	u64 rest = payload;

	for (; rest && isascii(rest & 0xff) && isprint(rest & 0xff); rest >>= 8)
		text[length++] = (char)rest;
	buffer_printf(out, " IP: %u payload: %#" PRIx64 " %s ", exact & 1, payload,
		      rest ? "" : text);
}

static void print_core_ratio(struct buffer *out, u8 ratio, u8 base_ratio, u32 khz)
{
	buffer_printf(out, " cbr: %2u freq: %4u MHz ", ratio, (khz + 500) / 1000);
	if (base_ratio)
		buffer_printf(out, "(%3u%%) ", (5 + 1000U * ratio / base_ratio) / 10);
}

void print_synth(const struct line *line)
{
	const struct attr *attr = &line->layout->event->attr;
	struct cursor raw = cursor_over(line->sample->raw, HOST_BIG_ENDIAN);
	u32 word = cursor_u32(&raw);
	u64 value = cursor_u64(&raw);
	struct buffer *out = line->out;
	size_t start = out->size;

	if (attr->type != EVENT_TRACE_NOTE || attr->config >= NOTE_COUNT)
		return;
	if (attr->config == NOTE_PTWRITE)
		print_ptwrite(out, word, value);
	else if (attr->config == NOTE_MWAIT)
		buffer_printf(out, " hints: %#x extensions: %#x ", bit_field(value, 0, 8),
			      bit_field(value, 32, 2));
	else if (attr->config == NOTE_PWRE)
		buffer_printf(out, " hw: %u cstate: %u sub-cstate: %u ", bit_field(value, 7, 1),
			      bit_field(value, 12, 4), bit_field(value, 8, 4));
	else if (attr->config == NOTE_EXSTOP)
		buffer_printf(out, " IP: %u ", word & 1);
	else if (attr->config == NOTE_PWRX)
		buffer_printf(out, " deepest cstate: %u last cstate: %u wake reason: %#x ",
			      bit_field(value, 0, 4), bit_field(value, 4, 4),
			      bit_field(value, 8, 4));
	else if (attr->config == NOTE_CBR)
		print_core_ratio(out, bit_field(word, 0, 8), bit_field(word, 16, 8), value);
	else
		buffer_printf(out, " psb offs: %#" PRIx64, value);
	pad_to(out, start, NOTE_WIDTH);
}

struct error *print_trace_error(const struct record *record, struct buffer *out)
{
	struct cursor body = record_body(record);
	u32 type = cursor_u32(&body), code = cursor_u32(&body);
	s32 cpu = (s32)cursor_u32(&body), pid = (s32)cursor_u32(&body);
	s32 tid = (s32)cursor_u32(&body);
	bool has_time = cursor_u32(&body);
	u64 ip = cursor_u64(&body), time = has_time ? cursor_u64(&body) : 0;
	char message[ERROR_MESSAGE_SIZE + 1] = "";

	if (body.failed)
		return record_malformed(record);
	memcpy(message, body.at, MIN(cursor_left(&body), ERROR_MESSAGE_SIZE));
	buffer_printf(out, " %s error type %u time %" PRIu64,
		      type == ERROR_TYPE_INSTRUCTION_TRACE ? "instruction trace" : "unknown AUX",
		      type, time / NSEC_PER_SEC);
	if (time)
		buffer_printf(out, ".%09" PRIu64, time % NSEC_PER_SEC);
	buffer_printf(out, " cpu %d pid %d tid %d ip %#" PRIx64 " code %u: ", cpu, pid, tid, ip,
		      code);
	buffer_printable(out, message);
	buffer_char(out, '\n');
	return NULL;
}
