#include "base/guarded_map.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/shrinkage.h"
#include "base/table.h"

/* The handler takes no lock, so these are reused and never freed. */
struct region {
	struct region *next, *next_free;
	_Atomic uintptr_t start, end; /* `end` is 0 while nothing is mapped */
	struct shrinkage *shrinkage;
};

static struct region *_Atomic regions;
static atomic_bool is_allowed;
static struct sigaction former;
static size_t page_size;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *free_regions;
static struct table regions_by_start;

static bool supply_zeros(char *address)
{
	struct region *region = regions;

	while (region && ((uintptr_t)address >= region->end || (uintptr_t)address < region->start))
		region = region->next;
	if (!region || mmap(address - (uintptr_t)address % page_size, page_size, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		return false;
	shrinkage_note(region->shrinkage);
	return true;
}

static void pass_on(int number, siginfo_t *info, void *context)
{
	bool was_sent = info->si_code <= SI_USER;

	if (former.sa_handler == SIG_IGN && was_sent)
		return;
	if (former.sa_handler == SIG_DFL || former.sa_handler == SIG_IGN) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	if (former.sa_flags & SA_RESETHAND)
		signal(number, SIG_DFL);
	if (former.sa_flags & SA_SIGINFO)
		former.sa_sigaction(number, info, context);
	else
		former.sa_handler(number);
}

static void handle(int number, siginfo_t *info, void *context)
{
	int errnum = errno;

	if (info->si_code != BUS_ADRERR || !supply_zeros(info->si_addr))
		pass_on(number, info, context);
	errno = errnum;
}

/* The former handler is to run with the mask and the stack that it asked for. */
static void install_handler(void)
{
	page_size = getpagesize();
	sigaction(SIGBUS, NULL, &former);

	struct sigaction action = {
		.sa_sigaction = handle,
		.sa_mask = former.sa_mask,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | (former.sa_flags & (SA_RESTART | SA_NODEFER)),
	};

	is_allowed = !sigaction(SIGBUS, &action, NULL);
}

void guarded_map_allow(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_handler);
}

/* With the lock held. */
static bool add_region(uintptr_t start, size_t size, struct shrinkage *shrinkage)
{
	if (!free_regions) {
		if (!(free_regions = calloc(1, sizeof(*free_regions))))
			return false;
		free_regions->next = regions;
		regions = free_regions;
	}

	struct region *region = free_regions;
	struct table_slot *slot = table_insert(&regions_by_start, start);

	if (!slot)
		return false;
	slot->pointer = region;
	free_regions = region->next_free;
	region->shrinkage = shrinkage;
	region->start = start;
	region->end = start + size;
	return true;
}

void *guarded_map_open(int fd, size_t size, const char *path)
{
	void *data = is_allowed ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

	if (data == MAP_FAILED)
		return NULL;
	pthread_mutex_lock(&lock);

	struct shrinkage *shrinkage = shrinkage_create(path);
	bool added = shrinkage && add_region((uintptr_t)data, size, shrinkage);

	pthread_mutex_unlock(&lock);
	if (added)
		return data;
	shrinkage_destroy(shrinkage);
	munmap(data, size);
	return NULL;
}

void guarded_map_close(const void *data)
{
	if (!data)
		return;
	pthread_mutex_lock(&lock);

	struct region *region = table_find(&regions_by_start, (uintptr_t)data)->pointer;
	size_t size = atomic_exchange(&region->end, 0) - region->start;

	table_remove(&regions_by_start, (uintptr_t)data);
	shrinkage_destroy(region->shrinkage);
	region->next_free = free_regions;
	free_regions = region;
	pthread_mutex_unlock(&lock);
	munmap((void *)data, size);
}
