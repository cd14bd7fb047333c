/*
 * What was mapped, and who ran where, at any moment of a recording. A decoder learns the time only
 * as it goes, so all of this is gathered first. One thread builds it; then any thread may ask.
 *
 * A moment is a record's time, or its position in the file if the recording has no times.
 */
#pragma once

#include "formats/perfdata/sample.h"
#include "state/machine.h"

struct thread_id {
	s32 pid, tid; /* -1 if not known */
};

/* A scene, and the moments from `since` to just before `until` for which it holds. */
struct era {
	const struct scene *scene; /* NULL if nothing is known */
	u64 since, until;
};

/* A thread's turn on a CPU, or the time between two turns. */
struct turn {
	struct thread_id thread; /* between turns, the next to run */
	bool between;
	u64 until;
};

struct history;

MUST_CHECK struct error *history_create(struct catalog *catalog, struct history **history);
void history_destroy(struct history *history);

/* Takes every record, in order. */
MUST_CHECK struct error *history_add(struct history *history, const struct record *record,
				     u64 moment);

/* For user mode, the process's era; for any other, the kernel's. */
struct era history_era(const struct history *history, enum cpu_mode mode, s32 pid, u64 moment);

/* The first moment after `moment`, up to `limit`, at which `address` holds code; or 0. */
u64 history_mapped_at(const struct history *history, enum cpu_mode mode, s32 pid, u64 address,
		      u64 moment, u64 limit);

struct thread_id history_thread(const struct history *history, s32 tid, u64 moment);
struct turn history_turn(const struct history *history, u32 cpu, u64 moment);
u64 history_kernel_start(const struct history *history);
