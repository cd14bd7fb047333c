#include "tools/stat/places.h"

#include "events/host/process.h"
#include "events/host/system_file.h"

#define CPU_FOLDER "%s/devices/system/cpu/cpu%" PRIu32
#define ADDRESS_PARTS 4

/* Where a CPU lies, from the socket inwards. Parts that make no difference are zero. */
struct located_cpu {
	s64 address[ADDRESS_PARTS];
	u32 cpu;
};

static s64 topology_number(const struct host *host, u32 cpu, const char *file)
{
	s64 number = system_number(0, CPU_FOLDER "/topology/%s", host->sysfs, cpu, file);

	return MAX(number, 0);
}

s64 places_socket_of(const struct host *host, u32 cpu)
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

static struct located_cpu locate(struct host *host, u32 cpu, struct aggregation aggregation)
{
	struct located_cpu located = { .cpu = cpu };
	s64 *address = located.address;

	address[0] = aggregation.kind == AGGREGATE_NODE ? node_of(host, cpu) :
							  places_socket_of(host, cpu);
	if (aggregation.kind <= AGGREGATE_DIE)
		address[1] = topology_number(host, cpu, "die_id");
	if (aggregation.kind == AGGREGATE_CORE)
		address[2] = topology_number(host, cpu, "core_id");
	else if (aggregation.kind == AGGREGATE_CLUSTER)
		address[2] = topology_number(host, cpu, "cluster_id");
	else if (aggregation.kind == AGGREGATE_CACHE)
		locate_cache(host, cpu, aggregation.cache_level, &address[2], &address[3]);
	return located;
}

static const char *name_address(const s64 *address, enum aggregation_kind kind, struct arena *arena)
{
	const char *die = arena_format(arena, "S%" PRId64 "-D%" PRId64, address[0], address[1]);

	if (kind == AGGREGATE_SOCKET || kind == AGGREGATE_NODE)
		return arena_format(arena, "%c%" PRId64, kind == AGGREGATE_NODE ? 'N' : 'S',
				    address[0]);
	if (!die || kind == AGGREGATE_DIE)
		return die;
	if (kind == AGGREGATE_CACHE)
		return arena_format(arena, "%s-L%" PRId64 "-ID%" PRId64, die, address[2],
				    address[3]);
	return arena_format(arena, "%s-%s%" PRId64, die, kind == AGGREGATE_CORE ? "C" : "CLS",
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

/* To the last place. */
static struct error *assign(struct places *places, u32 number)
{
	struct table_slot *slot = table_insert(&places->by_number, number);

	TRY_ALLOC(slot);
	slot->number = places->list.count - 1;
	return NULL;
}

static struct error *add_sets_of_cpus(struct places *places, struct aggregation aggregation,
				      const number_set *cpus, struct host *host)
{
	AUTO_FREE VECTOR(struct located_cpu) all = {};

	vector_for_each(cpu, cpus)
		TRY_ALLOC(vector_push(&all, locate(host, *cpu, aggregation)));
	vector_sort(&all, compare_addresses);
	vector_for_each(located, &all) {
		if (located == all.items || compare_addresses(located - 1, located)) {
			const char *name =
				name_address(located->address, aggregation.kind, &host->arena);

			TRY_ALLOC(name && vector_push(&places->list, (struct stat_place){ name }));
		}
		TRY(assign(places, located->cpu));
	}
	return NULL;
}

struct error *places_init(struct places *places, struct aggregation aggregation,
			  const struct target *target, struct host *host)
{
	bool of_threads = aggregation.kind == AGGREGATE_THREAD;

	*places = (struct places){ .kind = aggregation.kind };
	if (aggregation.kind >= AGGREGATE_CORE)
		return add_sets_of_cpus(places, aggregation, &target->cpus, host);
	if (aggregation.kind == AGGREGATE_ALL) {
		TRY_ALLOC(vector_push(&places->list, (struct stat_place){}));
		return NULL;
	}
	vector_for_each(number, of_threads ? &target->threads : &target->cpus) {
		struct stat_place place = { .number = *number };
		struct task_status status;

		if (of_threads)
			TRY_ALLOC(place.name = arena_string(
					  &host->arena, task_read_status((s32)*number, &status) ?
								status.name :
								""));
		TRY_ALLOC(vector_push(&places->list, place));
		TRY(assign(places, *number));
	}
	return NULL;
}

void places_deinit(struct places *places)
{
	vector_deinit(&places->list);
	table_deinit(&places->by_number);
}

size_t places_find(const struct places *places, s32 cpu, s32 tid)
{
	const struct table_slot *slot =
		table_find(&places->by_number, (u32)(places->kind == AGGREGATE_THREAD ? tid : cpu));

	return slot ? slot->number : 0;
}
