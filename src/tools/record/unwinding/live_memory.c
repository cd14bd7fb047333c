#include "tools/record/unwinding/live_memory.h"

#include <sys/uio.h>

#include "events/host/process.h"

size_t live_memory_read(s32 tid, u64 address, void *data, size_t size)
{
	struct iovec ours = { data, size }, theirs = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);

	return got > 0 ? got : 0;
}

void live_memory_list_mappings(s32 tid, mapping_ends *ends)
{
	CLEANUP(arena_deinit) struct arena arena = {};
	struct text maps = process_read_maps(tid, &arena);
	struct mmap_record mapping;

	ends->count = 0;
	while (process_next_mapping(&maps, &arena, &mapping)) {
		if (!vector_push(ends, mapping.start + mapping.length))
			return;
	}
}

struct stack_range live_memory_find_mapping(const mapping_ends *ends, u64 sp)
{
	u64 start = 0;

	vector_for_each(end, ends) {
		if (sp < *end)
			return (struct stack_range){ start, *end };
		start = *end;
	}
	return (struct stack_range){};
}
