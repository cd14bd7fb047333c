#include "tools/record/lane_plan.h"

#include <strings.h>

#include "base/text.h"
#include "events/host/topology.h"

static struct error *plan_by_unit(enum topology_unit unit, struct host *host,
				  const number_set *cpus, lane_plan *plan)
{
	CLEANUP(cpu_groups_deinit) cpu_groups groups = {};

	TRY(topology_divide(host, cpus, unit, 0, &groups));
	vector_for_each(group, &groups) {
		TRY_ALLOC(vector_push(plan, (struct lane_cpus){}));
		vector_for_each(cpu, &group->cpus)
			TRY_ALLOC(number_set_add(&vector_last(plan)->drained, *cpu) &&
				  number_set_add(&vector_last(plan)->affinity, *cpu));
	}
	return NULL;
}

static struct error *parse_cpus(struct text list, struct arena *arena, number_set *cpus)
{
	const char *string = arena_copy(arena, list.at, text_length(list));

	TRY_ALLOC(string);
	return number_set_parse(cpus, string);
}

/* `taken` are the CPUs that earlier lanes have named. */
static struct error *add_typed_lane(struct text text, struct arena *arena, number_set *taken,
				    const number_set *cpus, lane_plan *plan)
{
	AUTO_FREE number_set named = {};
	struct text drained = {};

	if (!text_next_field(&text, '/', &drained) || !text_length(drained) || !text_length(text))
		return error_create(
			ERROR_USAGE,
			"expected cpu, core, package, numa, or lists such as 0-3/0:4-7/4");
	TRY_ALLOC(vector_push(plan, (struct lane_cpus){}));
	TRY(parse_cpus(drained, arena, &named));
	TRY(parse_cpus(text, arena, &vector_last(plan)->affinity));
	vector_for_each(cpu, &named) {
		if (number_set_has(taken, *cpu))
			return error_create(ERROR_USAGE, "two threads have CPU %" PRIu32, *cpu);
		TRY_ALLOC(number_set_add(taken, *cpu));
		if (number_set_has(cpus, *cpu))
			TRY_ALLOC(number_set_add(&vector_last(plan)->drained, *cpu));
	}
	if (!vector_last(plan)->drained.count)
		return error_create(ERROR_USAGE, "none of the CPUs %.*s is recorded",
				    (int)text_length(drained), drained.at);
	return NULL;
}

struct error *lane_plan_make(const char *text, struct host *host, const number_set *cpus,
			     lane_plan *plan)
{
	static const char *const units[] = { [TOPOLOGY_CPU] = "cpu",
					     [TOPOLOGY_CORE] = "core",
					     [TOPOLOGY_SOCKET] = "package",
					     [TOPOLOGY_NODE] = "numa" };
	struct text rest = text_from_string(text), lane;
	AUTO_FREE number_set taken = {};

	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++) {
		if (units[unit] && strcasecmp(*text ? text : "cpu", units[unit]) == 0)
			return plan_by_unit(unit, host, cpus, plan);
	}
	while (text_next_field(&rest, ':', &lane))
		TRY(add_typed_lane(lane, &host->arena, &taken, cpus, plan));
	return NULL;
}

void lane_plan_deinit(lane_plan *plan)
{
	vector_for_each(lane, plan) {
		vector_deinit(&lane->drained);
		vector_deinit(&lane->affinity);
	}
	vector_deinit(plan);
}
