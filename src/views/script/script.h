/* Samples and other records as text, in the layout of `perf script`. */
#pragma once

#include "pipeline/session.h"
#include "views/output_stream.h"
#include "views/script/fields.h"
#include "views/sink.h"
#include "views/source_files.h"

/* Deeper than any chain that a record can hold. */
#define SCRIPT_WHOLE_STACK 16384

struct script_options {
	struct fields fields;
	struct source_options sources;
	unsigned int max_stack;
	unsigned int max_blocks;   /* of code between branches; 0 for all */
	unsigned int object_width; /* of the objects before indented calls */
	const char *stop_at;	   /* functions at which call chains end, with commas between */
	bool hide_call_chains, hide_unresolved, full_source_path;
	bool dump, dump_unsorted;
	bool dump_only; /* samples get no line besides */
	/* By event. If there are any, samples go there, and only other records to the sink. */
	struct output_stream *event_streams;
	size_t event_stream_count;
	bool nanoseconds, relative_time, delta_time;
	struct {
		bool task, mmap, switches, namespaces, cgroup, lost, round, bpf, text_poke;
	} show;
};

void script_options_init(struct script_options *options);

/* Sets what the session must provide for these options. Call before opening it. */
void script_configure_session(const struct script_options *options,
			      struct session_options *session);

MUST_CHECK struct error *script_print(struct session *session, const struct script_options *options,
				      struct sink sink);
