#include "views/attr_text.h"

#include "base/text.h"

/* On a hybrid CPU, the upper half of a generic event's config is the type of its PMU. */
#define PMU_TYPE_SHIFT 32

/* Lists of names by number, with a space between them. "-" marks a gap. */
static const char type_names[] = "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT";
static const char hardware_names[] =
	"CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS BRANCH_MISSES "
	"BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES";
static const char software_names[] =
	"CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN "
	"PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES";
static const char cache_names[] = "L1D L1I LL DTLB ITLB BPU NODE";
static const char read_names[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
static const char branch_names[] =
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
	"IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
static const char sample_names[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
	"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";
static const char flag_names[] =
	"disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle "
	"mmap comm freq inherit_stat enable_on_exec task watermark precise_ip - mmap_data "
	"sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user "
	"mmap2 comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event "
	"aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap "
	"defer_callchain defer_output";
static const char aux_action_names[] = "aux_start_paused aux_pause aux_resume";

/* For "%.*s". */
#define TEXT_ARGUMENTS(text) (int)text_length(text), (text).at

struct attr_printer {
	const struct recording *recording;
	const char *equals;
	struct buffer *out;
};

/* Empty if the list is shorter. */
static struct text name_at(const char *list, u64 number)
{
	struct text rest = text_from_string(list), name = text_word(&rest);

	for (; number && text_length(name); number--)
		name = text_word(&rest);
	return name;
}

const char *recording_pmu_name(const struct recording *recording, u32 type)
{
	struct cursor cursor = recording_feature(recording, FEATURE_PMU_MAPPINGS);

	for (u32 count = cursor_u32(&cursor); count && !cursor.failed; count--) {
		u32 its_type = cursor_u32(&cursor);
		const char *name = feature_string(&cursor);

		if (its_type == type && !cursor.failed)
			return name;
	}
	return NULL;
}

static void print_note(struct buffer *out, const char *note)
{
	if (!note)
		return;
	buffer_string(out, " (");
	buffer_printable(out, note);
	buffer_char(out, ')');
}

static void print_type(const struct attr_printer *printer, u32 type)
{
	const char *pmu = recording_pmu_name(printer->recording, type);
	struct text name = name_at(type_names, type);

	buffer_printf(printer->out, "type%s%u", printer->equals, type);
	if (text_length(name) && !(type == EVENT_RAW && pmu))
		buffer_printf(printer->out, " (PERF_TYPE_%.*s)", TEXT_ARGUMENTS(name));
	else
		print_note(printer->out, pmu);
}

static void name_generic_event(const struct attr *attr, struct buffer *out)
{
	struct text name = name_at(attr->type == EVENT_SOFTWARE ? software_names : hardware_names,
				   (u32)attr->config);
	struct text cache = name_at(cache_names, (u8)attr->config);
	struct text operation = name_at("READ WRITE PREFETCH", (u8)(attr->config >> 8));
	struct text result = name_at("ACCESS MISS", (u8)(attr->config >> 16));

	if (attr->type != EVENT_HW_CACHE && text_length(name))
		buffer_printf(out, "PERF_COUNT_%s_%.*s", attr->type == EVENT_SOFTWARE ? "SW" : "HW",
			      TEXT_ARGUMENTS(name));
	else if (attr->type == EVENT_HW_CACHE && text_length(cache) && text_length(operation) &&
		 text_length(result))
		buffer_printf(
			out,
			"PERF_COUNT_HW_CACHE_RESULT_%.*s | PERF_COUNT_HW_CACHE_OP_%.*s | PERF_COUNT_HW_CACHE_%.*s",
			TEXT_ARGUMENTS(result), TEXT_ARGUMENTS(operation), TEXT_ARGUMENTS(cache));
}

static void print_config(const struct attr_printer *printer, const struct attr *attr,
			 const char *event_name)
{
	CLEANUP(buffer_deinit) struct buffer name = {};
	u32 pmu_type = attr->config >> PMU_TYPE_SHIFT;
	const char *pmu = pmu_type ? recording_pmu_name(printer->recording, pmu_type) : NULL;

	buffer_printf(printer->out, ", config%s%#" PRIx64, printer->equals, attr->config);
	if (attr->type == EVENT_TRACEPOINT)
		print_note(printer->out, event_name);
	if (attr->type == EVENT_TRACEPOINT || attr->type > EVENT_HW_CACHE)
		return;
	if (pmu)
		buffer_printf(&name, "%s/", pmu);
	name_generic_event(attr, &name);
	if (pmu)
		buffer_char(&name, '/');
	if (name.size)
		print_note(printer->out, buffer_terminate(&name));
	printer->out->failed |= name.failed;
}

static void print_number(const struct attr_printer *printer, const char *name, u64 value)
{
	if (value)
		buffer_printf(printer->out, ", %s%s%" PRIu64, name, printer->equals, value);
}

static void print_hex(const struct attr_printer *printer, const char *name, u64 value)
{
	if (value)
		buffer_printf(printer->out, ", %s%s%#" PRIx64, name, printer->equals, value);
}

/* perf's order departs from that of the bits in one place. */
static unsigned int sample_bit_at(unsigned int place)
{
	static const u32 moved[] = { SAMPLE_IDENTIFIER, SAMPLE_REGS_INTR, SAMPLE_DATA_SRC,
				     SAMPLE_WEIGHT, SAMPLE_TRANSACTION };
	unsigned int index = place - __builtin_ctz(SAMPLE_WEIGHT);

	return index < ARRAY_SIZE(moved) ? (unsigned int)__builtin_ctz(moved[index]) : place;
}

static void print_mask(const struct attr_printer *printer, const char *name, u64 mask,
		       const char *names)
{
	const char *separator = "";

	if (!mask)
		return;
	buffer_printf(printer->out, ", %s%s", name, printer->equals);
	for (unsigned int place = 0; text_length(name_at(names, place)); place++) {
		unsigned int bit = names == sample_names ? sample_bit_at(place) : place;
		struct text bit_name = name_at(names, bit);

		if (mask & BIT(bit)) {
			buffer_printf(printer->out, "%s%.*s", separator, TEXT_ARGUMENTS(bit_name));
			separator = "|";
		}
	}
}

static void print_flags(const struct attr_printer *printer, u64 flags, const char *names)
{
	struct text rest = text_from_string(names), name;

	for (; name = text_word(&rest), text_length(name); flags >>= 1) {
		u64 value = flags & (text_equals(name, "precise_ip") ?
					     ATTR_PRECISE_IP >> ATTR_PRECISE_IP_SHIFT :
					     1);

		if (value && !text_equals(name, "-"))
			buffer_printf(printer->out, ", %.*s%s%" PRIu64, TEXT_ARGUMENTS(name),
				      printer->equals, value);
	}
}

void attr_print(const struct recording *recording, const struct attr *attr, const char *event_name,
		const char *equals, struct buffer *out)
{
	const struct attr_printer printer = { recording, equals, out };

	print_type(&printer, attr->type);
	print_number(&printer, "size", attr->size);
	print_config(&printer, attr, event_name);
	print_number(&printer, "{ sample_period, sample_freq }", attr->sample_period);
	print_mask(&printer, "sample_type", attr->sample_type, sample_names);
	print_mask(&printer, "read_format", attr->read_format, read_names);
	print_flags(&printer, attr->flags, flag_names);
	print_number(&printer, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events);
	print_number(&printer, "bp_type", attr->bp_type);
	print_hex(&printer, "{ bp_addr, config1 }", attr->config1);
	print_hex(&printer, "{ bp_len, config2 }", attr->config2);
	print_mask(&printer, "branch_sample_type", attr->branch_sample_type, branch_names);
	print_hex(&printer, "sample_regs_user", attr->sample_regs_user);
	print_number(&printer, "sample_stack_user", attr->sample_stack_user);
	if (attr->clockid)
		buffer_printf(out, ", clockid%s%d", equals, attr->clockid);
	print_hex(&printer, "sample_regs_intr", attr->sample_regs_intr);
	print_number(&printer, "aux_watermark", attr->aux_watermark);
	print_number(&printer, "sample_max_stack", attr->sample_max_stack);
	print_number(&printer, "aux_sample_size", attr->aux_sample_size);
	print_number(&printer, "sig_data", attr->sig_data);
	print_flags(&printer, attr->aux_action, aux_action_names);
	print_hex(&printer, "config3", attr->config3);
	print_hex(&printer, "config4", attr->config4);
}

void event_print_group(const struct recording *recording, const struct event *leader,
		       struct buffer *out)
{
	buffer_printable(out, leader->group_name ?: "");
	buffer_char(out, '{');
	vector_for_each(event, &recording->events.list) {
		if ((*event)->leader != leader)
			continue;
		if (*event != leader)
			buffer_char(out, ',');
		buffer_printable(out, (*event)->name);
	}
	buffer_char(out, '}');
}
