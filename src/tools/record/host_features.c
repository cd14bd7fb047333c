#include "tools/record/host_features.h"

#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "events/host/system_file.h"

/* A feature that stays empty is left out. */
struct describer {
	const struct host *host;
	struct arena arena;
	struct composer out;
	u32 cpu_limit; /* one more than the highest number that a present CPU has */
};

static void compose_text(struct describer *describer, struct text text)
{
	const char *string = arena_copy(&describer->arena, text.at, text_length(text));

	if (string && *string)
		compose_string(&describer->out, string);
}

static const char *cpu_text(struct describer *describer, u32 cpu, const char *file)
{
	return system_text(&describer->arena, "%s/devices/system/cpu/cpu%" PRIu32 "/%s",
			   describer->host->sysfs, cpu, file);
}

static u32 count_names(const char *const *names)
{
	u32 count = 0;

	while (names[count])
		count++;
	return count;
}

static void describe_hostname(struct describer *describer)
{
	compose_string(&describer->out, describer->host->name);
}

static void describe_release(struct describer *describer)
{
	compose_string(&describer->out, describer->host->release);
}

static void describe_version(struct describer *describer)
{
	compose_string(&describer->out, "perfsym-" PERFSYM_VERSION);
}

static void describe_arch(struct describer *describer)
{
	compose_string(&describer->out, describer->host->machine);
}

static void describe_cpu_count(struct describer *describer)
{
	compose_u32(&describer->out, describer->cpu_limit);
	compose_u32(&describer->out, describer->host->online_cpus.count);
}

static void describe_cpu_model(struct describer *describer)
{
	compose_text(describer,
		     system_field(system_text(&describer->arena, "/proc/cpuinfo"), "model name"));
}

#if defined(__x86_64__) || defined(__i386__)
#define EXTENDED_FAMILY 0xf
#define FIRST_FAMILY_WITH_EXTENDED_MODEL 6

static const char *cpu_identity(struct describer *describer)
{
	unsigned int vendor[3] = {}, version = 0, unused;

	__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
	__get_cpuid(1, &version, &unused, &unused, &unused);

	unsigned int family = version >> 8 & 0xf, model = version >> 4 & 0xf;

	if (family == EXTENDED_FAMILY)
		family += version >> 20 & 0xff;
	if (family >= FIRST_FAMILY_WITH_EXTENDED_MODEL)
		model |= version >> 12 & 0xf0;
	return arena_format(&describer->arena, "%.*s,%u,%u,%u", (int)sizeof(vendor),
			    (const char *)vendor, family, model, version & 0xf);
}
#else
static const char *cpu_identity(struct describer *describer)
{
	return cpu_text(describer, 0, "regs/identification/midr_el1");
}
#endif

static void describe_cpu_identity(struct describer *describer)
{
	compose_text(describer, text_from_string(cpu_identity(describer) ?: ""));
}

static void describe_memory(struct describer *describer)
{
	compose_u64(&describer->out,
		    (u64)sysconf(_SC_PHYS_PAGES) * describer->host->page_size / KIB);
}

/* Each distinct list of siblings once; a list is taken from its first CPU. */
static void compose_siblings(struct describer *describer, const char *file)
{
	AUTO_FREE VECTOR(const char *) lists = {};

	vector_for_each(cpu, &describer->host->online_cpus) {
		const char *list = cpu_text(describer, *cpu, file);

		if (list && strtoul(list, NULL, 10) == *cpu && !vector_push(&lists, list))
			describer->out.out.failed = true;
	}
	compose_u32(&describer->out, lists.count);
	vector_for_each(list, &lists)
		compose_string(&describer->out, *list);
}

static void compose_cpu_number(struct describer *describer, u32 cpu, const char *file)
{
	compose_u32(&describer->out, strtol(cpu_text(describer, cpu, file) ?: "-1", NULL, 10));
}

static void describe_topology(struct describer *describer)
{
	compose_siblings(describer, "topology/core_siblings_list");
	compose_siblings(describer, "topology/thread_siblings_list");
	for (u32 cpu = 0; cpu < describer->cpu_limit; cpu++) {
		compose_cpu_number(describer, cpu, "topology/core_id");
		compose_cpu_number(describer, cpu, "topology/physical_package_id");
	}
	if (!cpu_text(describer, 0, "topology/die_cpus_list"))
		return;
	compose_siblings(describer, "topology/die_cpus_list");
	for (u32 cpu = 0; cpu < describer->cpu_limit; cpu++)
		compose_cpu_number(describer, cpu, "topology/die_id");
}

static void describe_nodes(struct describer *describer)
{
	struct arena *arena = &describer->arena;
	const char *folder = arena_format(arena, "%s/devices/system/node", describer->host->sysfs);
	AUTO_FREE number_set nodes = {};

	if (folder)
		error_destroy(
			number_set_parse(&nodes, system_text(arena, "%s/online", folder) ?: ""));
	if (nodes.count)
		compose_u32(&describer->out, nodes.count);
	vector_for_each(node, &nodes) {
		const char *memory =
			system_text(arena, "%s/node%" PRIu32 "/meminfo", folder, *node);
		const char *total = arena_format(arena, "Node %" PRIu32 " MemTotal", *node);
		const char *unused = arena_format(arena, "Node %" PRIu32 " MemFree", *node);

		compose_u32(&describer->out, *node);
		compose_u64(&describer->out, system_field_number(memory, total ?: ""));
		compose_u64(&describer->out, system_field_number(memory, unused ?: ""));
		compose_string(&describer->out,
			       system_text(arena, "%s/node%" PRIu32 "/cpulist", folder, *node) ?:
												 "");
	}
}

static void describe_pmus(struct describer *describer)
{
	compose_u32(&describer->out, describer->host->pmus.count);
	vector_for_each(pmu, &describer->host->pmus) {
		compose_u32(&describer->out, pmu->type);
		compose_string(&describer->out, pmu->name);
	}
}

static const char *const *capabilities(struct describer *describer, const struct pmu *pmu)
{
	return system_names(&describer->arena, "%s/caps", pmu->path);
}

static void compose_capabilities(struct describer *describer, const struct pmu *pmu)
{
	const char *const *name = capabilities(describer, pmu);

	compose_u32(&describer->out, count_names(name));
	for (; *name; name++) {
		compose_string(&describer->out, *name);
		compose_string(&describer->out,
			       system_text(&describer->arena, "%s/caps/%s", pmu->path, *name) ?:
												"");
	}
}

static void describe_cpu_capabilities(struct describer *describer)
{
	const struct pmu *pmu = host_find_pmu(describer->host, "cpu");

	if (pmu && *capabilities(describer, pmu))
		compose_capabilities(describer, pmu);
}

static void describe_other_capabilities(struct describer *describer)
{
	AUTO_FREE VECTOR(const struct pmu *) capable = {};

	vector_for_each(pmu, &describer->host->pmus) {
		if (strcmp(pmu->name, "cpu") != 0 && *capabilities(describer, pmu) &&
		    !vector_push(&capable, pmu))
			describer->out.out.failed = true;
	}
	if (capable.count)
		compose_u32(&describer->out, capable.count);
	vector_for_each(pmu, &capable) {
		compose_capabilities(describer, *pmu);
		compose_string(&describer->out, (*pmu)->name);
	}
}

static void describe_kinds_of_core(struct describer *describer)
{
	size_t kinds = host_count_core_pmus(describer->host);

	if (kinds < 2)
		return;
	compose_u32(&describer->out, kinds);
	vector_for_each(pmu, &describer->host->pmus) {
		if (!pmu->is_core)
			continue;
		compose_string(&describer->out, pmu->name);
		compose_string(&describer->out,
			       system_text(&describer->arena, "%s/cpus", pmu->path) ?: "");
	}
}

static const struct {
	enum feature feature;
	void (*describe)(struct describer *describer);
} features[] = {
	{ FEATURE_HOSTNAME, describe_hostname },
	{ FEATURE_OSRELEASE, describe_release },
	{ FEATURE_VERSION, describe_version },
	{ FEATURE_ARCH, describe_arch },
	{ FEATURE_NRCPUS, describe_cpu_count },
	{ FEATURE_CPUDESC, describe_cpu_model },
	{ FEATURE_CPUID, describe_cpu_identity },
	{ FEATURE_TOTAL_MEM, describe_memory },
	{ FEATURE_CPU_TOPOLOGY, describe_topology },
	{ FEATURE_NUMA_TOPOLOGY, describe_nodes },
	{ FEATURE_PMU_MAPPINGS, describe_pmus },
	{ FEATURE_CPU_PMU_CAPS, describe_cpu_capabilities },
	{ FEATURE_HYBRID_TOPOLOGY, describe_kinds_of_core },
	{ FEATURE_PMU_CAPS, describe_other_capabilities },
};

static u32 find_cpu_limit(const struct host *host, struct arena *arena)
{
	const char *list = system_text(arena, "%s/devices/system/cpu/present", host->sysfs);
	AUTO_FREE number_set present = {};

	error_destroy(number_set_parse(&present, list ?: ""));

	const number_set *cpus = present.count ? &present : &host->online_cpus;

	return cpus->count ? *vector_last(cpus) + 1 : 0;
}

struct error *host_write_features(const struct host *host, struct writer *writer)
{
	struct describer describer = { .host = host };
	struct error *error = NULL;

	describer.cpu_limit = find_cpu_limit(host, &describer.arena);
	for (size_t i = 0; !error && i < ARRAY_SIZE(features); i++) {
		features[i].describe(&describer);
		if (describer.out.out.size)
			error = writer_take_feature(writer, features[i].feature, &describer.out);
	}
	composer_deinit(&describer.out);
	arena_deinit(&describer.arena);
	return error;
}

struct error *host_write_command_line(char *const *words, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	u32 count = 0;

	while (words[count])
		count++;
	compose_u32(&out, count);
	for (; *words; words++)
		compose_string(&out, *words);
	return writer_take_feature(writer, FEATURE_CMDLINE, &out);
}

struct error *host_write_tracepoints(const struct selection *selection, struct writer *writer)
{
	CLEANUP(composer_deinit) struct composer out = {};
	AUTO_FREE tracepoints used = {};

	vector_for_each(event, &selection->events) {
		if ((*event)->tracepoint.name)
			TRY_ALLOC(vector_push(&used, (*event)->tracepoint));
	}
	if (!used.count)
		return NULL;
	TRY(tracefs_describe(selection->host, &used, &out));
	return writer_take_feature(writer, FEATURE_TRACING_DATA, &out);
}
