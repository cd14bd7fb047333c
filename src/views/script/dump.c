/* -D: each record in hex, and then its fields. */
#include <ctype.h>

#include "formats/perfdata/counting.h"
#include "views/cpu_list.h"
#include "views/script/printer.h"

#define BYTES_PER_LINE 16
#define THREAD_MAP_COMM_SIZE 16

void print_hex_and_text(struct buffer *out, struct bytes bytes, size_t start, size_t per_line)
{
	static const char digits[] = "0123456789abcdef";
	size_t end = MIN(bytes.size, start + per_line), missing = start + per_line - end;

	for (size_t i = start; i < end; i++)
		buffer_append(
			out,
			(char[]){ ' ', digits[bytes.data[i] >> 4], digits[bytes.data[i] & 0xf] },
			3);
	buffer_repeat(out, ' ', missing * strlen(" 00") + 2);
	for (size_t i = start; i < end; i++)
		buffer_char(out, (char)(isascii(bytes.data[i]) && isprint(bytes.data[i]) ?
						bytes.data[i] :
						'.'));
	buffer_repeat(out, ' ', missing);
	buffer_char(out, '\n');
}

static void dump_identity(const struct script *script, const struct record *record,
			  struct buffer *out)
{
	struct sample_id id = {};

	if (record->type != RECORD_SAMPLE && !script->identifies_records) {
		buffer_string(out, "-1 -1 ");
		return;
	}
	if (record->type < RECORD_FIRST_TOOL_TYPE)
		sample_id_parse(record, &id);
	if (script->sample_fields & SAMPLE_CPU)
		buffer_printf(out, "%u ", id.cpu);
	if (script->sample_fields & SAMPLE_TIME)
		buffer_printf(out, "%" PRIu64 " ", id.time);
}

static void dump_frame(const struct script *script, const struct record *record, struct buffer *out)
{
	const char *name = record_type_name(record->type);

	buffer_printf(out, "\n%#" PRIx64 "@", record->offset);
	buffer_printable(out, script->session->recording->path);
	buffer_printf(out, " [%#x]: event: %u\n.\n. ... raw event: size %u bytes\n", record->size,
		      record->type, record->size);
	for (size_t start = 0; start < record->size; start += BYTES_PER_LINE) {
		buffer_printf(out, ".  %04zx: ", start);
		print_hex_and_text(out, (struct bytes){ record->data, record->size }, start,
				   BYTES_PER_LINE);
	}
	buffer_char(out, '\n');
	if (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2)
		dump_identity(script, record, out);
	buffer_printf(out, "%#" PRIx64 " [%#x]: PERF_RECORD_%s", record->offset, record->size,
		      name ? name : "UNKNOWN");
}

static void dump_lost_samples(const struct record *record, struct cursor *body, struct buffer *out)
{
	struct sample_id id;

	sample_id_parse(record, &id);
	buffer_printf(out, ": id:%" PRIu64 ": lost samples :%" PRIu64 "%s\n", id.id,
		      cursor_u64(body), record->misc & MISC_LOST_SAMPLES_BPF ? " (BPF)" : "");
}

static void dump_aux(struct cursor *body, struct buffer *out)
{
	static const char letters[] = "TOPC"; /* truncated, overwritten, partial, collision */
	u64 offset = cursor_u64(body), size = cursor_u64(body), flags = cursor_u64(body);

	buffer_printf(out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64 " [", offset,
		      size, flags);
	for (size_t i = 0; letters[i]; i++) {
		if (flags & BIT(i))
			buffer_char(out, letters[i]);
	}
	buffer_string(out, "]\n");
}

static void dump_auxtrace(struct cursor *body, struct buffer *out)
{
	u64 size = cursor_u64(body), offset = cursor_u64(body), reference = cursor_u64(body);
	u32 index = cursor_u32(body), tid = cursor_u32(body), cpu = cursor_u32(body);

	buffer_printf(out,
		      " size: %#" PRIx64 "  offset: %#" PRIx64 "  ref: %#" PRIx64
		      "  idx: %u  tid: %d  cpu: %d\n",
		      size, offset, reference, index, (s32)tid, (s32)cpu);
}

static void dump_id_index(struct cursor *body, struct buffer *out)
{
	enum {
		ENTRY_SIZE = 4 * sizeof(u64),
		GUEST_SIZE = 2 * sizeof(u64)
	};
	u64 count = cursor_u64(body);
	struct cursor entries = cursor_split(body, MIN(count, RECORD_MAX_SIZE) * ENTRY_SIZE);
	bool has_guests = cursor_left(body) / GUEST_SIZE >= count;

	buffer_printf(out, " nr: %" PRIu64 "\n", count);
	while (cursor_left(&entries)) {
		buffer_printf(out, " ... id: %" PRIu64, cursor_u64(&entries));
		buffer_printf(out, "  idx: %" PRIu64, cursor_u64(&entries));
		buffer_printf(out, "  cpu: %" PRId64, (s64)cursor_u64(&entries));
		buffer_printf(out, "  tid: %" PRId64, (s64)cursor_u64(&entries));
		if (has_guests) {
			buffer_printf(out, "  machine_pid: %" PRId64, (s64)cursor_u64(body));
			buffer_printf(out, "  vcpu: %" PRIu64, cursor_u64(body));
		}
		buffer_char(out, '\n');
	}
}

static void dump_thread_map(struct cursor *body, struct buffer *out)
{
	u64 count = cursor_u64(body);

	buffer_printf(out, " nr: %" PRIu64 " thread%s: ", count, count > 1 ? "s" : "");
	for (u64 i = 0; i < count && !body->failed; i++) {
		buffer_printf(out, "%s%d", i ? ", " : "", (s32)cursor_u64(body));
		cursor_skip(body, THREAD_MAP_COMM_SIZE);
	}
	buffer_char(out, '\n');
}

static void dump_event_update(struct cursor *body, struct buffer *out)
{
	u64 type = cursor_u64(body), bits;
	double scale;

	buffer_printf(out, "\n... id:    %" PRIu64 "\n... ", cursor_u64(body));
	switch (type) {
	case UPDATE_UNIT:
	case UPDATE_NAME:
		buffer_string(out, type == UPDATE_UNIT ? "unit:  " : "name:  ");
		buffer_printable(out, cursor_string(body));
		break;
	case UPDATE_SCALE:
		bits = cursor_u64(body);
		memcpy(&scale, &bits, sizeof(scale));
		buffer_printf(out, "scale: %f", scale);
		break;
	case UPDATE_CPUS:
		cpu_map_print(body, out);
		break;
	default:
		buffer_string(out, "unknown type");
	}
	buffer_char(out, '\n');
}

static void dump_time_conversion(struct cursor *body, struct buffer *out)
{
	buffer_printf(out, "\n... Time Shift      %" PRIu64 "\n", cursor_u64(body));
	buffer_printf(out, "... Time Multiplier %" PRIu64 "\n", cursor_u64(body));
	buffer_printf(out, "... Time Zero       %" PRIu64 "\n", cursor_u64(body));
	if (cursor_left(body)) {
		buffer_printf(out, "... Time Cycles     %" PRIu64 "\n", cursor_u64(body));
		buffer_printf(out, "... Time Mask       %#" PRIx64 "\n", cursor_u64(body));
		buffer_printf(out, "... Cap Time Zero   %u\n", cursor_u8(body));
		buffer_printf(out, "... Cap Time Short  %u\n", cursor_u8(body));
	}
	buffer_string(out, ": unhandled!\n");
}

/* False for the records that describe_record() knows. */
static bool dump_fields(const struct record *record, struct buffer *out)
{
	struct cursor body = record_body(record);

	switch (record->type) {
	case RECORD_LOST:
		buffer_printf(out, ": id:%" PRIu64, cursor_u64(&body));
		buffer_printf(out, ": lost:%" PRIu64 "\n", cursor_u64(&body));
		return true;
	case RECORD_LOST_SAMPLES:
		dump_lost_samples(record, &body, out);
		return true;
	case RECORD_AUX:
		dump_aux(&body, out);
		return true;
	case RECORD_ITRACE_START:
		buffer_printf(out, " pid: %u", cursor_u32(&body));
		buffer_printf(out, " tid: %u\n", cursor_u32(&body));
		return true;
	case RECORD_AUX_OUTPUT_HW_ID:
		buffer_printf(out, " hw_id: %#" PRIx64 "\n", cursor_u64(&body));
		return true;
	case RECORD_AUXTRACE_INFO:
		buffer_printf(out, " type: %u\n", cursor_u32(&body));
		return true;
	case RECORD_AUXTRACE:
		dump_auxtrace(&body, out);
		return true;
	case RECORD_ID_INDEX:
		dump_id_index(&body, out);
		return true;
	case RECORD_THREAD_MAP:
		dump_thread_map(&body, out);
		return true;
	case RECORD_CPU_MAP:
		buffer_string(out, ": ");
		cpu_map_print(&body, out);
		buffer_char(out, '\n');
		return true;
	case RECORD_EVENT_UPDATE:
		dump_event_update(&body, out);
		return true;
	case RECORD_TIME_CONV:
		dump_time_conversion(&body, out);
		return true;
	case RECORD_FINISHED_INIT:
		buffer_string(out, ": unhandled!\n");
		return true;
	default:
		return false;
	}
}

struct error *dump_record(struct printer *printer, const struct item *item, struct buffer *out)
{
	dump_frame(printer->script, &item->record, out);
	return dump_fields(&item->record, out) ? NULL :
						 describe_record(printer->resolver, item, out);
}

void dump_sample(const struct line *line)
{
	const struct record *record = &line->item->record;
	struct printer *printer = line->printer;

	/* One record of a group is a sample for each member. */
	if (record->data != printer->last_dumped.data ||
	    record->offset != printer->last_dumped.offset) {
		dump_frame(printer->script, record, line->out);
		dump_sample_fields(line);
		printer->last_dumped = *record;
	}
	dump_sample_place(line);
}
