/* What a sample holds and when it is taken, and the words that options and terms use for that. */
#pragma once

#include "base/arch.h"
#include "base/error.h"

#define DEFAULT_FREQUENCY 4000
#define DEFAULT_STACK_SIZE 8192
#define LARGEST_STACK_SIZE (UINT16_MAX & ~(sizeof(u64) - 1))

enum call_graph_mode {
	CALL_GRAPH_UNSET,
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR,
	CALL_GRAPH_AUTO, /* copies of the stack, which the recorder unwinds */
};

struct call_graph {
	enum call_graph_mode mode;
	u32 stack_size; /* 0 for the default */
	u16 max_depth;	/* 0 for the kernel's limit */
	bool deferred, no_joining;
};

/* All zeros is perf's default. */
struct sampling_options {
	u64 frequency; /* UINT64_MAX for the highest allowed */
	u64 period;
	bool strict_frequency;
	struct call_graph call_graph;
	bool kernel_callchains, user_callchains;
	u64 branch_filter;
	u64 user_registers, interrupt_registers;
	u64 fields, omitted_fields; /* SAMPLE_* */
	bool has_clock;
	s32 clock;
	bool all_user, all_kernel;
	bool no_inherit, no_samples, no_buffering, thread_counts, running_time;
	bool no_build_id_mmap, data_mmap, switch_events, namespaces, cgroups, no_bpf_event;
	bool text_poke;
	bool overwrite;
};

/*
 * fp[,DEPTH][,defer], dwarf[,SIZE], auto[,SIZE][,nojoin], lbr or no. Keeps the sizes that `text`
 * does not give.
 */
MUST_CHECK struct error *sampling_parse_call_graph(const char *text, struct call_graph *graph);
MUST_CHECK struct error *sampling_parse_stack_size(const char *text, u32 *size);
MUST_CHECK struct error *sampling_parse_branch_filter(const char *text, u64 *filter);
MUST_CHECK struct error *sampling_parse_clock(const char *text, s32 *clock);

/* A list of names; NULL for all. */
MUST_CHECK struct error *sampling_parse_registers(const char *text, enum arch arch, u64 *mask);
