/* Recording with CoreSight and the Statistical Profiling Extension. */
#include "events/host/system_file.h"
#include "hwtrace/coresight/registers.h"
#include "tools/record/aux/tracer.h"

/* The oldest that counts each unit's registers. Newer readers take the extra ones all the same. */
#define METADATA_VERSION 1
#define ETE_ARCHITECTURE_MASK 0xffff
#define ETE_ARCHITECTURE_ID 0x5a13
/* For kernels that send no RECORD_AUX_OUTPUT_HW_ID. */
#define FIXED_TRACE_ID(cpu) (0x10 + 2 * (cpu))

static struct error *configure_coresight(const struct trace_setup *setup)
{
	/* CPUs may share a buffer, and only these tell their traces and threads apart. */
	if (!traces_per_cpu(setup))
		return NULL;
	TRY(tracer_set_default(setup->event, "timestamp", 1));
	return tracer_set_default(setup->event, "contextid", 1);
}

static const char *unit_file(const struct trace_setup *setup, u32 cpu, const char *name)
{
	return system_text(&setup->host->arena, "%s/cpu%u/%s", setup->event->pmu->path, cpu, name);
}

static u64 unit_register(const struct trace_setup *setup, u32 cpu, const char *name)
{
	return strtoull(unit_file(setup, cpu, name) ?: "0", NULL, 16);
}

static bool has_unit(const struct trace_setup *setup, u32 cpu)
{
	return unit_file(setup, cpu, "trcidr/trcidr0") || unit_file(setup, cpu, "mgmt/etmccer");
}

/* What the kernel will write into the unit's main register, for the event's fields. */
static u64 expected_control(const struct selected_event *event, bool is_v3)
{
	static const struct {
		const char *field;
		u32 v3, v4;
	} controls[] = {
		{ "branch_broadcast", 0, V4_CONFIGURATION_BROADCAST },
		{ "cycacc", V3_CONTROL_CYCLES, V4_CONFIGURATION_CYCLES },
		{ "contextid1", 0, V4_CONFIGURATION_CONTEXT_ID },
		{ "contextid2", 0, V4_CONFIGURATION_VMID },
		{ "timestamp", V3_CONTROL_TIMESTAMPS, V4_CONFIGURATION_TIMESTAMPS },
		{ "retstack", V3_CONTROL_RETURN_STACK, V4_CONFIGURATION_RETURN_STACK },
	};
	u64 control = 0;

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		if (tracer_field(event, controls[i].field))
			control |= is_v3 ? controls[i].v3 : controls[i].v4;
	}
	/* Old kernels know only this name. In newer ones it stands for one of the other two. */
	if (!is_v3 && tracer_field(event, "contextid") && !(control & V4_CONFIGURATION_VMID))
		control |= V4_CONFIGURATION_CONTEXT_ID;
	return control;
}

static void compose_unit(struct composer *out, u64 magic, u32 cpu, const u64 *registers,
			 size_t count)
{
	compose_u64(out, magic);
	compose_u64(out, cpu);
	compose_u64(out, count);
	for (size_t i = 0; i < count; i++)
		compose_u64(out, registers[i]);
}

static void describe_v3(const struct trace_setup *setup, u32 cpu, struct composer *out)
{
	const u64 registers[V3_REGISTERS] = {
		[V3_CONTROL] = expected_control(setup->event, true),
		[V3_TRACE_ID] = FIXED_TRACE_ID(cpu),
		[V3_CONFIGURATION_CODE] = unit_register(setup, cpu, "mgmt/etmccer"),
		[V3_IDENTITY] = unit_register(setup, cpu, "mgmt/etmidr"),
	};

	compose_unit(out, MAGIC_V3, cpu, registers, V3_REGISTERS);
}

static void describe_v4(const struct trace_setup *setup, u32 cpu, struct composer *out)
{
	u64 registers[MAX_REGISTERS] = {
		[V4_CONFIGURATION] = expected_control(setup->event, false),
		[V4_TRACE_ID] = FIXED_TRACE_ID(cpu),
		[V4_IDR0] = unit_register(setup, cpu, "trcidr/trcidr0"),
		[V4_IDR1] = unit_register(setup, cpu, "trcidr/trcidr1"),
		[V4_IDR2] = unit_register(setup, cpu, "trcidr/trcidr2"),
		[V4_IDR8] = unit_register(setup, cpu, "trcidr/trcidr8"),
		[V4_AUTHENTICATION] = unit_register(setup, cpu, "mgmt/trcauthstatus"),
		[ETE_ARCHITECTURE] = unit_register(setup, cpu, "mgmt/trcdevarch"),
	};
	bool is_ete = (registers[ETE_ARCHITECTURE] & ETE_ARCHITECTURE_MASK) == ETE_ARCHITECTURE_ID;
	size_t last = is_ete ? ETE_TIMESTAMP_SOURCE : V4_TIMESTAMP_SOURCE;

	registers[last] = strtoll(unit_file(setup, cpu, "ts_source") ?: "-1", NULL, 10);
	compose_unit(out, is_ete ? MAGIC_ETE : MAGIC_V4, cpu, registers, last + 1);
}

static struct error *describe_coresight(const struct trace_setup *setup,
					const struct counter_clock *clock UNUSED,
					struct composer *out)
{
	const number_set *cpus =
		traces_per_cpu(setup) ? &setup->target->cpus : &setup->host->online_cpus;
	u32 units = 0;

	vector_for_each(cpu, cpus)
		units += has_unit(setup, *cpu);
	if (!units)
		return error_create(ERROR_NOT_FOUND, "%s describes no trace unit for those CPUs",
				    setup->event->pmu->path);
	compose_u64(out, METADATA_VERSION);
	compose_u64(out, (u64)setup->event->pmu->type << 32 | units);
	compose_u64(out, setup->snapshots);
	vector_for_each(cpu, cpus) {
		if (unit_file(setup, *cpu, "trcidr/trcidr0"))
			describe_v4(setup, *cpu, out);
		else if (has_unit(setup, *cpu))
			describe_v3(setup, *cpu, out);
	}
	return NULL;
}

static struct error *configure_spe(const struct trace_setup *setup)
{
	struct selected_event *event = setup->event;

	/* By these perf's readers know that the samples will have such fields. */
	event->overrides.fields |= SAMPLE_DATA_SRC;
	if (tracer_field(event, "pa_enable"))
		event->overrides.fields |= SAMPLE_PHYS_ADDR;
	/* Our records always have times, and then perf expects them of the trace too. */
	return tracer_set_default(event, "ts_enable", 1);
}

/* The first layout, since perf 6.1 reads no other. */
static struct error *describe_spe(const struct trace_setup *setup,
				  const struct counter_clock *clock UNUSED, struct composer *out)
{
	compose_u64(out, setup->event->pmu->type);
	compose_u64(out, traces_per_cpu(setup));
	return NULL;
}

const struct tracer coresight_tracer = {
	.pmu_prefix = "cs_etm",
	.type = TRACE_TYPE_CORESIGHT,
	.takes_snapshots = true,
	.configure = configure_coresight,
	.describe = describe_coresight,
};

const struct tracer spe_tracer = {
	.pmu_prefix = "arm_spe",
	.type = TRACE_TYPE_ARM_SPE,
	.needs_switches = true,
	.samples = true,
	.configure = configure_spe,
	.describe = describe_spe,
};
