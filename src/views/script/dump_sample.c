/* -D: the fields of a sample. */
#include "views/script/branches.h"
#include "views/script/printer.h"
#include "views/units.h"

static const char *context_name(u64 entry)
{
	switch (entry) {
	case CONTEXT_HYPERVISOR:
		return " (PERF_CONTEXT_HV)";
	case CONTEXT_KERNEL:
		return " (PERF_CONTEXT_KERNEL)";
	case CONTEXT_USER:
		return " (PERF_CONTEXT_USER)";
	case CONTEXT_USER_DEFERRED:
		return " (PERF_CONTEXT_USER_DEFERRED)";
	case CONTEXT_GUEST:
		return " (PERF_CONTEXT_GUEST)";
	case CONTEXT_GUEST_KERNEL:
		return " (PERF_CONTEXT_GUEST_KERNEL)";
	case CONTEXT_GUEST_USER:
		return " (PERF_CONTEXT_GUEST_USER)";
	default:
		return "";
	}
}

static void dump_entry(struct buffer *out, size_t index, u64 address, const char *note)
{
	buffer_printf(out, "..... %2zu: %016" PRIx64 "%s\n", index, address, note);
}

static void dump_chain(struct buffer *out, const struct words *chain)
{
	buffer_printf(out, "... FP chain: nr:%zu\n", chain->count);
	for (size_t i = 0; i < chain->count; i++)
		dump_entry(out, i, words_at(chain, i), context_name(words_at(chain, i)));
}

static void dump_branch_calls(struct buffer *out, const struct sample *sample)
{
	buffer_printf(out, "... branch callstack: nr:%zu\n", sample->branches.count + 1);
	for (size_t i = 0; i < sample->branches.count; i++) {
		if (!i)
			dump_entry(out, 0, sample_branch(sample, 0).to, "");
		dump_entry(out, i + 1, sample_branch(sample, i).from, "");
	}
}

static void dump_branches(const struct line *line)
{
	const struct sample *sample = line->sample;

	buffer_printf(line->out, "... branch stack: nr:%zu\n", sample->branches.count);
	for (size_t i = 0; i < sample->branches.count; i++) {
		struct branch branch = sample_branch(sample, i);

		buffer_printf(line->out,
			      "..... %2zu: %016" PRIx64 " -> %016" PRIx64
			      " %u cycles %c%c%c%c 0 %s %s\n",
			      i, branch.from, branch.to, branch.cycles,
			      branch.mispredicted ? 'M' : ' ', branch.predicted ? 'P' : ' ',
			      branch.aborted ? 'A' : ' ', branch.in_transaction ? 'T' : ' ',
			      branch_type_name(&branch, line_arch(line)),
			      branch_speculation_name(&branch));
	}
}

static void dump_registers(const struct line *line, const char *kind,
			   const struct registers *registers)
{
	u64 value;

	if (registers->abi == REGISTERS_NONE)
		return;
	buffer_printf(line->out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, registers->mask,
		      registers->abi == REGISTERS_32BIT ? "32-bit" : "64-bit");
	for (unsigned int number = 0; number < REGISTER_NUMBERS; number++) {
		if (registers_get(registers, number, &value))
			buffer_printf(line->out, ".... %-5s 0x%016" PRIx64 "\n",
				      line_register_name(line, number), value);
	}
}

static void dump_counters(struct buffer *out, const struct sample *sample)
{
	u64 format = sample->read.format;

	buffer_string(out, "... sample_read:\n");
	if (format & READ_TIME_ENABLED)
		buffer_printf(out, "...... time enabled %016" PRIx64 "\n",
			      sample->read.time_enabled);
	if (format & READ_TIME_RUNNING)
		buffer_printf(out, "...... time running %016" PRIx64 "\n",
			      sample->read.time_running);
	if (format & READ_GROUP)
		buffer_printf(out, ".... group nr %zu\n", sample->read.count);
	for (size_t i = 0; i < sample->read.count; i++) {
		struct counter counter = sample_counter(sample, i);

		buffer_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64, counter.id,
			      counter.value);
		if (format & READ_LOST)
			buffer_printf(out, ", lost %" PRIu64, counter.lost);
		buffer_char(out, '\n');
	}
}

static void dump_page_size(struct buffer *out, const char *kind, u64 size)
{
	buffer_printf(out, " .. %s page size: ", kind);
	print_page_size(out, size);
	buffer_char(out, '\n');
}

static void dump_memory_access(struct buffer *out, const struct event *event,
			       const struct sample *sample)
{
	if (event_has(event, SAMPLE_WEIGHT_STRUCT))
		buffer_printf(out, "... weight: %" PRIu64 ",0x%x,0x%x\n", sample->weight,
			      sample->weight2, sample->weight3);
	else if (event_has(event, SAMPLE_WEIGHT))
		buffer_printf(out, "... weight: %" PRIu64 "\n", sample->weight);
	if (event_has(event, SAMPLE_DATA_SRC))
		buffer_printf(out, " . data_src: 0x%" PRIx64 "\n", sample->data_src);
	if (event_has(event, SAMPLE_PHYS_ADDR))
		buffer_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->phys_addr);
	if (event_has(event, SAMPLE_DATA_PAGE_SIZE))
		dump_page_size(out, "data", sample->data_page_size);
	if (event_has(event, SAMPLE_CODE_PAGE_SIZE))
		dump_page_size(out, "code", sample->code_page_size);
	if (event_has(event, SAMPLE_TRANSACTION))
		buffer_printf(out, "... transaction: %" PRIx64 "\n", sample->transaction);
}

void dump_sample_fields(const struct line *line)
{
	const struct record *record = &line->item->record;
	const struct event *event = record->event;
	struct buffer *out = line->out;
	struct sample sample;

	/* As it was stored, without what the sequencer made of it. */
	if (!sample_parse(record, &sample))
		return;
	buffer_printf(
		out, "(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n",
		record->misc, sample.id.pid, sample.id.tid, sample.ip, sample.period, sample.addr);
	if (event_has(event, SAMPLE_CALLCHAIN))
		dump_chain(out, &sample.callchain);
	if (event_has(event, SAMPLE_BRANCH_STACK) &&
	    (event->attr.branch_sample_type & BRANCH_CALL_STACK))
		dump_branch_calls(out, &sample);
	else if (event_has(event, SAMPLE_BRANCH_STACK))
		dump_branches(line);
	dump_registers(line, "user", &sample.user_registers);
	dump_registers(line, "intr", &sample.intr_registers);
	if (event_has(event, SAMPLE_STACK_USER))
		buffer_printf(out, "... ustack: size %zu, offset 0x%tx\n", sample.user_stack.size,
			      sample.user_stack.data ?
				      sample.user_stack.data - sizeof(u64) - record->data :
				      0);
	dump_memory_access(out, event, &sample);
	if (event_has(event, SAMPLE_READ))
		dump_counters(out, &sample);
}

void dump_sample_place(const struct line *line)
{
	const struct scene *scene = line->item->scene;
	struct object *object = locate_ip(line)->object;

	buffer_string(line->out, " ... thread: ");
	buffer_printable(line->out, scene->comm);
	buffer_printf(line->out, ":%d\n ...... dso: ", scene->tid);
	if (object)
		buffer_printable(line->out, object_display_name(object));
	else
		buffer_string(line->out, line->sample->mode == CPU_MODE_HYPERVISOR ?
						 "[hypervisor]" :
						 "<not found>");
	buffer_char(line->out, '\n');
}
