/* Reads the memory of a running process, without stopping it. Any thread may call. */
#pragma once

#include "base/common.h"

/*
 * Reads up to the first page that is not mapped, and returns how many bytes that was. With none,
 * errno says why; EPERM means that we may not.
 */
size_t live_memory_read(s32 tid, u64 address, void *data, size_t size);
