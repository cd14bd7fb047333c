/* Reads the description of a CoreSight trace: the registers of each CPU's trace unit. */
#include "hwtrace/coresight/registers.h"
#include "hwtrace/coresight/units.h"

#define NEWEST_VERSION 2

/* The word of a RECORD_AUX_OUTPUT_HW_ID. */
#define HARDWARE_ID_SINK(value) ((u32)((value) >> 8))
#define HARDWARE_ID_MAJOR_VERSION(value) ((value) >> 60)

/* Both ways of describing a unit return what its timestamps are good for. */
static enum timestamps describe_v3(struct etm_unit *unit, const u64 *registers)
{
	unit->protocol = V3_IDENTITY_IS_PTM(registers[V3_IDENTITY]) ? OCSD_BUILTIN_DCD_PTM :
								      OCSD_BUILTIN_DCD_ETMV3;
	if (registers[V3_CONTROL] & V3_CONTROL_CONTEXT_ID)
		unit->thread_register = THREAD_IN_CONTEXT_ID;
	/* That of PTM has the same layout. */
	unit->configuration.v3 = (ocsd_etmv3_cfg){
		.reg_idr = registers[V3_IDENTITY],
		.reg_ctrl = registers[V3_CONTROL],
		.reg_ccer = registers[V3_CONFIGURATION_CODE],
		.arch_ver = ARCH_V7,
		.core_prof = profile_CortexA,
	};
	return registers[V3_CONTROL] & V3_CONTROL_TIMESTAMPS ? TIMESTAMPS_FOREIGN : TIMESTAMPS_NONE;
}

/*
 * OpenCSD decodes ETE as version 5 of ETMv4, but only under the latter's name can its packets be
 * watched. So the version moves to the register where ETMv4 has it.
 */
static u32 idr1_of_ete(const u64 *registers)
{
	u32 major = registers[ETE_ARCHITECTURE] >> 12 & 0xf;
	u32 minor = registers[ETE_ARCHITECTURE] >> 16 & 0xf;

	return (registers[V4_IDR1] & ~0xff0) | major << 8 | minor << 4;
}

static enum timestamps describe_v4(struct etm_unit *unit, const u64 *registers)
{
	u64 configuration = registers[V4_CONFIGURATION];
	u32 idr1 = unit->kind == ETM_ETE ? idr1_of_ete(registers) : registers[V4_IDR1];
	u64 source = registers[unit->kind == ETM_ETE ? ETE_TIMESTAMP_SOURCE : V4_TIMESTAMP_SOURCE];

	if (configuration & V4_CONFIGURATION_VMID)
		unit->thread_register = THREAD_IN_VMID;
	else if (configuration & V4_CONFIGURATION_CONTEXT_ID)
		unit->thread_register = THREAD_IN_CONTEXT_ID;
	unit->protocol = OCSD_BUILTIN_DCD_ETMV4I;
	unit->configuration.v4 = (ocsd_etmv4_cfg){
		.reg_idr0 = registers[V4_IDR0],
		.reg_idr1 = idr1,
		.reg_idr2 = registers[V4_IDR2],
		.reg_idr8 = registers[V4_IDR8],
		.reg_configr = configuration,
		.arch_ver = IDR1_VERSION(idr1) >= FIRST_VERSION_OF_AA64 ? ARCH_AA64 : ARCH_V8r3,
		.core_prof = profile_CortexA,
	};
	if (!(configuration & V4_CONFIGURATION_TIMESTAMPS))
		return TIMESTAMPS_NONE;
	return source == TIMESTAMPS_ARE_VIRTUAL ? TIMESTAMPS_EXACT : TIMESTAMPS_FOREIGN;
}

static struct error *read_unit(struct trace *trace, struct cursor *metadata, u64 version)
{
	struct etm_settings *settings = trace->settings;
	u64 magic = cursor_u64(metadata), registers[MAX_REGISTERS] = {}, count;
	struct etm_unit unit = { .cpu = cursor_u64(metadata) };
	enum timestamps timestamps;

	if (magic != MAGIC_V3 && magic != MAGIC_V4 && magic != MAGIC_ETE)
		return trace_bad_metadata(trace);
	unit.kind = magic == MAGIC_V3 ? ETM_V3 : magic == MAGIC_V4 ? ETM_V4 : ETM_ETE;
	if (version)
		count = cursor_u64(metadata);
	else
		count = unit.kind == ETM_V3 ? V3_REGISTERS : V4_REGISTERS;
	for (u64 i = 0; i < count && !metadata->failed; i++) {
		u64 value = cursor_u64(metadata);

		if (i < MAX_REGISTERS)
			registers[i] = value;
	}
	if (metadata->failed)
		return trace_bad_metadata(trace);
	unit.trace_id = trace->hardware_ids.count ? 0 : registers[V4_TRACE_ID] & TRACE_ID_MASK;
	timestamps = (unit.kind == ETM_V3 ? describe_v3 : describe_v4)(&unit, registers);
	trace->timestamps = settings->units.count ? MIN(trace->timestamps, timestamps) : timestamps;
	TRY_ALLOC(vector_push(&settings->units, unit));
	return NULL;
}

/* Newer kernels give out trace IDs as they need them, and say so in records. */
static struct error *apply_hardware_ids(const struct trace *trace, struct etm_settings *settings)
{
	vector_for_each(id, &trace->hardware_ids) {
		if (HARDWARE_ID_MAJOR_VERSION(id->value))
			return error_create(ERROR_UNSUPPORTED,
					    "%s: its CoreSight trace IDs are of a newer version",
					    trace->recording->path);
		vector_for_each(unit, &settings->units) {
			if (unit->cpu != id->cpu)
				continue;
			unit->trace_id = id->value & TRACE_ID_MASK;
			unit->sink = HARDWARE_ID_SINK(id->value);
		}
	}
	return NULL;
}

struct error *etm_open(struct trace *trace, struct cursor metadata)
{
	u64 version = cursor_u64(&metadata), type_and_count = cursor_u64(&metadata);
	struct etm_settings *settings;

	trace->snapshots = cursor_u64(&metadata);
	if (metadata.failed || !(u32)type_and_count)
		return trace_bad_metadata(trace);
	if (version > NEWEST_VERSION)
		return error_create(ERROR_UNSUPPORTED,
				    "%s: its CoreSight metadata is of version %" PRIu64
				    ", and we know up to %u",
				    trace->recording->path, version, NEWEST_VERSION);
	TRY(trace_find_source(trace, type_and_count >> 32));
	TRY_ALLOC(trace->settings = settings = calloc(1, sizeof(*settings)));
	for (u32 i = 0; i < (u32)type_and_count; i++)
		TRY(read_unit(trace, &metadata, version));
	TRY(apply_hardware_ids(trace, settings));
	if (trace->timestamps != TIMESTAMPS_NONE && trace->request.trust_timestamps) {
		trace->timestamps = TIMESTAMPS_EXACT;
		if (!trace->clock.known)
			trace->clock = (struct counter_clock){ .known = true, .multiplier = 1 };
	}
	return opencsd_load(&settings->library);
}

void etm_close(void *settings)
{
	vector_deinit(&((struct etm_settings *)settings)->units);
	free(settings);
}
