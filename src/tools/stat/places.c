#include "tools/stat/places.h"

#include "events/host/process.h"

static const struct {
	enum stored_aggregation stored;
	enum topology_unit unit;
} kinds[] = {
	[AGGREGATE_ALL] = { STORED_AS_ONE },
	[AGGREGATE_CPU] = { STORED_BY_CPU, TOPOLOGY_CPU },
	[AGGREGATE_THREAD] = { STORED_BY_THREAD },
	[AGGREGATE_CORE] = { STORED_BY_CORE, TOPOLOGY_CORE },
	[AGGREGATE_CLUSTER] = { STORED_BY_CLUSTER, TOPOLOGY_CLUSTER },
	[AGGREGATE_CACHE] = { STORED_BY_CACHE, TOPOLOGY_CACHE },
	[AGGREGATE_DIE] = { STORED_BY_DIE, TOPOLOGY_DIE },
	[AGGREGATE_SOCKET] = { STORED_BY_SOCKET, TOPOLOGY_SOCKET },
	[AGGREGATE_NODE] = { STORED_BY_NODE, TOPOLOGY_NODE },
};

enum topology_unit aggregation_unit(enum aggregation_kind kind)
{
	return kinds[kind].unit;
}

enum stored_aggregation aggregation_stored_as(enum aggregation_kind kind)
{
	return kinds[kind].stored;
}

enum aggregation_kind aggregation_from_stored(u64 stored)
{
	for (enum aggregation_kind kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		if (kinds[kind].stored == stored)
			return kind;
	}
	return AGGREGATE_ALL;
}

/* To the last place. */
static struct error *assign(struct places *places, u32 number)
{
	struct table_slot *slot = table_insert(&places->by_number, number);

	TRY_ALLOC(slot);
	slot->number = places->list.count - 1;
	return NULL;
}

struct error *places_add(struct places *places, struct stat_place place)
{
	TRY_ALLOC(vector_push(&places->list, place));
	return assign(places, place.number);
}

struct error *places_add_groups(struct places *places, const cpu_groups *groups)
{
	vector_for_each(group, groups) {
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
	if (aggregation.kind >= AGGREGATE_CORE) {
		CLEANUP(cpu_groups_deinit) cpu_groups groups = {};

		TRY(topology_divide(host, &target->cpus, aggregation_unit(aggregation.kind),
				    aggregation.cache_level, &groups));
		return places_add_groups(places, &groups);
	}
	if (aggregation.kind == AGGREGATE_ALL)
		return places_add(places, (struct stat_place){});
	vector_for_each(number, of_threads ? &target->threads : &target->cpus) {
		struct stat_place place = { .number = *number };
		struct task_status status;

		if (of_threads)
			TRY_ALLOC(place.name = arena_string(
					  &host->arena, task_read_status((s32)*number, &status) ?
								status.name :
								""));
		TRY(places_add(places, place));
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
