/* What counts are summed over, and which sum each CPU or thread belongs to. */
#pragma once

#include "base/table.h"
#include "events/host/topology.h"
#include "events/selection.h"
#include "events/target.h"
#include "formats/perfdata/counting.h"

enum aggregation_kind {
	AGGREGATE_ALL,
	AGGREGATE_CPU,
	AGGREGATE_THREAD,
	/* Those from here on are sets of CPUs. */
	AGGREGATE_CORE,
	AGGREGATE_CLUSTER,
	AGGREGATE_CACHE,
	AGGREGATE_DIE,
	AGGREGATE_SOCKET,
	AGGREGATE_NODE,
};

struct aggregation {
	enum aggregation_kind kind;
	unsigned int cache_level; /* 0 for the last */
};

/* For a kind that is made of CPUs. */
enum topology_unit aggregation_unit(enum aggregation_kind kind);

enum stored_aggregation aggregation_stored_as(enum aggregation_kind kind);
enum aggregation_kind aggregation_from_stored(u64 stored);

struct stat_place {
	const char *name; /* such as S0-D0-C3; a thread's own name; NULL for a CPU and for all */
	u32 number;	  /* of a CPU or thread */
};

/* All zeros is safe to deinit. */
struct places {
	enum aggregation_kind kind;
	VECTOR(struct stat_place) list;
	struct table by_number; /* of a CPU, or of a thread */
};

/* The names live in the host's arena. */
MUST_CHECK struct error *places_init(struct places *places, struct aggregation aggregation,
				     const struct target *target, struct host *host);
void places_deinit(struct places *places);

/* For places that are not this machine's. */
MUST_CHECK struct error *places_add(struct places *places, struct stat_place place);
MUST_CHECK struct error *places_add_groups(struct places *places, const cpu_groups *groups);

/* The index in `list`. What has no place of its own counts for the first. */
size_t places_find(const struct places *places, s32 cpu, s32 tid);
