/*
 * The profiles of one or more recordings in common terms, for flame graphs, diffs and exports. It
 * owns all that it holds, so each session can be closed once it is added. Its strings are printable
 * UTF-8, and equal strings are equal pointers. One thread at a time.
 */
#pragma once

#include "views/profile/profile.h"

#define MERGED_NONE UINT32_MAX

enum function_kind {
	FUNCTION_USER,
	FUNCTION_KERNEL,
	FUNCTION_JIT,
	FUNCTION_INLINED,
	FUNCTION_UNKNOWN,
	FUNCTION_THREAD, /* a thread's name, as the root of its stacks */
	FUNCTION_KIND_COUNT,
};

const char *function_kind_name(enum function_kind kind);

struct merged_function {
	const char *name;		/* "[libc.so.6]" or "[unknown]" for code without one */
	const char *object_name, *file; /* may be NULL */
	enum function_kind kind;
};

/* A part of an object, at the addresses where the first sample found it. */
struct merged_mapping {
	const char *path, *name;
	struct build_id build_id;
	u64 start, end, offset;
	bool has_lines;
};

struct merged_line {
	u32 function, line;
};

struct merged_location {
	u32 mapping;	    /* MERGED_NONE if the address is not mapped */
	u64 address;	    /* in that mapping */
	u64 object_address; /* as the object's own symbols have it */
	u64 symbol_offset, symbol_size;
	enum unknown_reason reason;
	const struct merged_line *lines; /* innermost first; the last is the physical function */
	u32 line_count;
};

struct merged_thread {
	s32 pid, tid;
	const char *comm, *process_comm;
	u32 function;
};

struct merged_event {
	const char *name;
	bool counts_nanoseconds;
};

struct merged_stack {
	u32 input, event, thread;
	u32 location_count;
	const u32 *locations; /* leaf first, and at least one */
	u64 samples, period;
};

struct merged_input {
	const char *path;
	u64 wall_clock_ns, duration_ns; /* when it began, and how long it ran; 0 if not known */
};

/* Zero it, and set the options. */
struct merged_profile {
	/* Match functions by name alone, less the suffixes that compilers give to their clones. */
	bool across_builds;

	VECTOR(struct merged_input) inputs;
	VECTOR(struct merged_event) events; /* those with samples */
	VECTOR(struct merged_thread) threads;
	VECTOR(struct merged_mapping) mappings;
	VECTOR(struct merged_function) functions;
	VECTOR(struct merged_location) locations;
	VECTOR(struct merged_stack) stacks;
	/* Input by input, with times from the first sample of each. */
	profile_timeline timeline;

	struct interner strings, event_keys, thread_keys, mapping_keys, function_keys,
		location_keys;
	struct arena arena;
};

/* May take the profile's timeline. */
MUST_CHECK struct error *merged_add(struct merged_profile *merged, const struct session *session,
				    struct profile *profile);
void merged_deinit(struct merged_profile *merged);

/* Which stacks a view of a single measure shows, and what each counts for. */
struct measure {
	u32 event;
	bool by_samples; /* else by period */
};

/* A NULL `name` chooses the first event. */
MUST_CHECK struct error *merged_find_event(const struct merged_profile *merged, const char *name,
					   u32 *event);

/* Drops the other events and their stacks, and renumbers this one. */
MUST_CHECK struct error *merged_keep_event(struct merged_profile *merged, u32 *event);

static inline u64 measure_of(struct measure measure, const struct merged_stack *stack)
{
	if (stack->event != measure.event)
		return 0;
	return measure.by_samples ? stack->samples : stack->period;
}
