/*
 * What the BPF_PROG_INFO and BPF_BTF features keep of JITed programs: their code and their source
 * lines. When each was loaded is for KSYMBOL records to say. Any thread may call.
 */
#pragma once

#include "symbols/catalog.h"

#define BPF_TAG_BYTES 8

/* A program or one of its subprograms. All bytes point into the recording, and may be empty. */
struct bpf_function {
	u64 start;
	u32 program; /* its place in the feature */
	struct bytes tag, code;

	/* Of the whole program: entries that belong together, and the strings that they name. */
	struct bytes line_addresses, lines, strings;
	u32 line_size;
	bool swap;
};

/* All zeros is "not read yet". */
struct bpf_programs {
	struct once once;
	VECTOR(struct bpf_function) functions; /* by start */
};

/* `name` is the KSYMBOL record's. Its tag tells apart programs that had the same address. */
const struct bpf_function *bpf_programs_find(struct bpf_programs *programs, struct catalog *catalog,
					     u64 start, const char *name);

/* Sets the frame's file and line. */
bool bpf_function_line(const struct bpf_function *function, u64 address,
		       struct source_frame *frame);

void bpf_programs_deinit(struct bpf_programs *programs);
