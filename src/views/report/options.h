/* What the user can ask of a report. Strings are borrowed. */
#pragma once

#include "base/error.h"
#include "events/host/number_set.h"
#include "store/source_search.h"

struct call_graph_options {
	enum {
		GRAPH_ABSOLUTE,
		GRAPH_FRACTAL,
		GRAPH_FLAT,
		GRAPH_FOLDED,
		GRAPH_NONE,
	} style;
	enum {
		ORDER_DEFAULT,
		ORDER_CALLER, /* callers come first */
		ORDER_CALLEE,
	} order;
	enum {
		CALLS_BY_FUNCTION,
		CALLS_BY_ADDRESS,
		CALLS_BY_LINE,
	} key;
	enum {
		VALUE_PERCENT,
		VALUE_PERIOD,
		VALUE_COUNT,
	} value;
	double threshold; /* in percent */
	unsigned int print_limit;
	bool requested; /* so a recording without call chains is an error */
	bool with_branches;
};

/* A flag that was given either way, or left to the recording. */
enum choice {
	CHOICE_AUTOMATIC,
	CHOICE_YES,
	CHOICE_NO,
};

struct report_options {
	const char *sort, *fields, *default_sort;
	const char *separator, *column_widths;
	struct call_graph_options graph;
	double percent_limit;
	unsigned int max_stack, group_sort_index;
	struct source_options sources; /* for the browser */
	enum choice group, branches;
	bool children, hierarchy, skip_empty, hide_unresolved;
	bool relative; /* percentages are of what the filters keep */
	bool show_samples, show_period, show_modes;
	bool branch_history; /* call graphs must have branches, and describe them */
	bool by_latency, by_memory_cost;
	number_set parallelism; /* unless it is empty, only samples with so many threads running */
	u64 time_quantum;	/* in nanoseconds */
	bool nanoseconds, relative_time;
	const char *parent, *ignored_callees; /* regular expressions */
	bool only_with_parent;
	bool full_source_path, quiet, verbose;
	const char *name_part; /* only functions whose names contain it */
	/* Set if --dsos was given; and the name, where a filter has just one. */
	bool filters_objects;
	const char *only_comm, *only_object, *only_function;
};

void report_options_init(struct report_options *options);

/* The argument of -g, such as "fractal,2,callee". What it does not mention stays. */
MUST_CHECK struct error *call_graph_options_parse(struct call_graph_options *options,
						  const char *list);

/* Such as "100ms"; without a unit, nanoseconds. */
MUST_CHECK struct error *parse_time_quantum(const char *text, u64 *nanoseconds);

MUST_CHECK struct error *parse_percentage(const char *text, double *percent);
