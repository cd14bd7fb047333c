/* The columns that begin every line: who, where and when. */
#include <endian.h>

#include "base/columns.h"
#include "base/digits.h"
#include "pipeline/unwinding/marks.h"
#include "views/script/printer.h"
#include "views/units.h"

#define COMM_WIDTH 16
#define PID_WIDTH 7
#define CPU_DIGITS 3
#define MISC_WIDTH 6
#define SECONDS_WIDTH 5

static void print_comm(const struct line *line, const char *comm)
{
	size_t start = line->out->size;

	buffer_printable(line->out, comm);
	if (!line->layout->call_chains)
		cell_pad(line->out, start, COMM_WIDTH);
	buffer_char(line->out, ' ');
}

static void print_task(const struct line *line)
{
	const struct sample_id *id = &line->sample->id;

	buffer_signed(line->out, line_shows(line, FIELD_PID) ? id->pid : id->tid, PID_WIDTH);
	if (line_shows(line, FIELD_PID) && line_shows(line, FIELD_TID)) {
		buffer_char(line->out, '/');
		buffer_signed(line->out, id->tid, -PID_WIDTH);
	}
	buffer_char(line->out, ' ');
}

static void print_cpu(struct buffer *out, s32 cpu)
{
	buffer_char(out, '[');
	if (cpu < 0)
		buffer_char(out, '-');
	buffer_decimal_zeros(out, llabs(cpu), CPU_DIGITS - (cpu < 0));
	buffer_string(out, "] ");
}

static const char *misc_letters(const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		return chain_marks_of(record).is_joined ? "J" : "";
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return record->misc & MISC_MMAP_DATA ? "M" : "";
	case RECORD_COMM:
		return record->misc & MISC_COMM_EXEC ? "E" : "";
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		if (!(record->misc & MISC_SWITCH_OUT))
			return "";
		return record->misc & MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	default:
		return "";
	}
}

static void print_misc(struct buffer *out, const struct record *record)
{
	static const char modes[CPU_MODE_COUNT][2] = {
		[CPU_MODE_KERNEL] = "K",     [CPU_MODE_USER] = "U",
		[CPU_MODE_HYPERVISOR] = "H", [CPU_MODE_GUEST_KERNEL] = "G",
		[CPU_MODE_GUEST_USER] = "g",
	};
	const char *mode = modes[record_cpu_mode(record)];

	buffer_string(out, mode);
	buffer_padded(out, misc_letters(record), (int)strlen(mode) - MISC_WIDTH);
}

static void print_fraction(const struct line *line, u64 time)
{
	enum {
		NSEC_DIGITS = 9,
		USEC_DIGITS = 6
	};

	if (line->printer->script->options.nanoseconds)
		buffer_decimal_zeros(line->out, time % NSEC_PER_SEC, NSEC_DIGITS);
	else
		buffer_decimal_zeros(line->out, time % NSEC_PER_SEC / NSEC_PER_USEC, USEC_DIGITS);
}

static void print_time_of_day(const struct line *line)
{
	const struct environment *clocks = &line->printer->script->session->recording->environment;
	u64 time = clocks->wall_clock_ns + line->sample->id.time - clocks->sample_clock_ns;

	print_date(line->out, "%F %T.", (time_t)(time / NSEC_PER_SEC));
	print_fraction(line, time);
	buffer_char(line->out, ' ');
}

static u64 shown_time(struct printer *printer, u64 time)
{
	const struct script_options *options = &printer->script->options;
	u64 base = printer->time_base ? printer->time_base : time;

	if (!options->relative_time && !options->delta_time)
		return time;
	if (!time)
		return 0;
	printer->time_base = options->delta_time ? time : base;
	return time - base;
}

static void print_up_to_fraction(const struct line *line, u64 second, struct recent_prefix *recent)
{
	const char *comm = line->item->scene->comm;
	const struct sample_id *id = &line->sample->id;
	size_t start = line->out->size;

	if (line_shows(line, FIELD_COMM))
		print_comm(line, comm);
	if (line_shows(line, FIELD_PID | FIELD_TID))
		print_task(line);
	if (line_shows(line, FIELD_CPU))
		print_cpu(line->out, (s32)id->cpu);
	if (line_shows(line, FIELD_MISC))
		print_misc(line->out, &line->item->record);
	if (line_shows(line, FIELD_TOD))
		print_time_of_day(line);
	if (line_shows(line, FIELD_TIME)) {
		buffer_decimal(line->out, second, SECONDS_WIDTH);
		buffer_char(line->out, '.');
	}
	*recent = (struct recent_prefix){ comm,	 line->layout->event, id->pid, id->tid, id->cpu,
					  second };
	if (!line_shows(line, FIELD_MISC | FIELD_TOD))
		recent_text_keep(&recent->text, line->out, start);
}

/* Six digits, a colon and a space are one word. */
static inline u64 end_with_microseconds(u32 nanoseconds)
{
	return htole64((spread_digits(nanoseconds / (u32)NSEC_PER_USEC) + ZERO_DIGITS) >> 16 |
		       (u64)':' << 48 | (u64)' ' << 56);
}

static inline bool is_same_task(const struct recent_prefix *recent, const struct line *line)
{
	const struct sample_id *id = &line->sample->id;

	return likely(recent->tid == id->tid) && likely(recent->comm == line->item->scene->comm) &&
	       likely(recent->pid == id->pid) && likely(recent->event == line->layout->event) &&
	       likely(recent->cpu == id->cpu) && likely(recent->text.size);
}

static NEVER_INLINE void print_any_prefix(const struct line *line, struct recent_prefix *recent)
{
	bool shows_time = line_shows(line, FIELD_TIME);
	u64 time = shows_time ? shown_time(line->printer, line->sample->id.time) : 0;

	if (is_same_task(recent, line) && recent->second == time / NSEC_PER_SEC)
		recent_text_print(&recent->text, line->out);
	else
		print_up_to_fraction(line, time / NSEC_PER_SEC, recent);
	if (!shows_time)
		return;
	print_fraction(line, time);
	buffer_string(line->out, ": ");
}

void print_prefix(const struct line *line)
{
	const struct sample_id *id = &line->sample->id;
	struct recent_prefix *recent =
		&line->printer->prefixes[((u32)id->tid + 9 * id->cpu) % RECENT_PREFIXES];
	u64 fraction = id->time - recent->second * NSEC_PER_SEC;
	struct buffer *out = line->out;

	if (unlikely(!line->layout->has_usual_time) || unlikely(fraction >= NSEC_PER_SEC) ||
	    !is_same_task(recent, line) ||
	    unlikely(out->capacity - out->size <= sizeof(recent->text) + sizeof(u64))) {
		print_any_prefix(line, recent);
		return;
	}

	char *at = out->data + out->size;
	size_t size = recent->text.size;
	u64 end = end_with_microseconds(fraction);

	out->size += size + sizeof(end);
	memcpy(at, &recent->text, sizeof(recent->text));
	memcpy(at + size, &end, sizeof(end));
}
