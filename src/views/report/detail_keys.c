/* The keys that show a sample's details: its time, its surroundings, its costs and its data. */
#include "views/data_source.h"
#include "views/report/keys.h"
#include "views/units.h"

#define ADDRESS_WIDTH 18
#define MARKED_ADDRESS_WIDTH 22
#define UNKNOWN_OBJECT_WIDTH 16
#define MICROSECONDS 1000000
#define MICROSECOND_WIDTH 12
#define NANOSECOND_WIDTH 16
/* The bits of a user address that number its cache line lie below this one. */
#define PROCESS_SHIFT 42

static const struct profile_details *details_at(const struct occurrence *occurrence)
{
	return stack_labels(occurrence->frames->profile, occurrence->stack)->details;
}

static u64 number_at(const struct occurrence *occurrence)
{
	return details_at(occurrence)->numbers[occurrence->key->detail];
}

static const char *text_at(const struct occurrence *occurrence)
{
	return details_at(occurrence)->texts[occurrence->key->detail];
}

static struct key_value number_value(const struct occurrence *occurrence)
{
	return key_value_of_number((s64)number_at(occurrence));
}

static struct key_value text_value(const struct occurrence *occurrence)
{
	return key_value_of_text(text_at(occurrence));
}

static void write_number(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_decimal(out, number_at(occurrence), 0);
}

/* The samples of a row have equal costs, and this is their sum. */
static void write_sum(const struct occurrence *occurrence,
		      UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_decimal(out, number_at(occurrence) * occurrence->samples, 0);
}

static void write_time(const struct occurrence *occurrence, const struct report_options *options,
		       struct buffer *out)
{
	u64 seconds = number_at(occurrence) / NSEC_PER_SEC;
	u64 rest = number_at(occurrence) % NSEC_PER_SEC;

	if (options->nanoseconds)
		buffer_printf(out, "%" PRIu64 ".%09" PRIu64, seconds, rest);
	else
		buffer_printf(out, "%" PRIu64 ".%06" PRIu64, seconds,
			      rest / (NSEC_PER_SEC / MICROSECONDS));
}

static size_t time_width(UNUSED const struct occurrence *occurrence,
			 const struct report_options *options, size_t written)
{
	return MAX(written, options->nanoseconds ? NANOSECOND_WIDTH : MICROSECOND_WIDTH);
}

static void write_socket(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "%.3d", (s32)number_at(occurrence));
}

static void write_cgroup(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printable(out, text_at(occurrence) ?: number_at(occurrence) ? "unknown" : "N/A");
}

static void write_address(const struct occurrence *occurrence,
			  UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "%#" PRIx64, number_at(occurrence));
}

static void write_page_size(const struct occurrence *occurrence,
			    UNUSED const struct report_options *options, struct buffer *out)
{
	print_page_size(out, number_at(occurrence));
}

static void write_data(const struct occurrence *occurrence,
		       UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "[%c] ", mode_mark(occurrence->frame->location->mode));
	if (text_at(occurrence))
		buffer_printable(out, text_at(occurrence));
	else
		buffer_printf(out, "%#.16" PRIx64, number_at(occurrence));
}

/* perf leaves room for the largest offset. */
static size_t data_width(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, size_t written)
{
	const char *name = text_at(occurrence);

	return name ? written - strlen(strrchr(name, '+')) + ADDRESS_WIDTH : written;
}

static void write_data_object(const struct occurrence *occurrence,
			      UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printable(out, text_at(occurrence) ?: "[unknown]");
}

static size_t data_object_width(const struct occurrence *occurrence,
				UNUSED const struct report_options *options, size_t written)
{
	return text_at(occurrence) ? written : UNKNOWN_OBJECT_WIDTH;
}

/* One user address is a different line in each process. */
static struct key_value cache_line_value(const struct occurrence *occurrence)
{
	struct key_value value = number_value(occurrence);
	u64 pid = (u32)stack_thread(occurrence->frames->profile, occurrence->stack)->pid;

	if (value.number >= 0)
		value.identity = value.identity / CACHE_LINE ^ pid << PROCESS_SHIFT;
	return value;
}

static void write_cache_line(const struct occurrence *occurrence,
			     UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "[%c] %#.16" PRIx64,
		      text_at(occurrence) ? mode_mark(occurrence->frame->location->mode) : 'X',
		      number_at(occurrence));
}

static struct key_value source_value(const struct occurrence *occurrence)
{
	return key_value_of_number(data_source_code(number_at(occurrence), occurrence->key->part));
}

static void write_source(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	data_source_print(out, number_at(occurrence), occurrence->key->part);
}

#define PLAIN KEY_OF_THREAD
#define PADDED (KEY_OF_THREAD | KEY_IS_PADDED)
#define COST(name, header, detail_, write, ...)                                             \
	{                                                                                   \
		name, header, PADDED, number_value, write, .detail = (detail_), __VA_ARGS__ \
	}
#define SOURCE(name, header, part_, width)                                                    \
	{                                                                                     \
		name, header, PADDED | KEY_DESCENDS, source_value, write_source,              \
			.detail = DETAIL_DATA_SOURCE, .part = (part_), .least_width = (width) \
	}

const struct key detail_keys[] = {
	{ "time", "Time", PLAIN, number_value, write_time, time_width, DETAIL_TIME },
	{ "socket", "Socket", PLAIN | KEY_ALIGNS_RIGHT, number_value, write_socket, NULL,
	  DETAIL_SOCKET },
	{ "cgroup", "Cgroup", PADDED, text_value, write_cgroup, NULL, DETAIL_CGROUP },
	{ "parallelism", "Parallelism", PLAIN | KEY_ALIGNS_RIGHT | KEY_DESCENDS, number_value,
	  write_number, NULL, DETAIL_PARALLELISM },
	{ "addr", "Address", PADDED | KEY_DESCENDS, number_value, write_address, NULL,
	  DETAIL_CODE_ADDRESS, ADDRESS_WIDTH },
	{ "code_page_size", "Code Page Size", PADDED | KEY_DESCENDS, number_value, write_page_size,
	  NULL, DETAIL_CODE_PAGE_SIZE },

	COST("local_weight", "Local Weight", DETAIL_WEIGHT, write_number),
	COST("weight", "Weight", DETAIL_WEIGHT, write_sum, .least_width = 12),
	COST("local_ins_lat", "Local INSTR Latency", DETAIL_INSTRUCTION_LATENCY, write_number),
	COST("ins_lat", "INSTR Latency", DETAIL_INSTRUCTION_LATENCY, write_sum),
	COST("local_p_stage_cyc", "Local Retire Latency", DETAIL_RETIRE_LATENCY, write_number),
	COST("p_stage_cyc", "Retire Latency", DETAIL_RETIRE_LATENCY, write_sum),
	COST("local_retire_lat", "Local Retire Latency", DETAIL_RETIRE_LATENCY, write_number),
	COST("retire_lat", "Retire Latency", DETAIL_RETIRE_LATENCY, write_sum),

	{ "symbol_daddr", "Data Symbol", PADDED | KEY_DESCENDS, number_value, write_data,
	  data_width, DETAIL_DATA_ADDRESS, MARKED_ADDRESS_WIDTH },
	{ "dso_daddr", "Data Object", PADDED, text_value, write_data_object, data_object_width,
	  DETAIL_DATA_OBJECT },
	{ "dcacheline", "Data Cacheline", PADDED, cache_line_value, write_cache_line, NULL,
	  DETAIL_CACHE_LINE },
	{ "phys_daddr", "Data Physical Address", PADDED | KEY_DESCENDS, number_value, write_data,
	  NULL, DETAIL_PHYSICAL_ADDRESS, MARKED_ADDRESS_WIDTH },
	{ "data_page_size", "Data Page Size", PADDED | KEY_DESCENDS, number_value, write_page_size,
	  NULL, DETAIL_DATA_PAGE_SIZE, MARKED_ADDRESS_WIDTH },
	SOURCE("mem", "Memory access", SOURCE_LEVEL, 39),
	SOURCE("snoop", "Snoop", SOURCE_SNOOP, 12),
	SOURCE("tlb", "TLB access", SOURCE_TLB, 22),
	SOURCE("locked", "Locked", SOURCE_LOCK, 0),
	SOURCE("blocked", "Blocked", SOURCE_BLOCKED, 10),
	{},
};
