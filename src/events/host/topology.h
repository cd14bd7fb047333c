/* Which CPUs share a core, a cache, a socket and so on. */
#pragma once

#include "events/host/host.h"

enum topology_unit {
	TOPOLOGY_CPU,
	TOPOLOGY_CORE,
	TOPOLOGY_CLUSTER,
	TOPOLOGY_CACHE,
	TOPOLOGY_DIE,
	TOPOLOGY_SOCKET,
	TOPOLOGY_NODE,
};

struct cpu_group {
	const char *name; /* as perf has it, such as S0-D0-C3; it lives in the host's arena */
	number_set cpus;
};

typedef VECTOR(struct cpu_group) cpu_groups;

void cpu_groups_deinit(cpu_groups *groups);

/* Divides `cpus` among the units, in the order of those. A `cache_level` of 0 is the last. */
MUST_CHECK struct error *topology_divide(struct host *host, const number_set *cpus,
					 enum topology_unit unit, unsigned int cache_level,
					 cpu_groups *groups);

struct recording;

/* The same for the machine of a recording, which can tell of cores, dies, sockets and nodes. */
MUST_CHECK struct error *topology_divide_recorded(const struct recording *recording,
						  const number_set *cpus, enum topology_unit unit,
						  struct arena *arena, cpu_groups *groups);

s64 topology_socket_of(const struct host *host, u32 cpu);
