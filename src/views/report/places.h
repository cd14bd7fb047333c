/*
 * A profile as a report sees it: each inlined function is a place of its own, places that count as
 * one have the same number, and every string is safe to print. Equal strings are equal pointers.
 */
#pragma once

#include "views/profile/profile.h"
#include "views/report/options.h"

struct place {
	const struct profile_frame *frame;
	const char *name;   /* NULL if there is none */
	const char *object; /* NULL if it is not mapped */
	/* These two only if lines were loaded. Without a line, `line` describes the address. */
	const char *line, *file;
	bool has_line, inlined;
	u32 inline_level; /* 0 in the physical function, 1 in what was inlined into that... */
	char mark;	  /* of its privilege level */
	/* As perf shows it: a sampled address as an offset in its object, a caller's as it was. */
	u64 address;
	u32 function; /* equal for the places of one row */
	u32 call;     /* equal for the places of one node in a call graph */
};

struct thread_names {
	const char *comm, *last_comm, *process_comm;
};

/* Where a stack's call chain is in `links`. */
struct chain {
	u32 start, length;
};

struct places {
	const struct profile *profile;
	/* First one for each frame as a sampled address, then those that chains are made of. */
	VECTOR(struct place) list;
	VECTOR(struct chain) chains; /* by stack; empty where it has no call chain */
	VECTOR(u32) links;	     /* places, leaf first */
	VECTOR(struct thread_names) threads;
	size_t call_count;
	struct interner strings;
};

/* Fills a zeroed struct, which the caller must deinit in any case. */
MUST_CHECK struct error *places_init(struct places *places, const struct profile *profile,
				     const struct report_options *options, bool with_lines);
void places_deinit(struct places *places);

/* Where its function starts in its object. */
static inline u64 place_start(const struct place *place)
{
	return place->frame->offset - place->frame->symbol_offset;
}

/* The place as a call graph names it. */
void place_label(const struct place *place, const struct call_graph_options *options,
		 struct buffer *out);
