#include "views/report/keys.h"

#include <strings.h>

#include "base/columns.h"

#define ID_WIDTH 7
#define MARK_WIDTH (sizeof("[k] ") - 1)
#define ADDRESS_DIGITS 16
#define ADDRESS_WIDTH (ADDRESS_DIGITS + 2)
#define VERBOSE_WIDTH (ADDRESS_WIDTH + sizeof(" k ") - 1)
#define INLINED " (inlined)"

static const struct profile_thread *thread_at(const struct occurrence *occurrence)
{
	return stack_thread(occurrence->frames->profile, occurrence->stack);
}

static const struct profile_labels *labels_at(const struct occurrence *occurrence)
{
	return stack_labels(occurrence->frames->profile, occurrence->stack);
}

static struct key_value comm_value(const struct occurrence *occurrence)
{
	return key_value_of_text(thread_at(occurrence)->settled_comm);
}

static void write_comm(const struct occurrence *occurrence,
		       UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_string(out, thread_at(occurrence)->settled_comm);
}

/* perf measures the thread's last name, and so cuts "perf-exec" to "perf-ex" before a short one. */
static size_t comm_width(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, UNUSED size_t written)
{
	return string_columns(thread_at(occurrence)->last_comm);
}

static struct key_value thread_value(const struct occurrence *occurrence)
{
	return key_value_of_number(thread_at(occurrence)->tid);
}

static void write_thread(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "%*d:%s", ID_WIDTH, thread_at(occurrence)->tid,
		      thread_at(occurrence)->last_comm);
}

static struct key_value process_value(const struct occurrence *occurrence)
{
	return key_value_of_number(thread_at(occurrence)->pid);
}

static void write_process(const struct occurrence *occurrence,
			  UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "%*d:%s", ID_WIDTH, thread_at(occurrence)->pid,
		      thread_at(occurrence)->process_comm ?: "");
}

static struct key_value cpu_value(const struct occurrence *occurrence)
{
	return key_value_of_number((s32)labels_at(occurrence)->cpu);
}

static void write_cpu(const struct occurrence *occurrence,
		      UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printf(out, "%.3d", (s32)labels_at(occurrence)->cpu);
}

static struct key_value trace_value(const struct occurrence *occurrence)
{
	return key_value_of_text(labels_at(occurrence)->trace);
}

static void write_trace(const struct occurrence *occurrence,
			UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_printable(out, labels_at(occurrence)->trace ?: "N/A");
}

static struct key_value parent_value(const struct occurrence *occurrence)
{
	return key_value_of_text(occurrence->frames->parents.items[occurrence->stack]);
}

static void write_parent(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_string(out, parent_value(occurrence).text ?: "[other]");
}

static struct key_value object_value(const struct occurrence *occurrence)
{
	return key_value_of_text(occurrence->frame->object);
}

static void write_object(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_string(out, occurrence->frame->object ?: "[unknown]");
}

static size_t object_width(const struct occurrence *occurrence,
			   const struct report_options *options, size_t written)
{
	if (occurrence->frame->name || options->separator || options->column_widths ||
	    options->filters_objects)
		return written;
	return MAX(written, ADDRESS_DIGITS);
}

static struct key_value function_value(const struct occurrence *occurrence)
{
	const struct report_frame *frame = occurrence->frame;

	return (struct key_value){ frame->function, frame->name,
				   (s64)(frame->name ? function_start(frame) : frame->address) };
}

/* Functions go by address here, and an unnamed end by its address in the process. */
static struct key_value branch_end_value(const struct occurrence *occurrence)
{
	const struct report_frame *frame = occurrence->frame;

	if (!frame->name)
		return key_value_of_number((s64)frame->location->address);
	return (struct key_value){ ~(u64)frame->function, "", (s64)function_start(frame) };
}

/* perf's letter for where the names come from. */
static char origin_letter(const struct report_frame *frame)
{
	if (!frame->name)
		return '!';
	switch (frame->mapping ? frame->mapping->kind : OBJECT_FILE) {
	case OBJECT_JIT:
		return 'j';
	case OBJECT_KERNEL:
	case OBJECT_KSYMBOL:
		return 'k';
	case OBJECT_MODULE:
		return 'K';
	default:
		return 'd';
	}
}

char mode_mark(enum cpu_mode mode)
{
	switch (mode) {
	case CPU_MODE_KERNEL:
		return 'k';
	case CPU_MODE_USER:
		return '.';
	case CPU_MODE_GUEST_KERNEL:
		return 'g';
	case CPU_MODE_GUEST_USER:
		return 'u';
	default:
		return 'H';
	}
}

static void write_marked_name(const struct report_frame *frame, struct buffer *out)
{
	const char mark[] = { '[', mode_mark(frame->location->mode), ']', ' ' };

	buffer_append(out, mark, sizeof(mark));
	if (frame->name)
		buffer_string(out, frame->name);
	else
		buffer_printf(out, "%#.*" PRIx64, ADDRESS_DIGITS, frame->address);
}

static void write_function(const struct occurrence *occurrence,
			   const struct report_options *options, struct buffer *out)
{
	const struct report_frame *frame = occurrence->frame;

	if (options->verbose)
		buffer_printf(out, "%-#*" PRIx64 " %c ", ADDRESS_WIDTH, frame->address,
			      origin_letter(frame));
	write_marked_name(frame, out);
	if (frame->inlined)
		buffer_string(out, INLINED);
}

static size_t function_width(const struct occurrence *occurrence,
			     const struct report_options *options, size_t written)
{
	if (!occurrence->frame->name)
		return MARK_WIDTH + ADDRESS_WIDTH + (options->verbose ? VERBOSE_WIDTH : 0);
	return written - (occurrence->frame->inlined ? strlen(INLINED) : 0);
}

static struct key_value address_value(const struct occurrence *occurrence)
{
	struct key_value value = function_value(occurrence);
	u64 offset = occurrence->frame->location->symbol_offset;

	value.identity |= offset << 32;
	value.number = (s64)((u64)value.number + offset);
	return value;
}

static void write_address(const struct occurrence *occurrence,
			  UNUSED const struct report_options *options, struct buffer *out)
{
	write_marked_name(occurrence->frame, out);
	if (occurrence->frame->name)
		buffer_printf(out, "+0x%" PRIx64, occurrence->frame->location->symbol_offset);
}

static struct key_value size_value(const struct occurrence *occurrence)
{
	return key_value_of_number((s64)occurrence->frame->location->symbol_size);
}

static void write_size(const struct occurrence *occurrence,
		       UNUSED const struct report_options *options, struct buffer *out)
{
	if (occurrence->frame->name)
		buffer_decimal(out, occurrence->frame->location->symbol_size, 0);
	else
		buffer_string(out, "unknown");
}

static struct key_value line_value(const struct occurrence *occurrence)
{
	return key_value_of_text(occurrence->frame->line);
}

static void write_line(const struct occurrence *occurrence,
		       UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_string(out, occurrence->frame->line);
}

static struct key_value file_value(const struct occurrence *occurrence)
{
	return key_value_of_text(occurrence->frame->file);
}

static void write_file(const struct occurrence *occurrence,
		       UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_string(out, occurrence->frame->file);
}

static struct key_value no_value(UNUSED const struct occurrence *occurrence)
{
	return key_value_of_number(0);
}

static void write_no_ipc(UNUSED const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_string(out, "-      -");
}

static struct key_value cycles_value(const struct occurrence *occurrence)
{
	return key_value_of_number(labels_at(occurrence)->branch.cycles);
}

static void write_cycles(const struct occurrence *occurrence,
			 UNUSED const struct report_options *options, struct buffer *out)
{
	if (labels_at(occurrence)->branch.cycles)
		buffer_decimal(out, labels_at(occurrence)->branch.cycles, 0);
	else
		buffer_char(out, '-');
}

static struct key_value prediction_value(const struct occurrence *occurrence)
{
	const struct profile_branch *branch = &labels_at(occurrence)->branch;

	return key_value_of_number(branch->predicted ? 0 : branch->mispredicted ? 1 : 2);
}

static void write_prediction(const struct occurrence *occurrence,
			     UNUSED const struct report_options *options, struct buffer *out)
{
	static const char *const mispredicted[] = { "N", "Y", "N/A" };

	buffer_string(out, mispredicted[prediction_value(occurrence).number]);
}

static struct key_value transaction_value(const struct occurrence *occurrence)
{
	return key_value_of_number(labels_at(occurrence)->branch.in_transaction);
}

static void write_transaction(const struct occurrence *occurrence,
			      UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_char(out, labels_at(occurrence)->branch.in_transaction ? 'T' : '.');
}

static struct key_value abort_value(const struct occurrence *occurrence)
{
	return key_value_of_number(labels_at(occurrence)->branch.aborted);
}

static void write_abort(const struct occurrence *occurrence,
			UNUSED const struct report_options *options, struct buffer *out)
{
	buffer_char(out, labels_at(occurrence)->branch.aborted ? 'A' : '.');
}

#define THREAD (KEY_OF_THREAD | KEY_IS_PADDED)
#define ADDRESS (KEY_NEEDS_ADDRESSES | KEY_NUMBER_COMES_LAST)
#define LINE (KEY_NEEDS_ADDRESSES | KEY_NEEDS_LINES)
#define SOURCE (KEY_OF_BRANCH | KEY_OF_SOURCE)
#define TARGET KEY_OF_BRANCH
#define BRANCH_FLAG (KEY_OF_BRANCH | KEY_IS_PADDED)

/* An abbreviation means the first that it fits, as in perf. */
static const struct key keys[] = {
	{ "pid", "    Pid:Command", THREAD, thread_value, write_thread, NULL },
	{ "tgid", "   Tgid:Command", THREAD, process_value, write_process, NULL },
	{ "tid", "    Tid:Command", THREAD, thread_value, write_thread, NULL },
	{ "comm", "Command", THREAD, comm_value, write_comm, comm_width },
	{ "dso", "Shared Object", KEY_IS_PADDED, object_value, write_object, object_width },
	{ "symbol", "Symbol", KEY_NUMBER_COMES_LAST, function_value, write_function,
	  function_width },
	{ "parent", "Parent symbol", THREAD | KEY_NEEDS_PARENTS, parent_value, write_parent, NULL },
	{ "cpu", "CPU", THREAD | KEY_NEEDS_CPU, cpu_value, write_cpu, NULL },
	{ "srcline", "Source:Line", LINE, line_value, write_line, NULL },
	{ "srcfile", "Source File", LINE, file_value, write_file, NULL },
	{ "trace", "Trace output", KEY_OF_THREAD | KEY_NEEDS_TRACE, trace_value, write_trace,
	  NULL },
	{ "symbol_size", "Symbol size", KEY_ALIGNS_RIGHT, size_value, write_size, NULL },
	{ "ipc_null", "IPC   [IPC Coverage]", THREAD, no_value, write_no_ipc, NULL },
	{ "symoff", "Symbol Offset", ADDRESS, address_value, write_address, NULL },

	{ "dso_from", "Source Shared Object", SOURCE | KEY_IS_PADDED | KEY_DESCENDS, object_value,
	  write_object, NULL },
	{ "dso_to", "Target Shared Object", TARGET | KEY_IS_PADDED | KEY_DESCENDS, object_value,
	  write_object, NULL },
	{ "symbol_from", "Source Symbol", SOURCE, branch_end_value, write_function,
	  function_width },
	{ "symbol_to", "Target Symbol", TARGET, branch_end_value, write_function, function_width },
	{ "mispredict", "Branch Mispredicted", BRANCH_FLAG, prediction_value, write_prediction,
	  NULL },
	{ "in_tx", "Branch in transaction", BRANCH_FLAG, transaction_value, write_transaction,
	  NULL },
	{ "abort", "Transaction abort", BRANCH_FLAG, abort_value, write_abort, NULL },
	{ "cycles", "Basic Block Cycles", BRANCH_FLAG | KEY_DESCENDS, cycles_value, write_cycles,
	  NULL },
	{ "srcline_from", "From Source:Line", SOURCE | LINE | KEY_IS_PADDED, line_value, write_line,
	  NULL },
	{ "srcline_to", "To Source:Line", TARGET | LINE | KEY_IS_PADDED, line_value, write_line,
	  NULL },
	{ "addr_from", "Source Address", SOURCE | ADDRESS, address_value, write_address, NULL },
	{ "addr_to", "Target Address", TARGET | ADDRESS, address_value, write_address, NULL },
	{},
};

static const struct figure_column figure_columns[] = {
	{ "overhead", "Overhead", FIGURE_SELF, SHOWN_AS_SHARE, 8 },
	{ "overhead_sys", "sys", FIGURE_KERNEL, SHOWN_AS_SHARE, 8 },
	{ "overhead_us", "usr", FIGURE_USER, SHOWN_AS_SHARE, 8 },
	{ "overhead_guest_sys", "guest sys", FIGURE_GUEST_KERNEL, SHOWN_AS_SHARE, 9 },
	{ "overhead_guest_us", "guest usr", FIGURE_GUEST_USER, SHOWN_AS_SHARE, 9 },
	{ "overhead_children", "Children", FIGURE_CHILDREN, SHOWN_AS_SHARE, 8 },
	{ "samples", "Samples", FIGURE_SAMPLES, SHOWN_AS_SUM, 12 },
	{ "period", "Period", FIGURE_SELF, SHOWN_AS_SUM, 12 },
	{ "latency", "Latency", FIGURE_LATENCY, SHOWN_AS_SHARE, 8, DETAIL_PARALLELISM },
	{ "latency_children", "Latency", FIGURE_LATENCY_CHILDREN, SHOWN_AS_SHARE, 7,
	  DETAIL_PARALLELISM },
	{ "weight1", "Weight1", FIGURE_WEIGHT, SHOWN_AS_MEAN, 8, DETAIL_WEIGHT },
	{ "weight2", "Weight2", FIGURE_INSTRUCTION_LATENCY, SHOWN_AS_MEAN, 8,
	  DETAIL_INSTRUCTION_LATENCY },
	{ "weight3", "Weight3", FIGURE_RETIRE_LATENCY, SHOWN_AS_MEAN, 8, DETAIL_RETIRE_LATENCY },
};

static bool abbreviates(struct text typed, const char *name)
{
	return strncasecmp(name, typed.at, text_length(typed)) == 0;
}

static const struct key *find_among(const struct key *key, struct text name)
{
	while (key->name && !abbreviates(name, key->name))
		key++;
	return key->name ? key : NULL;
}

const struct key *key_find(struct text name)
{
	if (text_equals(name, "sym_from") || text_equals(name, "sym_to"))
		name = text_from_string(text_equals(name, "sym_to") ? "symbol_to" : "symbol_from");

	const struct key *detail = find_among(detail_keys, name);

	/* "addr" is a name of its own, and also begins "addr_from". */
	if (detail && strlen(detail->name) == text_length(name))
		return detail;
	return find_among(keys, name) ?: detail;
}

const struct figure_column *figure_column_find(struct text name)
{
	for (size_t i = 0; i < ARRAY_SIZE(figure_columns); i++) {
		if (abbreviates(name, figure_columns[i].name))
			return &figure_columns[i];
	}
	return NULL;
}
