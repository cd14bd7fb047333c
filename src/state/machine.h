/*
 * This folder keeps the recorded machine as it changes: its threads (threads.h), their processes
 * (process.h) and the kernel's layout (kernel.h). One thread applies the records, in order of time.
 *
 * Workers name samples much later, when the machine has moved on. So each sample gets a scene
 * (scene.h), an immutable view of its thread at that moment. A scene is cheap because every address
 * space is a persistent tree (space.h): a copy is one more reference, and a change copies only the
 * path that it touches. The same makes a fork cheap.
 *
 * The kernel reports mappings but no unmappings, so a new mapping trims what it overlaps, and three
 * files deal with what that leaves open: jit.h with generated code, moved_text.h with code that a
 * program has copied to huge pages, and unloaded.h with BPF programs that are gone.
 *
 * Only records change the state. Loading symbols never does, so no name depends on the order of
 * look-ups.
 */
#pragma once

#include "state/scene.h"

struct machine;

/* Thread names go into `comms`, which must outlive every scene. */
MUST_CHECK struct error *machine_create(struct catalog *catalog, struct interner *comms,
					struct machine **machine);
void machine_destroy(struct machine *machine);

/* Ignores records that say nothing about state. */
MUST_CHECK struct error *machine_apply(struct machine *machine, const struct record *record);

/*
 * The thread's present scene, allocated in `scenes`. It is the same one as last time if nothing has
 * changed. A `pid` of -1 is looked up. `mode` and `time` are the sample's.
 */
struct scenes {
	struct arena arena;
	VECTOR(struct scene *) list;
	u64 serial; /* the machine's; 0 while empty */
};

MUST_CHECK struct error *machine_scene(struct machine *machine, s32 pid, s32 tid,
				       enum cpu_mode mode, u64 time, struct scenes *scenes,
				       const struct scene **scene);

/*
 * Whether one scene serves all the thread's samples from now up to `time`, if no record comes
 * between. It does not where the next sample may show that an exec is over, or where JIT code is
 * due to change.
 */
MUST_CHECK struct error *machine_is_steady(struct machine *machine, s32 pid, s32 tid, u64 time,
					   bool *steady);

/* On the thread that owns the machine, though the machine may be gone. */
void scenes_clear(struct scenes *scenes);
void scenes_deinit(struct scenes *scenes);
