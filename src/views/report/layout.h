/* What --sort, --fields and the recording make of a report: its columns, order and contents. */
#pragma once

#include "formats/perfdata/recording.h"
#include "views/report/keys.h"

/* No key or figure appears twice, and there are fewer than this. */
#define COLUMN_MAX 72

#define DEFAULT_MEMORY_SORT \
	"local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat,local_p_stage_cyc"

struct column {
	/* One of these two. */
	const struct key *key;
	const struct figure_column *figure;

	const char *header;
	unsigned int level;	   /* of a key in the hierarchy; without one, 0 */
	unsigned int chosen_width; /* 0: as wide as it needs */
	const char *only_value;	   /* the one that a filter leaves, which is printed above */
	bool hidden;
};

struct columns {
	struct column items[COLUMN_MAX];
	size_t count;
};

struct report_layout {
	struct columns shown, order; /* the same ones, from the left and by weight */
	unsigned int level_count;
	unsigned int traits; /* of all keys together */
	u64 details;	     /* a bit for each enum detail that the columns need */

	bool branches, children, latency, call_graphs, callers_first;
	/* A call graph's trunk is printed from its second frame on, as the first is the row. */
	bool graphs_skip_first;
};

MUST_CHECK struct error *report_layout_init(struct report_layout *layout,
					    const struct report_options *options,
					    const struct recording *recording);

/* Whether source lines must be loaded. This is needed before there is a recording. */
bool report_needs_lines(const struct report_options *options);

/* The column of the key with this full name, or NULL. */
const struct column *report_layout_find(const struct report_layout *layout, const char *name);
