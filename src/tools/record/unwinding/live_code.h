/*
 * Gives the unwinder a process's generated code from the process itself. A runtime's jitdump or
 * perf map is still growing while we record, and most runtimes write neither. One thread at a time.
 */
#pragma once

#include "state/scene.h"
#include "unwind/unwind.h"

#define LIVE_CODE_PAGE_SIZE (4 * KIB)
#define LIVE_CODE_PAGES 4

/* All zeros is empty. */
struct live_code {
	struct code_map files;
	s32 pid;
	u64 expiry; /* of the rules for generated code, by the samples' clock */

	/* What was read for the present sample. */
	struct code_page {
		u64 address;
		bool is_read, is_mapped;
		u8 bytes[LIVE_CODE_PAGE_SIZE];
	} pages[LIVE_CODE_PAGES];
};

/* Puts itself in front of the thread's code map, until the next call. `time` is the sample's. */
void live_code_attach(struct live_code *code, struct unwinder *unwinder, s32 pid, u64 time,
		      struct thread_snapshot *thread);
