#include "cli/truncation.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

#define FIELDS_BEFORE_PATH 128

static atomic_bool happened;
static size_t page_size;
static char maps_line[FIELDS_BEFORE_PATH + PATH_MAX];

static bool line_covers(size_t length, uintptr_t address)
{
	struct text line = { maps_line, maps_line + length };
	u64 start, end;

	if (!text_hex(&line, &start) || !text_length(line))
		return false;
	line.at++;
	return text_hex(&line, &end) && start <= address && address < end;
}

/* Leaves the address's line of /proc/self/maps in `maps_line`. Safe in a signal handler. */
static void find_mapping(uintptr_t address)
{
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	size_t length = 0;

	for (char byte; read(fd, &byte, 1) == 1;) {
		if (byte != '\n' && length < sizeof(maps_line) - 1)
			maps_line[length++] = byte;
		else if (byte == '\n' && line_covers(length, address))
			break;
		else if (byte == '\n')
			length = 0;
	}
	maps_line[length] = '\0';
	close(fd);
}

static void supply_zeros(int number, siginfo_t *info, UNUSED void *context)
{
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
	int errnum = errno;

	if (info->si_code == BUS_ADRERR && !atomic_exchange(&happened, true))
		find_mapping((uintptr_t)page);
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = errnum;
}

void truncation_watch(void)
{
	const struct sigaction action = { .sa_sigaction = supply_zeros, .sa_flags = SA_SIGINFO };

	page_size = getpagesize();
	sigaction(SIGBUS, &action, NULL);
}

struct error *truncation_check(void)
{
	if (!happened)
		return NULL;
	return error_create(ERROR_CORRUPT,
			    "%s shrank or became unreadable while it was in use, so names from it "
			    "may be missing or wrong",
			    strchr(maps_line, '/') ?: "a file");
}
