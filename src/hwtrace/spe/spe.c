/* Arm's Statistical Profiling Extension: single operations, with what happened to them. */
#include "hwtrace/flow.h"
#include "hwtrace/spe/data_source.h"

#define CONFIG_TIMESTAMPS BIT(0)
#define OLDEST_METADATA_SIZE (2 * sizeof(u64))
#define HEADER_WORDS 4
#define A64_INSTRUCTION_SIZE 4

struct spe_settings {
	struct table midrs; /* by CPU */
	u64 any_midr;
};

struct spe_decoder {
	struct spe_record record;
	bool damaged; /* the record so far is the rest of one that was */
};

static void spe_close(void *settings)
{
	table_deinit(&((struct spe_settings *)settings)->midrs);
	free(settings);
}

/* Each CPU has a magic number, its own, a count, and that many words with the MIDR first. */
static struct error *read_cpus(struct spe_settings *settings, struct cursor *metadata, u64 count)
{
	for (u64 i = 0; i < count && !metadata->failed; i++) {
		struct table_slot *slot;
		struct cursor words;

		cursor_skip(metadata, sizeof(u64));
		TRY_ALLOC(slot = table_insert(&settings->midrs, cursor_u64(metadata)));
		words = cursor_split(metadata, (u64)(u32)cursor_u64(metadata) * sizeof(u64));
		settings->any_midr = slot->number = cursor_u64(&words);
	}
	return NULL;
}

static struct error *spe_open(struct trace *trace, struct cursor metadata)
{
	const char *cpuid = trace->recording->environment.cpuid;
	bool versioned = cursor_left(&metadata) > OLDEST_METADATA_SIZE;
	struct spe_settings *settings;
	u64 pmu_type = cursor_u64(&metadata);

	TRY_ALLOC(trace->settings = settings = calloc(1, sizeof(*settings)));
	settings->any_midr = cpuid ? strtoull(cpuid, NULL, 16) : 0;
	if (versioned) {
		u64 header_words = cursor_u64(&metadata), cpus;

		pmu_type = cursor_u64(&metadata);
		cpus = cursor_u64(&metadata);
		cursor_take_array(&metadata, MAX(header_words, HEADER_WORDS) - HEADER_WORDS,
				  sizeof(u64));
		TRY(read_cpus(settings, &metadata, cpus));
	}
	if (metadata.failed)
		return trace_bad_metadata(trace);
	TRY(trace_find_source(trace, pmu_type));
	if (trace->timed && (trace->source->attr.config & CONFIG_TIMESTAMPS))
		trace->timestamps = TIMESTAMPS_EXACT;
	return NULL;
}

static u32 branch_flags(const struct spe_record *record)
{
	u32 flags = TRACE_BRANCH;

	if (record->subclass & SPE_CONDITIONAL)
		flags |= TRACE_CONDITIONAL;
	if ((record->subclass & SPE_LINKAGE) == SPE_CALL)
		flags |= TRACE_CALL;
	/* Where the processor does not say, perf takes an indirect branch for a return. */
	if ((record->subclass & SPE_LINKAGE) == SPE_RETURN ||
	    (record->subclass & (SPE_LINKAGE | SPE_INDIRECT)) == SPE_INDIRECT)
		flags |= TRACE_RETURN;
	return flags | (record->events & SPE_MISPREDICTED ? TRACE_MISPREDICTED : 0) |
	       (record->events & SPE_NOT_TAKEN ? TRACE_NOT_TAKEN : 0) |
	       (record->events & SPE_IN_TRANSACTION ? TRACE_IN_TRANSACTION : 0);
}

/* In the numbers of a sample's branch stack. */
static u8 branch_type(u32 flags)
{
	enum {
		UNKNOWN,
		CONDITIONAL,
		CALL = 4,
		RETURN = 6,
		CONDITIONAL_CALL = 9,
		CONDITIONAL_RETURN
	};
	bool conditional = flags & TRACE_CONDITIONAL;

	if (flags & TRACE_CALL)
		return conditional ? CONDITIONAL_CALL : CALL;
	if (flags & TRACE_RETURN)
		return conditional ? CONDITIONAL_RETURN : RETURN;
	return conditional ? CONDITIONAL : UNKNOWN;
}

static u32 events_of(const struct spe_record *record)
{
	static const u32 causes[] = {
		[TRACE_EVENT_L1D_MISS] = SPE_L1D_MISS,
		[TRACE_EVENT_L1D_ACCESS] = SPE_L1D_ACCESS,
		[TRACE_EVENT_LLC_MISS] = SPE_LLC_MISS,
		[TRACE_EVENT_LLC_ACCESS] = SPE_LLC_ACCESS,
		[TRACE_EVENT_TLB_MISS] = SPE_TLB_MISS,
		[TRACE_EVENT_TLB_ACCESS] = SPE_TLB_ACCESS,
		[TRACE_EVENT_REMOTE_ACCESS] = SPE_REMOTE_ACCESS,
	};
	u32 events = BIT(TRACE_EVENT_INSTRUCTIONS);

	for (size_t event = 0; event < ARRAY_SIZE(causes); event++)
		events |= record->events & causes[event] ? BIT(event) : 0;
	return events | (record->class == SPE_LOAD_OR_STORE ? BIT(TRACE_EVENT_MEMORY) : 0);
}

static enum cpu_mode mode_of(struct flow *flow, struct spe_code_address code)
{
	trace_context_enter(&flow->context, code.level, code.address);
	return flow_mode(flow, code.address);
}

static void add_operation(struct flow *flow, const struct spe_record *record)
{
	const struct spe_settings *settings = flow->trace->settings;
	const struct table_slot *cpu = table_find(&settings->midrs, flow->stamp.cpu);
	bool source_is_known = spe_source_is_known(cpu ? cpu->number : settings->any_midr);
	struct step *step;

	if (record->timestamp)
		flow_timestamp(flow, record->timestamp);
	if (record->has_context_id)
		flow_thread(flow, (s32)record->context_id);
	else if (record->ip.level == LEVEL_EL0)
		flow_arrive(flow);
	/* Much ran since the last record, so that one says nothing of whose EL0 this is. */
	flow->context.in_guest = false;
	step = flow_step(flow, STEP_OPERATION, mode_of(flow, record->ip));
	step->to_mode = record->target.address ? mode_of(flow, record->target) : step->mode;
	step->branch_size = A64_INSTRUCTION_SIZE;
	step->flags = record->class == SPE_BRANCH ? branch_flags(record) : 0;
	step->operation = (struct operation){
		.ip = record->ip.address,
		.target = record->target.address,
		.previous_target = record->previous_target.address,
		.data_address = record->data_address,
		.physical_address = record->physical_address,
		.data_source = spe_data_source(record, source_is_known),
		.events = events_of(record),
		.latency = record->latency,
		.branch_type = branch_type(step->flags),
	};
}

static size_t spe_decode(void *decoder, struct flow *flow, struct bytes data)
{
	struct spe_decoder *spe = decoder;
	enum spe_outcome outcome;
	size_t at = 0;

	while (!flow_full(flow)) {
		at += spe_record_parse((struct bytes){ data.data + at, data.size - at },
				       &spe->record, &outcome);
		if (outcome == SPE_INCOMPLETE)
			break;
		if (outcome == SPE_DAMAGED)
			flow_gap(flow, GAP_BAD_PACKET, spe->record.ip.address);
		else if (spe->record.ip.address && !spe->damaged)
			add_operation(flow, &spe->record);
		*spe = (struct spe_decoder){ .damaged = outcome == SPE_DAMAGED };
	}
	return at;
}

static void spe_finish(void *decoder, struct flow *flow UNUSED, bool last UNUSED)
{
	*(struct spe_decoder *)decoder = (struct spe_decoder){};
}

const struct hwtrace_format spe_format = {
	.name = "Arm SPE",
	.default_letters = {
		[ITRACE_FOR_PROFILE] = "ibfmtaMe",
		[ITRACE_FOR_LISTING] = "ibfmtaMe",
		[ITRACE_FOR_REWRITING] = "ibfmtaMe",
	},
	.events = TRACE_EVENTS(TRACE_EVENT_L1D_MISS, TRACE_EVENT_INSTRUCTIONS),
	.sampled = true,
	.restarts_apart = true,
	.branches_predicted = true,
	.open = spe_open,
	.close = spe_close,
	.decoder_size = sizeof(struct spe_decoder),
	.decode = spe_decode,
	.finish = spe_finish,
};
