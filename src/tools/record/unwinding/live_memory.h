/* Reads the memory of a running process, without stopping it. Any thread may call. */
#pragma once

#include "base/vector.h"
#include "tools/record/unwinding/readings.h"

/*
 * Reads up to the first page that is not mapped, and returns how many bytes that was. With none,
 * errno says why; EPERM means that we may not.
 */
size_t live_memory_read(s32 tid, u64 address, void *data, size_t size);

/* Where each mapping of a process ends, in ascending order. */
typedef VECTOR(u64) mapping_ends;

/* Replaces `ends`. It stays empty if we may not know. */
void live_memory_list_mappings(s32 tid, mapping_ends *ends);

/*
 * The mapping that holds a stack, with the gap below it, into which that may grow; else all zeros.
 * A reading must not run on into other memory, where it would bring in the pages of files.
 */
struct stack_range live_memory_find_mapping(const mapping_ends *ends, u64 sp);
