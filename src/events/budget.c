#include "events/budget.h"

#include <sys/resource.h>

#include "events/host/system_file.h"

#define MAIN_THREAD_DESCRIPTORS 4
#define USUAL_MLOCK_KIB 516
#define LARGEST_USUAL_RING (8 * MIB)

static u64 soft_limit(int resource)
{
	struct rlimit limit = {};

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

static void set_descriptor_limit(u64 wanted)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = MIN(wanted, limit.rlim_max);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

u64 budget_claim_descriptors(void)
{
	u64 before = soft_limit(RLIMIT_NOFILE);

	set_descriptor_limit(UINT64_MAX);
	return before;
}

void budget_return_descriptors(u64 limit)
{
	set_descriptor_limit(limit);
}

size_t budget_spare_descriptors(void)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	const char *const *open = system_names(&arena, "/proc/self/fd");
	size_t limit = MIN(soft_limit(RLIMIT_NOFILE), INT32_MAX), taken = 0;

	/* The listing takes a descriptor, and shows it. So it is empty only if none was left. */
	if (!*open)
		return 0;
	while (open[taken + 1])
		taken++;
	return limit - MIN(limit, taken + MAIN_THREAD_DESCRIPTORS);
}

size_t budget_usual_ring_size(const struct host *host)
{
	u64 allowed = kernel_setting("perf_event_mlock_kb", USUAL_MLOCK_KIB) * KIB;
	size_t size = host->page_size;

	/* Each ring has one more page, for its positions. */
	while (2 * size + host->page_size <= MIN(allowed, 2 * LARGEST_USUAL_RING))
		size *= 2;
	return size;
}

struct error *budget_explain_locked_memory(const char *what, size_t size)
{
	return error_create(ERROR_LIMIT,
			    "%s of %zu KiB take more locked memory than is left; without "
			    "CAP_IPC_LOCK a user has kernel.perf_event_mlock_kb (%" PRId64
			    ") for each CPU, and a process `ulimit -l` (%" PRIu64 ") on top",
			    what, size / KIB, kernel_setting("perf_event_mlock_kb", 0),
			    soft_limit(RLIMIT_MEMLOCK) / KIB);
}
