/*
 * A profile is what remains of one or more recordings when equal stacks are added up. Every view
 * that counts is made from it: reports, the browser, flame graphs, diffs and exports.
 *
 * It is a few tables whose rows refer to each other by number, much as in pprof:
 *
 *     sample -> stack -> labels   -> input, event, thread
 *                     -> location -> mapping
 *                                 -> frame -> function
 *
 * A location is one entry of a call chain. It is usually an address, and it has one frame for its
 * function and one more for each function that was inlined there. It can also be a bare name, such
 * as that of a reason for waiting. Labels are all that tells stacks apart besides their locations.
 * The two large tables, stacks and samples, are stored as columns.
 *
 * Stacks are in the order of their first samples, and the other tables in the order in which those
 * stacks mention their rows, so nothing depends on the number of workers. A profile owns its data
 * and outlives its session. Equal strings are equal pointers. They are printable UTF-8, but for the
 * labels' trace and the texts in their details. Any number of threads may read it.
 *
 * The other headers of this folder, in the order in which data passes through them:
 *
 *   collect.h      runs a session, and gives each sample to a builder
 *   details.h      the labels that few views ask for; detail_finder.h takes them from a sample
 *   builder.h      the tables while they grow, and snapshots of them; counts.h adds up the stacks
 *   merge.h        puts several profiles into one
 *   paths.h        stacks with their inlined frames spelt out, and sorted by common beginnings
 *   group.h        the self and total values of any grouping of the frames
 *   prefix_tree.h  the tree that the paths make, which is the shape of a flame graph
 */
#pragma once

#include "base/interner.h"
#include "formats/perfdata/record.h"
#include "pipeline/clock.h"
#include "symbols/object.h"

#define PROFILE_NONE UINT32_MAX

struct profile_input {
	const char *path;
	u64 start_time;			/* of the first sample, on the samples' clock */
	u64 wall_clock_ns, duration_ns; /* when it began, and how long it ran; 0 if not known */
};

struct profile_event {
	const char *name;
	const char *group_name; /* may be NULL */
	u32 leader, group_size;
	bool counts_nanoseconds, has_stacks;
};

/* A thread under one of its names. */
struct profile_thread {
	s32 pid, tid;
	const char *comm;
	const char *settled_comm; /* the same; but before it had a name, the first that it got */
	/* The names that the thread, and its process, had last. The second may be NULL. */
	const char *last_comm, *process_comm;
	u32 function; /* `comm` as the root of its stacks */
};

/* As in struct branch. The last three are known only for a branch that has a type. */
struct profile_branch {
	u16 cycles;
	u8 type, new_type;
	bool mispredicted, predicted, in_transaction, aborted, not_taken;
	bool forward, crosses_4k, crosses_2m;
	bool ends_sample; /* the last of its stack, so that samples can be counted too */
};

/* Many stacks share one row of these. */
struct profile_labels {
	u32 input, event, thread;
	u32 cpu;	   /* UINT32_MAX unless recorded, and asked for */
	const char *trace; /* a tracepoint's payload, not yet made printable; may be NULL */
	const struct profile_details *details; /* see details.h; NULL unless asked for */
	struct profile_branch branch;
	enum thread_state
		state; /* with a clock; a sample then lasts from its time for its period */
	bool has_call_chain;
	bool excluded; /* by the sample filter */
};

/* A part of an object, at the addresses where a sample found it. */
struct profile_mapping {
	const char *path, *name; /* see object_display_name() and object_short_name() */
	struct build_id build_id;
	enum object_kind kind;
	u64 start, end, offset;
	bool has_lines;
	/* The one thing that is borrowed, from the session. A merge drops it unless told not to. */
	struct object *object;
};

enum function_kind {
	FUNCTION_USER,
	FUNCTION_KERNEL,
	FUNCTION_JIT,
	FUNCTION_INLINED,
	FUNCTION_UNKNOWN,
	FUNCTION_THREAD,
	FUNCTION_KIND_COUNT,
};

const char *function_kind_name(enum function_kind kind);

struct profile_function {
	const char *name;		/* "[libc.so.6]" or "[unknown]" for code without one */
	const char *object_name, *file; /* may be NULL */
	enum function_kind kind;
};

struct profile_frame {
	u32 location, function;
	u32 line; /* 0 if not known */
};

struct profile_location {
	/* At least one, innermost first. The last is the function that the others were inlined
	 * into. */
	u32 first_frame, frame_count;
	u32 mapping; /* PROFILE_NONE for an address that is not mapped, and for a bare name */
	enum cpu_mode mode;
	enum unknown_reason reason; /* why it has no name */
	bool excluded;		    /* by the location filter */
	bool is_merged;		    /* its function is told by name alone, wherever it starts */
	bool is_return;		    /* it lies just past the call that it stands for */
	bool is_state; /* no code, but the bare name of a thread's state; only as a leaf */

	u64 address;	    /* in the mapping */
	u64 offset;	    /* in the object */
	u64 object_address; /* as the object's own symbols have it */
	u64 symbol_offset, symbol_size;
};

enum profile_value {
	PROFILE_SAMPLES,
	PROFILE_PERIOD,
	/* In nanoseconds; 0 for an event that does not measure it. */
	PROFILE_ON_CPU,
	PROFILE_OFF_CPU,
	PROFILE_VALUE_COUNT,
};

struct profile_stacks {
	size_t count;
	u32 *labels;
	/* The sampled location, with which a call chain usually begins; a branch's target. */
	u32 *leaf;
	u64 *values[PROFILE_VALUE_COUNT];
	/*
	 * A stack's locations go from its start to the next stack's, innermost first. Without a
	 * call chain there is just the leaf, and a branch has its target and its source.
	 */
	u64 *starts;
	u32 *locations;
};

/* The time index: each sample, input by input and in the order of reading. It may be empty. */
struct profile_samples {
	size_t count;
	u64 *time, *period;
	u32 *stack;
};

/* All zeros is empty. */
struct profile {
	VECTOR(struct profile_input) inputs;
	VECTOR(struct profile_event) events;
	VECTOR(struct profile_thread) threads;
	VECTOR(struct profile_labels) labels;
	VECTOR(struct profile_mapping) mappings;
	VECTOR(struct profile_function) functions;
	VECTOR(struct profile_frame) frames;
	VECTOR(struct profile_location) locations;
	struct profile_stacks stacks;
	struct profile_samples samples;
	struct interner strings;
};

void profile_deinit(struct profile *profile);

/* Replaces a string, unless it is NULL, by the profile's own copy. False without memory. */
MUST_CHECK static inline bool profile_intern(struct profile *profile, const char **string)
{
	return !*string || (*string = interner_string(&profile->strings, *string));
}

/* A NULL `name` chooses the first event. */
MUST_CHECK struct error *profile_find_event(const struct profile *profile, const char *name,
					    u32 *event);

/* Drops the other events with their stacks and samples. This one becomes event 0. */
MUST_CHECK struct error *profile_keep_event(struct profile *profile, u32 event);

static inline const char *event_group_title(const struct profile_event *leader)
{
	return leader->group_name ?: "anon group";
}

static inline const struct profile_labels *stack_labels(const struct profile *profile, u32 stack)
{
	return &profile->labels.items[profile->stacks.labels[stack]];
}

static inline const struct profile_thread *stack_thread(const struct profile *profile, u32 stack)
{
	return &profile->threads.items[stack_labels(profile, stack)->thread];
}

static inline u32 stack_depth(const struct profile *profile, u32 stack)
{
	return profile->stacks.starts[stack + 1] - profile->stacks.starts[stack];
}

static inline const u32 *stack_locations(const struct profile *profile, u32 stack)
{
	return &profile->stacks.locations[profile->stacks.starts[stack]];
}

static inline u64 stack_value(const struct profile *profile, u32 stack, enum profile_value value)
{
	return profile->stacks.values[value][stack];
}

static inline const struct profile_function *frame_function(const struct profile *profile,
							    u32 frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

static inline const struct profile_location *frame_location(const struct profile *profile,
							    u32 frame)
{
	return &profile->locations.items[profile->frames.items[frame].location];
}

/* The frame of the function that was not inlined. */
static inline u32 location_outer_frame(const struct profile_location *location)
{
	return location->first_frame + location->frame_count - 1;
}

/* NULL if it has none. */
static inline const struct profile_mapping *
location_mapping(const struct profile *profile, const struct profile_location *location)
{
	return location->mapping == PROFILE_NONE ? NULL :
						   &profile->mappings.items[location->mapping];
}

/* Goes through the frames of a stack, inlined ones too. */
struct stack_walk {
	const struct profile_location *table;
	const u32 *innermost, *end; /* the locations that are still to come */
	u32 frame, frames_left;
	bool from_root;
};

static inline struct stack_walk stack_walk(const struct profile *profile, u32 stack, bool from_root)
{
	const u32 *locations = stack_locations(profile, stack);

	return (struct stack_walk){ .table = profile->locations.items,
				    .innermost = locations,
				    .end = locations + stack_depth(profile, stack),
				    .from_root = from_root };
}

/* Moves walk->frame to the next frame. False when there is none. */
static inline bool stack_walk_next(struct stack_walk *walk)
{
	if (walk->frames_left) {
		walk->frames_left--;
		walk->frame += walk->from_root ? -1 : 1;
		return true;
	}
	if (walk->innermost == walk->end)
		return false;

	const struct profile_location *location =
		&walk->table[walk->from_root ? *--walk->end : *walk->innermost++];

	walk->frame = walk->from_root ? location_outer_frame(location) : location->first_frame;
	walk->frames_left = location->frame_count - 1;
	return true;
}
