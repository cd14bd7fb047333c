/* The machine that we measure. Immutable once `host_init` returns, but for its arena. */
#pragma once

#include <poll.h>
#include <time.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/host_clock.h"
#include "events/host/number_set.h"
#include "events/host/pmu.h"

/* A deadline that does not come. */
#define NEVER UINT64_MAX

struct host {
	const char *sysfs;
	const char *machine, *release, *name; /* uname's */
	enum arch arch;			      /* the kernel's */
	size_t page_size;
	number_set online_cpus;
	VECTOR(struct pmu) pmus; /* by name */
	struct arena arena;	 /* for the main thread */
};

/* `sysfs` is NULL for /sys. */
MUST_CHECK struct error *host_init(struct host *host, const char *sysfs);
void host_deinit(struct host *host);

/* Adds those that are online now; none if sysfs does not say. */
MUST_CHECK struct error *host_read_online_cpus(const struct host *host, number_set *cpus);

const struct pmu *host_find_pmu(const struct host *host, const char *name);

/* More than one on a hybrid CPU, none in most virtual machines. */
size_t host_count_core_pmus(const struct host *host);

/* Where a kind of file system is mounted, with `option` if that is not NULL. Otherwise NULL. */
const char *host_find_mount(struct host *host, const char *type, const char *option);

/* The root of the cgroups that events can be limited to, or NULL. */
static inline const char *host_find_cgroups(struct host *host)
{
	const char *legacy = host_find_mount(host, "cgroup", "perf_event");

	return legacy ?: host_find_mount(host, "cgroup2", NULL);
}

/* poll(2), until at most a time on the monotonic clock. */
MUST_CHECK struct error *host_poll(struct pollfd *polled, size_t count, u64 deadline);
