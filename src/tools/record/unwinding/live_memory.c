#include "tools/record/unwinding/live_memory.h"

#include <sys/uio.h>

size_t live_memory_read(s32 tid, u64 address, void *data, size_t size)
{
	struct iovec ours = { data, size }, theirs = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);

	return got > 0 ? got : 0;
}
