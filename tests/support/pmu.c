/*
 * For LD_PRELOAD: stands in for the PMUs of a made-up /sys, and refuses what Linux's drivers would.
 * A hardware event that it accepts is served by cpu-clock. All settings are in the environment:
 *
 *	MOCK_CORES	the type of each CPU's core PMU, such as "4 10"; "4 4" by default
 *	MOCK_LACKS	"PMU:TYPE:CONFIG ..." of the events that a kind of core does not have
 *	MOCK_ERRNO	for those; ENOENT by default
 *	MOCK_COUNTS	if set, reading any event gives the made-up counts of made_up_count()
 *	MOCK_ARM64	if set, the machine is an arm64 one with SVE
 *	MOCK_LEAVES	a CPU that goes offline as the first event is opened on it
 *	MOCK_PARANOID	a file in the place of kernel.perf_event_paranoid, with Debian's level 3
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))
#define SYSCALL_ARGUMENTS 6
#define MOST_FDS 4096
#define COUNTERS 4
#define FIRST_UNCORE_TYPE 20
#define SLOTS 0x400
#define MEM_LOADS 0x1cd
#define MEM_LOADS_AUX 0x8203
#define VG_REGISTER (1ULL << 46)
#define SECOND 1000000000ULL

static struct event {
	bool is_open, is_hardware;
	struct perf_event_attr attr;
	int pmu, cpu, leader;
	unsigned int reads;
} events[MOST_FDS];

static int core_of(int cpu)
{
	char *at = getenv("MOCK_CORES") ?: "4 4";
	int type = 0;

	for (int i = 0; i <= cpu && *at; i++)
		type = (int)strtol(at, &at, 10);
	return type;
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static __u64 code_of(const struct event *event)
{
	return is_generic(&event->attr) ? (__u32)event->attr.config : event->attr.config;
}

static bool is_raw(const struct event *event, __u64 code)
{
	return event->is_hardware && !is_generic(&event->attr) && code_of(event) == code;
}

static bool is_metric(const struct event *event)
{
	return is_raw(event, 0x8000 | (code_of(event) & 0x700));
}

static bool is_lacking(const struct event *event)
{
	char name[64];

	snprintf(name, sizeof(name), "%d:%u:%#llx ", event->pmu, event->attr.type, code_of(event));
	return strstr(getenv("MOCK_LACKS") ?: "", name);
}

static int check_group(const struct event *event)
{
	const struct event *leader = event->leader >= 0 ? &events[event->leader] : event;
	int counters = 1;

	if (is_metric(event))
		return is_raw(leader, SLOTS) && !leader->attr.sample_period &&
				       !event->attr.sample_period ?
			       0 :
			       EINVAL;
	if (is_raw(event, MEM_LOADS) && (event->attr.sample_type & PERF_SAMPLE_DATA_SRC) &&
	    !is_raw(leader, MEM_LOADS_AUX))
		return ENODATA;
	for (int fd = 0; event->leader >= 0 && fd < MOST_FDS; fd++) {
		const struct event *member = &events[fd];

		if (!member->is_open || !member->is_hardware || member->leader != event->leader)
			continue;
		if (member->pmu != event->pmu)
			return EINVAL;
		counters += !is_metric(member) && !is_raw(member, SLOTS);
	}
	return counters > COUNTERS ? EINVAL : 0;
}

static void take_offline(int cpu)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/devices/system/cpu/online", getenv("SYSFS_PATH"));

	FILE *online = fopen(path, "w");

	fprintf(online, "%d\n", !cpu);
	fclose(online);
}

/* Linux asks this before it asks any driver. */
static bool may_count_kernel(void)
{
	struct perf_event_attr probe = { PERF_TYPE_SOFTWARE, sizeof(probe), .disabled = true };
	long fd = REAL(syscall)(SYS_perf_event_open, &probe, 0L, -1L, -1L, 0L);

	return fd >= 0 ? !REAL(close)((int)fd) : errno != EACCES;
}

static int check(const struct event *event, int pid)
{
	const char *leaves = getenv("MOCK_LEAVES");

	if (getenv("MOCK_PARANOID") || (!event->attr.exclude_kernel && !may_count_kernel()))
		return EACCES;
	if (leaves && event->cpu == atoi(leaves) && pid == -1) {
		take_offline(event->cpu);
		return ENODEV;
	}
	if (!event->is_hardware)
		return event->attr.sample_regs_user & VG_REGISTER ? EOPNOTSUPP : 0;
	if (event->pmu >= FIRST_UNCORE_TYPE)
		return pid == -1 && !event->attr.exclude_kernel ? 0 : EINVAL;
	if (event->cpu >= 0 && event->pmu != core_of(event->cpu))
		return ENOENT;
	if (is_lacking(event))
		return atoi(getenv("MOCK_ERRNO") ?: "2");
	return check_group(event);
}

static long open_event(const struct perf_event_attr *attr, const long *rest)
{
	struct event event = { .is_open = true, .cpu = (int)rest[1], .leader = (int)rest[2] };
	union {
		struct perf_event_attr attr;
		char room[256];
	} served = {};

	memcpy(&served, attr, attr->size ?: PERF_ATTR_SIZE_VER0);
	event.attr = served.attr;
	event.is_hardware = is_generic(attr) || attr->type == PERF_TYPE_RAW ||
			    attr->type > PERF_TYPE_BREAKPOINT;
	event.pmu = is_generic(attr) ? (int)(attr->config >> 32) ?: core_of(0) : (int)attr->type;
	errno = check(&event, (int)rest[0]);
	if (errno)
		return -1;
	if (event.is_hardware) {
		served.attr.type = PERF_TYPE_SOFTWARE;
		served.attr.config = served.attr.config1 = served.attr.precise_ip = 0;
	}
	if (getenv("MOCK_ARM64"))
		served.attr.sample_regs_user = !!served.attr.sample_regs_user;

	long fd = REAL(syscall)(SYS_perf_event_open, &served, rest[0], rest[1], rest[2], rest[3]);

	if (fd >= 0 && fd < MOST_FDS) {
		events[fd] = event;
		events[fd].leader = event.leader >= 0 ? event.leader : (int)fd;
	}
	return fd;
}

long syscall(long sysno, ...)
{
	long rest[SYSCALL_ARGUMENTS - 1];
	void *first;
	va_list list;

	va_start(list, sysno);
	first = va_arg(list, void *);
	for (int i = 0; i < SYSCALL_ARGUMENTS - 1; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	if (sysno == SYS_perf_event_open)
		return open_event(first, rest);
	return REAL(syscall)(sysno, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

int close(int fd)
{
	if (fd >= 0 && fd < MOST_FDS)
		events[fd].is_open = false;
	return REAL(close)(fd);
}

/*
 * What each reading adds, in a second that the event is enabled. It is twice as much on CPU 1, and
 * on the second kind of core. A clock gives 2 s, and any other event a million times one more than
 * the sum of its code's bytes.
 */
static __u64 made_up_count(const struct event *event)
{
	__u64 code = code_of(event), sum = 1;
	int factor = event->cpu == 1 || (event->is_hardware && event->pmu == 10) ? 2 : 1;

	if (event->attr.type == PERF_TYPE_SOFTWARE && code <= PERF_COUNT_SW_TASK_CLOCK)
		return 2 * SECOND * factor;
	for (; code; code >>= 8)
		sum += code & 0xff;
	return sum * 1000000 * factor;
}

/* cache-misses is on its counter for a quarter of the time, and bus-cycles never. */
static __u64 made_up_running(const struct event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE)
		return SECOND;
	return code_of(event) == PERF_COUNT_HW_CACHE_MISSES ? SECOND / 4 :
	       code_of(event) == PERF_COUNT_HW_BUS_CYCLES   ? 0 :
							      SECOND;
}

static __u64 count_by_id(__u64 id)
{
	for (int fd = 0; fd < MOST_FDS; fd++) {
		__u64 own;

		if (events[fd].is_open && !ioctl(fd, PERF_EVENT_IOC_ID, &own) && own == id)
			return made_up_count(&events[fd]);
	}
	return 0;
}

/* Both times are expected in the format, and in that of a group the IDs too. */
ssize_t read(int fd, void *buf, size_t nbytes)
{
	ssize_t size = REAL(read)(fd, buf, nbytes);
	__u64 *words = buf;

	if (size <= 0 || fd >= MOST_FDS || !events[fd].is_open || !getenv("MOCK_COUNTS"))
		return size;

	struct event *event = &events[fd];
	__u64 reads = ++event->reads;

	words[1] = reads * SECOND;
	words[2] = reads * made_up_running(event);
	if (!(event->attr.read_format & PERF_FORMAT_GROUP))
		words[0] = words[2] ? reads * made_up_count(event) : 0;
	for (__u64 i = 0; (event->attr.read_format & PERF_FORMAT_GROUP) && i < words[0]; i++)
		words[3 + 2 * i] = words[2] ? reads * count_by_id(words[4 + 2 * i]) : 0;
	return size;
}

int uname(struct utsname *name)
{
	int result = REAL(uname)(name);

	if (getenv("MOCK_ARM64"))
		snprintf(name->machine, sizeof(name->machine), "aarch64");
	return result;
}

int open64(const char *file, int oflag, ...)
{
	va_list list;

	va_start(list, oflag);

	mode_t mode = va_arg(list, mode_t);

	va_end(list);
	if (getenv("MOCK_PARANOID") && strcmp(file, "/proc/sys/kernel/perf_event_paranoid") == 0)
		file = getenv("MOCK_PARANOID");
	return REAL(open64)(file, oflag, mode);
}

__attribute__((constructor)) static void spare_the_workload(void)
{
	/* A shell that only starts the program under test must hand us on. */
	if (strstr(program_invocation_short_name, "perf"))
		unsetenv("LD_PRELOAD");
}
