#include "tools/stat/places.h"

#include "events/host/process.h"
#include "events/host/topology.h"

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
	static const enum topology_unit units[] = {
		[AGGREGATE_CORE] = TOPOLOGY_CORE,     [AGGREGATE_CLUSTER] = TOPOLOGY_CLUSTER,
		[AGGREGATE_CACHE] = TOPOLOGY_CACHE,   [AGGREGATE_DIE] = TOPOLOGY_DIE,
		[AGGREGATE_SOCKET] = TOPOLOGY_SOCKET, [AGGREGATE_NODE] = TOPOLOGY_NODE,
	};
	CLEANUP(cpu_groups_deinit) cpu_groups groups = {};

	TRY(topology_divide(host, cpus, units[aggregation.kind], aggregation.cache_level, &groups));
	vector_for_each(group, &groups) {
		TRY_ALLOC(vector_push(&places->list, (struct stat_place){ group->name }));
		vector_for_each(cpu, &group->cpus)
			TRY(assign(places, *cpu));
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
