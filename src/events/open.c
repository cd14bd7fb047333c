#include "events/open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "events/fallback.h"
#include "events/refusal.h"

#define MOST_READ_TRIES 100
#define READ_PAUSE_USEC 100

int event_open_attr(const struct attr *attr, s32 tid, s32 cpu, int group_fd, unsigned long flags)
{
	struct attr sized = *attr, encoded;

	sized.size = attr_smallest_size(attr);
	attr_encode(&sized, false, &encoded, sizeof(encoded));

	int fd = syscall(SYS_perf_event_open, &encoded, tid, cpu, group_fd,
			 flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int try_on_ourselves(struct attr probe)
{
	probe.flags |= ATTR_DISABLED | ATTR_EXCLUDE_KERNEL;

	AUTO_CLOSE int fd = event_open_attr(&probe, 0, -1, -1, 0);

	return fd < 0 ? -fd : 0;
}

int event_probe(struct attr probe)
{
	probe.type = EVENT_SOFTWARE;
	probe.config = SOFTWARE_DUMMY;
	return try_on_ourselves(probe);
}

int event_probe_cycles(struct attr probe)
{
	probe.type = EVENT_HARDWARE;
	probe.config &= ~(u64)UINT32_MAX;
	/* Apple's PMUs insist on this, and it does the others no harm. */
	probe.flags |= ATTR_EXCLUDE_GUEST;
	return try_on_ourselves(probe);
}

static struct error *open_cgroup(const char *name, struct host *host, int *fd)
{
	const char *root = host_find_cgroups(host);

	if (!root)
		return error_create(ERROR_NOT_FOUND, "no cgroup file system is mounted");

	const char *path = arena_format(&host->arena, "%s/%s", root, name);

	TRY_ALLOC(path);
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_create(ERROR_NOT_FOUND, "cannot open the cgroup %s: %s", path,
				    strerror(errno));
	return NULL;
}

struct opening {
	struct selected_event *event;
	const struct target *target;
	const struct host *host;
	int cgroup_fd;
	size_t next_of_leader; /* instances come in the same order in each event of a group */
};

static const struct event_instance *leader_instance(struct opening *opening, s32 tid, s32 cpu)
{
	const struct selected_event *leader = opening->event->leader;

	for (size_t i = opening->next_of_leader; i < leader->instances.count; i++) {
		if (leader->instances.items[i].cpu == cpu &&
		    leader->instances.items[i].tid == tid) {
			opening->next_of_leader = i + 1;
			return &leader->instances.items[i];
		}
	}
	return NULL;
}

/* Drops a borrowed filter that does not suit the event. */
static struct error *set_filter(struct selected_event *event, int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) == 0)
		return NULL;
	if (!event->borrows_filter || errno != EINVAL)
		return error_create(ERROR_USAGE, "the kernel refuses the filter '%s' of %s: %s",
				    event->filter, event->name, strerror(errno));
	event->filter = NULL;
	return NULL;
}

static struct error *open_instance(struct opening *opening, s32 tid, s32 cpu)
{
	struct selected_event *event = opening->event;
	struct event_instance instance = { .tid = tid,
					   .cpu = cpu,
					   .writes_backward = event_overwrites(event) };
	const struct event_instance *leader = NULL;
	bool in_cgroup = opening->cgroup_fd >= 0;

	if (event->leader != event && !(leader = leader_instance(opening, tid, cpu)))
		return NULL;
	TRY_ALLOC(vector_reserve(&event->instances, event->instances.count + 1));
	instance.fd =
		event_open_attr(&event->attr, in_cgroup ? opening->cgroup_fd : tid, cpu,
				leader ? leader->fd : -1, in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	if (instance.fd == -ESRCH ||
	    (instance.fd == -ENODEV && cpu >= 0 && hotplug_has_left(opening->host, cpu)))
		return NULL;
	if (instance.fd == -EACCES && opening->target->skips_refusals && !event_sees_kernel(event))
		return NULL;
	if (instance.fd < 0)
		return error_os(-instance.fd, "cannot open %s", event->name);

	struct event_instance *added = &event->instances.items[event->instances.count++];

	*added = instance;
	if (ioctl(added->fd, PERF_EVENT_IOC_ID, &added->id) < 0)
		return error_os(errno, "cannot identify %s", event->name);
	return event->filter ? set_filter(event, added->fd) : NULL;
}

bool event_is_for_any_task(const struct selected_event *event, const struct target *target)
{
	return target_is_cpus(target) || event->system_wide ||
	       (event->pmu && event->pmu->is_uncore);
}

/* Those to open it on, if its PMU has them. Empty if it follows its threads to any CPU. */
static const number_set *cpus_of(const struct selected_event *event, const struct target *target,
				 const struct host *host)
{
	bool everywhere = target_is_cpus(target) ? event->side_band_only :
						   event_is_for_any_task(event, target);

	return everywhere ? &host->online_cpus : &target->cpus;
}

size_t event_count_instances(const struct selected_event *event, const struct target *target,
			     const struct host *host)
{
	const number_set *cpus = cpus_of(event, target, host);
	size_t places = !cpus->count;

	vector_for_each(cpu, cpus)
		places += pmu_covers(event->pmu, *cpu);
	return places * (event_is_for_any_task(event, target) ? 1 : target->threads.count);
}

static struct error *open_on_cpu(struct opening *opening, s32 cpu)
{
	if (event_is_for_any_task(opening->event, opening->target))
		return open_instance(opening, -1, cpu);
	vector_for_each(tid, &opening->target->threads)
		TRY(open_instance(opening, *tid, cpu));
	return NULL;
}

static struct error *open_instances(struct opening *opening)
{
	const number_set *cpus = cpus_of(opening->event, opening->target, opening->host);

	if (!cpus->count)
		return open_on_cpu(opening, -1);
	vector_for_each(cpu, cpus) {
		if (pmu_covers(opening->event->pmu, *cpu))
			TRY(open_on_cpu(opening, *cpu));
	}
	return NULL;
}

struct error *event_open(struct selected_event *event, const struct target *target,
			 struct host *host)
{
	AUTO_CLOSE int cgroup_fd = -1;

	if (event->timer)
		return NULL;
	if (event->cgroup)
		TRY(open_cgroup(event->cgroup, host, &cgroup_fd));
	return open_instances(&(struct opening){ event, target, host, cgroup_fd, 0 });
}

static bool means_lacking(int errnum)
{
	return errnum == ENOENT || errnum == ENXIO || errnum == ENODEV || errnum == EINVAL ||
	       errnum == EOPNOTSUPP || errnum == ENOSPC;
}

/* Sets *again if the kernel refused one, and the selection now asks for less. */
static struct error *open_each(struct selection *selection, const struct target *target,
			       const struct log *log, bool *again)
{
	vector_for_each(event, &selection->events)
		selected_event_close(*event);
	vector_for_each(slot, &selection->events) {
		struct selected_event *event = *slot;
		const char *filter = event->filter;
		struct error *error =
			event->refusal ? NULL : event_open(event, target, selection->host);

		if (filter && !event->filter)
			log_warning(log, "%s is not filtered, as the kernel refuses '%s' for it",
				    event->name, filter);
		if (!error || error->code != ERROR_OS) {
			TRY(error);
			continue;
		}

		int errnum = error->errnum;

		error_destroy(error);
		*again = fallback_apply(selection, event, target, errnum, log);
		if (*again)
			return NULL;
		if (!selection->counts || !means_lacking(errnum))
			return refusal_explain(event, target, errnum);
		selected_event_close(event);
		event->refusal = errnum;
	}
	return NULL;
}

static struct error *check_any_is_open(const struct selection *selection,
				       const struct target *target)
{
	const struct selected_event *refused = NULL;

	vector_for_each(event, &selection->events) {
		if ((*event)->timer || ((*event)->instances.count && !(*event)->side_band_only))
			return NULL;
		refused = refused ?: (*event)->refusal ? *event : NULL;
	}
	if (refused)
		return refusal_of_all(refusal_explain(refused, target, refused->refusal));
	return error_create(ERROR_NOT_FOUND, "%s",
			    target_is_cpus(target) ?
				    "none of the events counts on those CPUs" :
				    "the tasks have ended, or are not ours to watch");
}

struct error *selection_open(struct selection *selection, const struct target *target,
			     const struct log *log)
{
	for (bool again = true; again;) {
		again = false;
		TRY(open_each(selection, target, log, &again));
	}
	return selection->events.count ? check_any_is_open(selection, target) : NULL;
}

struct error *event_instance_enable(const struct selected_event *event,
				    const struct event_instance *instance, bool enabled)
{
	if (ioctl(instance->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
		return error_os(errno, "cannot %s %s", enabled ? "enable" : "disable", event->name);
	return NULL;
}

struct error *event_enable(const struct selected_event *event, bool enabled)
{
	vector_for_each(instance, &event->instances)
		TRY(event_instance_enable(event, instance, enabled));
	return NULL;
}

struct error *selection_start(const struct selection *selection)
{
	vector_for_each(slot, &selection->events) {
		const struct selected_event *event = *slot;
		bool is_uncore = event->pmu && event->pmu->is_uncore;

		if (event->leader == event &&
		    (is_uncore || !(event->attr.flags & ATTR_ENABLE_ON_EXEC)))
			TRY(event_enable(event, true));
	}
	return NULL;
}

bool selection_check_name(const struct selection *selection, const char *name,
			  const struct log *log)
{
	vector_for_each(event, &selection->events) {
		if (!name || strcmp((*event)->name, name) == 0)
			return true;
	}
	log_warning(log, "no event is named '%s'", name);
	return false;
}

struct error *selection_enable(struct selection *selection, const char *name, bool enabled)
{
	vector_for_each(slot, &selection->events) {
		struct selected_event *event = *slot;

		if (name ? strcmp(event->name, name) != 0 :
			   event->side_band_only || event->leader != event)
			continue;
		event->paused = !enabled;
		TRY(event_enable(event, enabled));
	}
	return NULL;
}

struct error *event_read_counts(const struct selected_event *event,
				const struct event_instance *instance, struct event_counts *counts)
{
	ssize_t size = read(instance->fd, counts->words, sizeof(counts->words));

	/* A group cannot be read while a child that has inherited it is exiting. */
	for (int tries = 0; size < 0 && errno == ECHILD && tries < MOST_READ_TRIES; tries++) {
		usleep(READ_PAUSE_USEC);
		size = read(instance->fd, counts->words, sizeof(counts->words));
	}
	counts->sample = (struct sample){};
	if (size < 0)
		return error_os(errno, "cannot read %s", event->name);

	struct cursor cursor =
		cursor_over((struct bytes){ (const u8 *)counts->words, size }, false);

	sample_parse_counters(&cursor, event->attr.read_format, &counts->sample);
	if (cursor.failed)
		counts->sample.read.count = 0;
	return NULL;
}

u64 event_read_lost(const struct selected_event *event, const struct event_instance *instance)
{
	struct event_counts counts;

	error_destroy(event_read_counts(event, instance, &counts));
	for (size_t i = 0; i < counts.sample.read.count; i++) {
		if (sample_counter(&counts.sample, i).id == instance->id)
			return sample_counter(&counts.sample, i).lost;
	}
	return 0;
}
