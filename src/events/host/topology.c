#include "events/host/topology.h"

#include "events/host/system_file.h"
#include "formats/perfdata/features.h"

#define CPU_FOLDER "%s/devices/system/cpu/cpu%" PRIu32
#define ADDRESS_PARTS 4

/* Where a CPU lies, from the socket inwards. Parts that make no difference are zero. */
struct located_cpu {
	s64 address[ADDRESS_PARTS];
	u32 cpu;
};

typedef VECTOR(struct located_cpu) located_cpus;

static s64 topology_number(const struct host *host, u32 cpu, const char *file)
{
	s64 number = system_number(0, CPU_FOLDER "/topology/%s", host->sysfs, cpu, file);

	return MAX(number, 0);
}

s64 topology_socket_of(const struct host *host, u32 cpu)
{
	return topology_number(host, cpu, "physical_package_id");
}

static s64 node_of(struct host *host, u32 cpu)
{
	const char *const *name = system_names(&host->arena, CPU_FOLDER, host->sysfs, cpu);

	for (; *name; name++) {
		if (starts_with(*name, "node"))
			return strtol(*name + strlen("node"), NULL, 10);
	}
	return 0;
}

/* A cache is known by its level and the first CPU that shares it. */
static void locate_cache(const struct host *host, u32 cpu, s64 wanted, s64 *level, s64 *first)
{
	*level = 0;
	*first = cpu;
	for (unsigned int index = 0;; index++) {
		s64 found = system_number(0, CPU_FOLDER "/cache/index%u/level", host->sysfs, cpu,
					  index);

		if (!found)
			return;
		if (found <= *level || (wanted && found > wanted))
			continue;
		*level = found;
		*first = system_number(cpu, CPU_FOLDER "/cache/index%u/shared_cpu_list",
				       host->sysfs, cpu, index);
	}
}

static struct located_cpu locate(struct host *host, u32 cpu, enum topology_unit unit,
				 unsigned int cache_level)
{
	struct located_cpu located = { .cpu = cpu };
	s64 *address = located.address;

	if (unit == TOPOLOGY_CPU)
		return (struct located_cpu){ { cpu }, cpu };
	address[0] = unit == TOPOLOGY_NODE ? node_of(host, cpu) : topology_socket_of(host, cpu);
	if (unit <= TOPOLOGY_DIE)
		address[1] = topology_number(host, cpu, "die_id");
	if (unit == TOPOLOGY_CORE)
		address[2] = topology_number(host, cpu, "core_id");
	else if (unit == TOPOLOGY_CLUSTER)
		address[2] = topology_number(host, cpu, "cluster_id");
	else if (unit == TOPOLOGY_CACHE)
		locate_cache(host, cpu, cache_level, &address[2], &address[3]);
	return located;
}

static const char *name_address(const s64 *address, enum topology_unit unit, struct arena *arena)
{
	const char *die = arena_format(arena, "S%" PRId64 "-D%" PRId64, address[0], address[1]);

	if (unit == TOPOLOGY_CPU)
		return arena_format(arena, "CPU%" PRId64, address[0]);
	if (unit == TOPOLOGY_SOCKET || unit == TOPOLOGY_NODE)
		return arena_format(arena, "%c%" PRId64, unit == TOPOLOGY_NODE ? 'N' : 'S',
				    address[0]);
	if (!die || unit == TOPOLOGY_DIE)
		return die;
	if (unit == TOPOLOGY_CACHE)
		return arena_format(arena, "%s-L%" PRId64 "-ID%" PRId64, die, address[2],
				    address[3]);
	return arena_format(arena, "%s-%s%" PRId64, die, unit == TOPOLOGY_CORE ? "C" : "CLS",
			    address[2]);
}

static int compare_addresses(const void *a, const void *b)
{
	const struct located_cpu *first = a, *second = b;

	for (size_t i = 0; i < ADDRESS_PARTS; i++) {
		if (first->address[i] != second->address[i])
			return COMPARE(first->address[i], second->address[i]);
	}
	return 0;
}

static struct error *group(located_cpus *all, enum topology_unit unit, struct arena *arena,
			   cpu_groups *groups)
{
	vector_sort(all, compare_addresses);
	vector_for_each(located, all) {
		if (located == all->items || compare_addresses(located - 1, located)) {
			const char *name = name_address(located->address, unit, arena);

			TRY_ALLOC(name && vector_push(groups, (struct cpu_group){ name }));
		}
		TRY_ALLOC(number_set_add(&vector_last(groups)->cpus, located->cpu));
	}
	return NULL;
}

struct error *topology_divide(struct host *host, const number_set *cpus, enum topology_unit unit,
			      unsigned int cache_level, cpu_groups *groups)
{
	AUTO_FREE located_cpus all = {};

	vector_for_each(cpu, cpus)
		TRY_ALLOC(vector_push(&all, locate(host, *cpu, unit, cache_level)));
	return group(&all, unit, &host->arena, groups);
}

static bool locate_recorded(const struct recording *recording, enum topology_unit unit,
			    located_cpus *all)
{
	struct cpu_position position;

	vector_for_each(located, all) {
		if (!features_locate_cpu(recording, located->cpu, &position))
			return false;
		located->address[0] = MAX(position.socket, 0);
		located->address[1] = unit <= TOPOLOGY_DIE ? MAX(position.die, 0) : 0;
		located->address[2] = unit == TOPOLOGY_CORE ? MAX(position.core, 0) : 0;
	}
	return unit == TOPOLOGY_CORE || unit == TOPOLOGY_DIE || unit == TOPOLOGY_SOCKET;
}

static bool locate_recorded_nodes(const struct recording *recording, located_cpus *all)
{
	struct cursor cursor = recording_feature(recording, FEATURE_NUMA_TOPOLOGY);

	for (u32 count = cursor_u32(&cursor); count && !cursor.failed; count--) {
		u32 node = cursor_u32(&cursor);

		cursor_skip(&cursor, 2 * sizeof(u64)); /* its memory */

		const char *cpus = feature_string(&cursor);

		vector_for_each(located, all) {
			if (number_list_has(cpus, located->cpu))
				located->address[0] = node;
		}
	}
	return !cursor.failed;
}

struct error *topology_divide_recorded(const struct recording *recording, const number_set *cpus,
				       enum topology_unit unit, struct arena *arena,
				       cpu_groups *groups)
{
	AUTO_FREE located_cpus all = {};

	vector_for_each(cpu, cpus)
		TRY_ALLOC(vector_push(&all, (struct located_cpu){ .cpu = *cpu }));
	if (!(unit == TOPOLOGY_NODE ? locate_recorded_nodes(recording, &all) :
				      locate_recorded(recording, unit, &all)))
		return error_create(ERROR_UNSUPPORTED,
				    "it does not say which CPUs belong together");
	return group(&all, unit, arena, groups);
}

void cpu_groups_deinit(cpu_groups *groups)
{
	vector_for_each(group, groups)
		vector_deinit(&group->cpus);
	vector_deinit(groups);
}
