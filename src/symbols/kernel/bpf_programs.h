/*
 * What the BPF_PROG_INFO and BPF_BTF features keep of JITed programs: their code and their source
 * lines. When each was loaded is for KSYMBOL records to say. Any thread may call.
 */
#pragma once

#include "base/table.h"
#include "symbols/catalog.h"

#define BPF_TAG_BYTES 8

/* A program or one of its subprograms. All bytes point into the recording, and may be empty. */
struct bpf_function {
	u64 start;
	u32 size;
	u32 program; /* its place in the feature */
	u32 program_id;
	u32 type; /* in BTF; 0 if it has none */
	struct bytes tag, code;

	/* Of the whole program: entries that belong together, and the strings that they name. */
	struct bytes line_addresses, lines, strings;
	struct bytes short_name, types;
	u32 line_size;
	bool swap;
};

typedef VECTOR(struct bpf_function) bpf_functions;

/* In the order of the feature. False when memory runs out. */
MUST_CHECK bool bpf_functions_read(const struct recording *recording, bpf_functions *functions);

/* All zeros is "not read yet". */
struct bpf_programs {
	struct once once;
	bpf_functions functions;
	struct table index; /* of those, by start and tag */
};

/* `name` is the KSYMBOL record's. Its tag tells apart programs that had the same address. */
const struct bpf_function *bpf_programs_find(struct bpf_programs *programs, struct catalog *catalog,
					     u64 start, const char *name);

/* By BTF, or else its program's; may be "". */
const char *bpf_function_name(const struct bpf_function *function);

/* Sets the frame's file and line. */
bool bpf_function_line(const struct bpf_function *function, u64 address,
		       struct source_frame *frame);

void bpf_programs_deinit(struct bpf_programs *programs);
