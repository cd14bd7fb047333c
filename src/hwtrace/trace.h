/*
 * A recording's hardware trace, and what each kind of trace has to provide. Once open, a trace is
 * immutable and shared by all threads.
 *
 * The data is split into queues, each the record of one processor or thread. A decoder turns a
 * queue's bytes into steps (flow.h), on any thread. The steps of all queues are then merged by time
 * and made into samples (synthesizer.h), on one.
 */
#pragma once

#include "hwtrace/fragments.h"
#include "hwtrace/options.h"
#include "hwtrace/request.h"

struct flow;

enum timestamps {
	TIMESTAMPS_NONE,
	TIMESTAMPS_FOREIGN, /* they order the queues, but cannot be compared with the records' */
	TIMESTAMPS_EXACT,
};

struct trace_queue {
	u32 cpu;  /* UINT32_MAX if it follows a thread */
	u32 unit; /* which of the format's trace units wrote it */
	fragments fragments;
};

/* From a RECORD_AUX_OUTPUT_HW_ID. */
struct hardware_id {
	u32 cpu;
	u64 value;
};

struct trace {
	struct recording *recording;
	const struct hwtrace_format *format;
	struct itrace_request request;
	bool timed; /* moments are times */
	struct history *history;
	struct counter_clock clock;
	struct aux_index index;
	VECTOR(struct hardware_id) hardware_ids;
	VECTOR(struct trace_queue) queues;
	struct error *damage; /* the first record that the index had to leave out; may be NULL */

	/* Set by the format. */
	void *settings;
	const struct event *source; /* the event that was traced */
	enum timestamps timestamps;
	bool snapshots;
};

struct hwtrace_format {
	const char *name;
	const char *default_letters[ITRACE_PURPOSE_COUNT];
	u32 events;		 /* a bit for each enum trace_event that it can give */
	u32 unfiltered_branches; /* the flags of those that go with both calls and returns */
	bool has_quick_mode;
	bool sampled;		  /* it tells of single operations, not of the flow of control */
	bool reference_is_clock;  /* see struct fragment */
	bool restarts_apart;	  /* a fragment that restarts does not continue the one before */
	bool samples_before_gaps; /* so that every branch is in some sample's branch stack */
	bool branches_predicted;  /* how branch stacks mark them */

	/* Reads what follows the type in RECORD_AUXTRACE_INFO. `settings` is then the format's. */
	struct error *(*open)(struct trace *trace, struct cursor metadata);
	void (*close)(void *settings);
	/* Fills `queues` from `index`. Without this, each buffer is a queue. */
	struct error *(*plan)(struct trace *trace);

	/* A decoder is `decoder_size` zeroed bytes. All but `decode` are optional. */
	size_t decoder_size;
	struct error *(*init)(void *decoder, struct flow *flow);
	void (*deinit)(void *decoder);
	/* Stops when the flow is full. Returns how many bytes it used: 0 only if it needs more. */
	size_t (*decode)(void *decoder, struct flow *flow, struct bytes data);
	/* The bytes to come, if any, do not continue those so far. */
	void (*finish)(void *decoder, struct flow *flow, bool last);
};

extern const struct hwtrace_format intel_pt_format, intel_bts_format, coresight_format, spe_format;

/* Sets trace->source to the event of the PMU that the metadata names. */
MUST_CHECK struct error *trace_find_source(struct trace *trace, u64 pmu_type);

MUST_CHECK struct error *trace_bad_metadata(const struct trace *trace);
