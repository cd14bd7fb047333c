/*
 * Completes a stack that its copy cuts short, from readings of the same thread's stack that were
 * taken shortly before and after the sample.
 *
 * A reading is put to the test by unwinding the sample again, with the reading in place of the
 * copy's outermost frames. It fits if that gives the very frames that the copy gave, and then leads
 * on to the outermost frame. The stack is joined if both readings fit and name the same callers.
 * One reading alone must be fresh, and confirm several frames. Where both do that and differ, the
 * callers changed between them, and the stack stays cut unless the copy is one reading's very bytes
 * and not the other's.
 *
 * A reading may also be the copy of another sample, which is then a shallower one. A thread that
 * has returned that far may well have gone further, so such a reading never stands alone.
 */
#pragma once

#include "base/vector.h"
#include "tools/record/unwinding/readings.h"
#include "unwind/unwind.h"

/* A reading on one side of a sample. */
struct witness {
	const struct stack_reading *reading; /* may be NULL */
	u64 age;			     /* the thread has run no longer between the two */
};

struct bracket {
	u64 reach; /* a reading of a greater age is of no use */
	struct witness before, after;
	u64 lone_reach;	  /* the same, for one that stands alone */
	bool is_restless; /* its callers change so often that readings agree by chance */
	bool stood_still; /* as far as is known, it has not run since the sample */
};

static inline bool bracket_reaches(const struct bracket *bracket, struct witness witness)
{
	return witness.reading && witness.age <= bracket->reach;
}

/* What the readings around a sample have shown about its thread. */
enum steadiness {
	STEADINESS_UNTESTED, /* one was missing, or out of reach */
	STEADINESS_SHOWN,    /* both fit, and name the same callers */
	STEADINESS_BROKEN,
};

struct join_findings {
	enum steadiness steadiness;
	bool has_conflict; /* both fit, and nothing tells which is right */
	bool needed_hole;  /* what a reading left out */
};

typedef VECTOR(struct unwound_frame) unwound_frames;

/* One thread at a time. All zeros is empty. */
struct joiner {
	unwound_frames cut, joined[2];
};

void joiner_deinit(struct joiner *joiner);

/*
 * `stack` is what the thread's copy gave, and has missed a word. If it can be joined, it becomes
 * complete, and if the readings conflict, it says so. Its frames last until the next use of
 * the joiner or the unwinder.
 */
MUST_CHECK struct error *join_stack(struct joiner *joiner, struct unwinder *unwinder,
				    const struct thread_snapshot *thread,
				    const struct bracket *bracket, size_t max_frames,
				    struct unwound_stack *stack, struct join_findings *findings);
