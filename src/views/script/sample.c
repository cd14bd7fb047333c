/* A sample's fields, in the order in which perf prints them. */
#include <ctype.h>

#include "views/data_source.h"
#include "views/script/printer.h"
#include "views/units.h"

#define PERIOD_WIDTH 10
#define REGISTER_NAME_WIDTH 5
#define BPF_BYTES_PER_LINE 8
#define BPF_LABEL_WIDTH 17
#define LONGEST_DATA_SOURCE 99

/* A line with no others needs neither print_fields_before_ip() nor print_fields_after_ip(). */
#define USUAL_FIELDS                                                                  \
	(FIELD_COMM | FIELD_PID | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_PERIOD | \
	 FIELD_EVENT | FIELD_TRACE | FIELD_IP | NAME_FIELDS | FIELD_BPF_OUTPUT)

static bool addr_is_code_or_data(const struct layout *layout)
{
	const struct attr *attr = &layout->event->attr;

	return layout->from_to ||
	       (attr->type == EVENT_SOFTWARE &&
		(attr->config == SOFTWARE_PAGE_FAULTS || attr->config == SOFTWARE_MINOR_FAULTS ||
		 attr->config == SOFTWARE_MAJOR_FAULTS));
}

static void print_addr(const struct line *line)
{
	if (line_shows(line, FIELD_SYM | FIELD_DSO) && addr_is_code_or_data(line->layout)) {
		struct frame frame = locate_addr(line);

		print_named_address(line, &frame);
	} else {
		buffer_hex(line->out, line->sample->addr, COLUMN_WIDTH);
	}
}

/* The column is as wide as its widest entry so far. */
static void print_data_source(const struct line *line)
{
	static const char *const labels[SOURCE_PART_COUNT] = { " |OP ", "|LVL ", "|SNP ",
							       "|TLB ", "|LCK ", "|BLK " };
	size_t *width = &line->printer->data_source_width;
	struct buffer *out = line->out;
	size_t start = out->size;

	buffer_hex(out, line->sample->data_src, COLUMN_WIDTH);
	for (enum data_source_part part = 0; part < SOURCE_PART_COUNT; part++) {
		buffer_string(out, labels[part]);
		data_source_print(out, line->sample->data_src, part);
	}
	out->size = MIN(out->size, start + LONGEST_DATA_SOURCE);
	*width = MAX(*width, out->size - start);
	buffer_repeat(out, ' ', start + *width - out->size);
}

static void print_cgroup(const struct line *line)
{
	const char *path = table_get(&line->printer->cgroup_paths, line->sample->cgroup);

	buffer_char(line->out, ' ');
	buffer_printable(line->out, path ? path : "unknown");
}

static void print_registers(const struct line *line, const struct registers *registers)
{
	u64 value;

	if (registers->abi == REGISTERS_NONE)
		return;
	buffer_string(line->out, " ABI:");
	buffer_decimal(line->out, registers->abi, 0);
	buffer_char(line->out, ' ');
	for (unsigned int number = 0; number < REGISTER_NUMBERS; number++) {
		if (!registers_get(registers, number, &value))
			continue;
		buffer_padded(line->out, line_register_name(line, number), REGISTER_NAME_WIDTH);
		buffer_string(line->out, ":0x");
		buffer_hex(line->out, value, 0);
		buffer_char(line->out, ' ');
	}
}

static bool is_padded_string(struct bytes raw)
{
	size_t length = 0;

	while (length < raw.size && isascii(raw.data[length]) && isprint(raw.data[length]))
		length++;
	for (size_t i = length; i < raw.size; i++) {
		if (raw.data[i])
			return false;
	}
	return length < raw.size;
}

static inline bool shows_bpf_output(const struct line *line)
{
	const struct event *event = line->layout->event;

	return event->attr.config == SOFTWARE_BPF_OUTPUT && event->attr.type == EVENT_SOFTWARE &&
	       !event->off_cpu && line_shows(line, FIELD_BPF_OUTPUT);
}

static void print_bpf_output(const struct line *line)
{
	struct bytes raw = line->sample->raw;

	buffer_char(line->out, '\n');
	for (size_t start = 0; start < raw.size; start += BPF_BYTES_PER_LINE) {
		buffer_printf(line->out, "%*s %04zx:", BPF_LABEL_WIDTH,
			      start ? "" : "BPF output:", start);
		print_hex_and_text(line->out, raw, start, BPF_BYTES_PER_LINE);
	}
	if (is_padded_string(raw))
		buffer_printf(line->out, "%*s \"%s\"\n", BPF_LABEL_WIDTH, "BPF string:", raw.data);
}

static NEVER_INLINE void print_fields_before_ip(const struct line *line)
{
	const struct sample *sample = line->sample;

	if (line_shows(line, FIELD_SYNTH))
		print_synth(line);
	if (line_shows(line, FIELD_ADDR))
		print_addr(line);
	if (line_shows(line, FIELD_DATA_SRC))
		print_data_source(line);
	if (line_shows(line, FIELD_WEIGHT))
		buffer_decimal(line->out, sample->weight, COLUMN_WIDTH);
	if (line_shows(line, FIELD_INS_LAT))
		buffer_decimal(line->out, sample->weight2, COLUMN_WIDTH);
	if (line_shows(line, FIELD_RETIRE_LAT))
		buffer_decimal(line->out, sample->weight3, COLUMN_WIDTH);
	if (line_shows(line, FIELD_CGROUP))
		print_cgroup(line);
}

static struct error *print_code(const struct line *line)
{
	if (line_shows(line, FIELDS_OF_INSTRUCTION))
		TRY(print_instruction(line));
	return line_shows(line, FIELDS_OF_BRANCH_CODE) ? print_branch_code(line) : NULL;
}

static NEVER_INLINE struct error *print_fields_after_ip(const struct line *line)
{
	const struct sample *sample = line->sample;

	if (line_shows(line, FIELD_IREGS))
		print_registers(line, &sample->intr_registers);
	if (line_shows(line, FIELD_UREGS))
		print_registers(line, &sample->user_registers);
	if (line_shows(line, FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF))
		print_branch_stack(line);
	if (shows_bpf_output(line))
		print_bpf_output(line);
	TRY(print_code(line));
	if (line_shows(line, FIELD_PHYS_ADDR))
		buffer_hex(line->out, sample->phys_addr, COLUMN_WIDTH);
	if (line_shows(line, FIELD_DATA_PAGE_SIZE)) {
		buffer_char(line->out, ' ');
		print_page_size(line->out, sample->data_page_size);
	}
	if (line_shows(line, FIELD_CODE_PAGE_SIZE)) {
		buffer_char(line->out, ' ');
		print_page_size(line->out, sample->code_page_size);
	}
	return NULL;
}

static struct error *print_tracepoint(const struct line *line)
{
	struct printer *printer = line->printer;
	struct trace_formats *formats = printer->script->trace_formats;

	if (!formats || !line->sample->raw.size)
		return NULL;
	if (!printer->tracepoints)
		TRY(tracepoints_create(formats, printer->resolver, &printer->tracepoints));
	tracepoints_print(printer->tracepoints, line->item, line->sample, line->out);
	return NULL;
}

static struct error *print_ordinary_fields(const struct line *line)
{
	bool is_usual = !line_shows(line, ~USUAL_FIELDS) && !shows_bpf_output(line);

	if (line_shows(line, FIELD_TRACE))
		TRY(print_tracepoint(line));
	if (unlikely(!is_usual))
		print_fields_before_ip(line);
	if (line->layout->call_chains)
		TRY(print_call_chain(line));
	else if (line_shows(line, FIELD_IP))
		TRY(print_ip(line, line->layout->fields));
	if (unlikely(!is_usual))
		TRY(print_fields_after_ip(line));
	return NULL;
}

static NEVER_INLINE struct error *print_from_to(const struct line *line)
{
	const struct layout *layout = line->layout;
	const struct fields *fields = &line->printer->script->options.fields;

	if (line_shows(line, FIELD_CALLINDENT))
		print_call_indent(line);
	if (layout->call_chains)
		TRY(print_call_chain(line));
	else if (line_shows(line, FIELD_IP))
		TRY(print_ip(line, layout->fields & ~FIELD_SRCLINE));
	if (line_shows(line, FIELD_ADDR) ||
	    (event_has(layout->event, SAMPLE_ADDR) && !fields->of[CLASS_HARDWARE].edited)) {
		buffer_string(line->out, " => ");
		print_addr(line);
	}
	if (line_shows(line, FIELD_SRCLINE) && !layout->call_chains)
		print_source_line(line, locate_ip(line));
	TRY(print_code(line));
	return NULL;
}

static inline void print_period_and_event(const struct line *line)
{
	struct layout *layout = line->layout;
	bool repeats = layout->recent_period == line->sample->period;
	size_t start = line->out->size;

	if (repeats && layout->recent_columns.size) {
		recent_text_print(&layout->recent_columns, line->out);
		return;
	}
	if (line_shows(line, FIELD_PERIOD)) {
		buffer_decimal(line->out, line->sample->period, PERIOD_WIDTH);
		buffer_char(line->out, ' ');
	}
	if (line_shows(line, FIELD_EVENT))
		buffer_append(line->out, layout->label.data, layout->label.size);
	/* A period that the kernel adjusts never comes again. */
	layout->recent_period = line->sample->period;
	recent_text_keep(&layout->recent_columns, line->out, repeats ? start : line->out->size);
}

struct error *print_sample(const struct line *line)
{
	const struct layout *layout = line->layout;

	if (line->printer->script->options.hide_unresolved && !locate_ip(line)->symbol.name)
		return NULL;
	print_prefix(line);
	print_period_and_event(line);
	if (line_shows(line, FIELD_FLAGS))
		print_flags(line);
	TRY(layout->from_to ? print_from_to(line) : print_ordinary_fields(line));
	buffer_char(line->out, '\n');
	return line_shows(line, FIELD_SRCCODE) ? print_source_code(line, locate_ip(line)) : NULL;
}
