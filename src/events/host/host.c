#include "events/host/host.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "events/host/system_file.h"

#define MOUNT_LINE_SIZE (16 * KIB)

static struct error *read_names(struct host *host)
{
	struct utsname names;

	if (uname(&names) < 0)
		return error_os(errno, "uname");
	TRY_ALLOC(host->machine = arena_string(&host->arena, names.machine));
	TRY_ALLOC(host->release = arena_string(&host->arena, names.release));
	TRY_ALLOC(host->name = arena_string(&host->arena, names.nodename));
	host->arch = arch_from_name(host->machine);
	return NULL;
}

struct error *host_read_online_cpus(const struct host *host, number_set *cpus)
{
	CLEANUP(arena_deinit) struct arena arena = {};

	return number_set_parse(
		cpus, system_text(&arena, "%s/devices/system/cpu/online", host->sysfs) ?: "");
}

static struct error *read_cpus(struct host *host)
{
	TRY(host_read_online_cpus(host, &host->online_cpus));
	if (host->online_cpus.count)
		return NULL;
	for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
		TRY_ALLOC(number_set_add(&host->online_cpus, cpu));
	return NULL;
}

static struct error *read_pmus(struct host *host)
{
	const char *folder = arena_format(&host->arena, "%s/bus/event_source/devices", host->sysfs);

	TRY_ALLOC(folder);
	for (const char *const *name = system_names(&host->arena, "%s", folder); *name; name++) {
		TRY_ALLOC(vector_push(&host->pmus, (struct pmu){}));
		TRY(pmu_init(vector_last(&host->pmus), folder, *name, &host->online_cpus,
			     &host->arena));
	}
	return NULL;
}

struct error *host_init(struct host *host, const char *sysfs)
{
	*host = (struct host){ .sysfs = sysfs ?: "/sys", .page_size = sysconf(_SC_PAGESIZE) };
	TRY(read_names(host));
	TRY(read_cpus(host));
	return read_pmus(host);
}

void host_deinit(struct host *host)
{
	vector_for_each(pmu, &host->pmus)
		vector_deinit(&pmu->cpus);
	vector_deinit(&host->pmus);
	vector_deinit(&host->online_cpus);
	arena_deinit(&host->arena);
}

const struct pmu *host_find_pmu(const struct host *host, const char *name)
{
	vector_for_each(pmu, &host->pmus) {
		if (strcmp(pmu->name, name) == 0)
			return pmu;
	}
	return NULL;
}

size_t host_count_core_pmus(const struct host *host)
{
	size_t count = 0;

	vector_for_each(pmu, &host->pmus)
		count += pmu->is_core;
	return count;
}

const char *host_find_mount(struct host *host, const char *type, const char *option)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	const char *found = NULL;
	char line[MOUNT_LINE_SIZE];
	struct mntent mount;

	if (!mounts)
		return NULL;
	while (!found && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_type, type) == 0 && (!option || hasmntopt(&mount, option)))
			found = arena_string(&host->arena, mount.mnt_dir);
	}
	endmntent(mounts);
	return found;
}

struct error *host_poll(struct pollfd *polled, size_t count, u64 deadline)
{
	u64 now = host_clock(CLOCK_MONOTONIC), wait = deadline - MIN(deadline, now);
	u64 milliseconds = MIN(wait / NSEC_PER_MSEC + !!(wait % NSEC_PER_MSEC), INT_MAX);

	if (poll(polled, count, (int)milliseconds) < 0 && errno != EINTR)
		return error_os(errno, "poll");
	return NULL;
}
