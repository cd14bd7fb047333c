/*
 * Stands in for tracing hardware, preloaded into `record --per-thread`. An event of the made-up PMU
 * becomes a dummy event, and its AUX area is fed from the file "trace". Feeding starts when the
 * file "ready" exists; "done" is made when all has been taken.
 *
 * The recorder gets a copy of the kernel's ring, with a RECORD_AUX added for each part. Like real
 * hardware, this stops at the end of a packet (a multiple of $GRAIN bytes) when the area is full,
 * until the event is enabled again. With $HEAD_WRAPS it behaves as Intel PT does for snapshots.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MADE_UP_TYPE 4242
#define SYSCALL_ARGUMENTS 6
#define POLL_INTERVAL_MS 2
#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

struct aux_record {
	struct perf_event_header header;
	__u64 offset, size, flags;
	__u64 trailer[4]; /* thread, time, CPU and ID */
};

/* Neither ring is ever full enough to wrap. */
static struct {
	int event_fd, trace_fd;
	struct perf_event_mmap_page *kernel_ring, *ring;
	char *area;
	bool overwrites, stopped;
	size_t written, copied;
} unit = { .event_fd = -1, .trace_fd = -1 };

__attribute__((constructor)) static void spare_the_workload(void)
{
	unsetenv("LD_PRELOAD");
}

long syscall(long sysno, ...)
{
	struct perf_event_attr *attr;
	long rest[SYSCALL_ARGUMENTS - 1], result;
	bool made_up;
	va_list list;

	va_start(list, sysno);
	attr = va_arg(list, struct perf_event_attr *);
	for (int i = 0; i < SYSCALL_ARGUMENTS - 1; i++)
		rest[i] = va_arg(list, long);
	va_end(list);
	made_up = sysno == SYS_perf_event_open && attr->type == MADE_UP_TYPE;
	if (made_up) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_DUMMY;
	}
	result = REAL(syscall)(sysno, attr, rest[0], rest[1], rest[2], rest[3], rest[4]);
	if (made_up)
		unit.event_fd = (int)result;
	return result;
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	void *memory;

	if (fd < 0 || fd != unit.event_fd)
		return REAL(mmap64)(addr, len, prot, flags, fd, offset);
	memory =
		REAL(mmap64)(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!offset) {
		unit.kernel_ring = REAL(mmap64)(addr, len, prot, flags, fd, 0);
		unit.ring = memcpy(memory, unit.kernel_ring, sizeof(*unit.ring));
		unit.ring->cap_user_time_zero = unit.ring->time_mult = 1;
		unit.ring->time_shift = unit.ring->time_zero = 0;
	} else if (offset == (off64_t)(unit.ring->data_offset + unit.ring->data_size) &&
		   offset == (off64_t)unit.ring->aux_offset && len == unit.ring->aux_size) {
		unit.area = memory;
		unit.overwrites = !(prot & PROT_WRITE);
	}
	return memory;
}

static char *ring_end(void)
{
	return (char *)unit.ring + unit.ring->data_offset + unit.ring->data_head;
}

static void append(const void *records, size_t size)
{
	memcpy(ring_end(), records, size);
	unit.ring->data_head += size;
}

static void copy_records(void)
{
	size_t head = __atomic_load_n(&unit.kernel_ring->data_head, __ATOMIC_ACQUIRE);

	append((char *)unit.kernel_ring + unit.ring->data_offset + unit.copied, head - unit.copied);
	unit.copied = head;
}

static void announce(size_t start)
{
	struct aux_record record = {
		.header = { .type = PERF_RECORD_AUX, .size = sizeof(record) },
		.offset = start,
		.size = unit.written - start,
	};

	memcpy(record.trailer, ring_end() - sizeof(record.trailer), sizeof(record.trailer));
	record.trailer[1]++;
	REAL(ioctl)(unit.event_fd, PERF_EVENT_IOC_ID, &record.trailer[3]);
	append(&record, sizeof(record));
}

static void feed(void)
{
	size_t size = unit.ring->aux_size, start = unit.written;
	size_t room = unit.ring->aux_tail + size - start;

	room = unit.overwrites ? (size_t)-1 :
				 room - room % strtoul(getenv("GRAIN") ?: "1", NULL, 10);
	while (room-- && read(unit.trace_fd, &unit.area[unit.written % size], 1) == 1)
		unit.written++;
	unit.stopped = true;
	unit.ring->aux_head = getenv("HEAD_WRAPS") ? unit.written % size : unit.written;
	if (unit.written == start || unit.overwrites)
		close(open("done", O_CREAT | O_WRONLY, 0600));
	else
		announce(start);
}

int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list list;

	va_start(list, request);
	argument = va_arg(list, void *);
	va_end(list);
	if (fd == unit.event_fd && request == PERF_EVENT_IOC_ENABLE)
		unit.stopped = false;
	if (fd == unit.event_fd && request == PERF_EVENT_IOC_DISABLE)
		copy_records();
	return REAL(ioctl)(fd, request, argument);
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	if (!unit.area)
		return REAL(poll)(fds, nfds, timeout);
	if (unit.trace_fd < 0 && access("ready", F_OK) == 0)
		unit.trace_fd = open("trace", O_RDONLY);
	copy_records();
	if (unit.trace_fd >= 0 && !unit.stopped)
		feed();
	return REAL(poll)(fds, nfds, POLL_INTERVAL_MS);
}
