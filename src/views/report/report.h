/*
 * A profile summed into sorted rows, one table for each event or group. The text report and the
 * browser both show this. One thread at a time.
 */
#pragma once

#include "profile/group.h"
#include "views/report/layout.h"
#include "views/units.h"

typedef VECTOR(struct row *) rows;

struct figures {
	u64 of[FIGURE_COUNT];
};

struct row {
	struct occurrence occurrence; /* the first that counted for it */
	struct row *parent;
	rows children; /* in a hierarchy */
	unsigned int level;
	const struct group *group; /* with the paths of the table's first event, for call graphs */
	struct figures figures[];  /* by member */
};

struct member {
	const struct profile_event *event;
	struct totals all, kept; /* the second without what the filters exclude */
	u64 all_latency, kept_latency;
};

struct report_table {
	VECTOR(struct member) members; /* the leader first */
	bool forced;		       /* a group only by --group */
	rows rows;
	size_t widths[COLUMN_MAX]; /* of the keys among the shown columns */
};

/* Where an event is counted. */
struct member_index {
	u32 table, member;
};

/* What the browser has zoomed into. NULL and false leave everything in. */
struct focus {
	bool has_tid;
	s32 tid;
	const char *comm, *object; /* strings of the profile */
	const char *name_part;
};

struct report {
	const struct report_options *options;
	const struct report_layout *layout;
	const struct report_frames *frames;
	struct focus focus;
	unsigned int jobs;

	VECTOR(struct report_table) tables;
	VECTOR(struct member_index) members; /* by event */
	rows all_rows;
	struct paths paths; /* one for each stack that is not excluded */
	struct groups groups;
	struct arena arena;
	u32 graph_depth; /* in frames, where printed graphs are cut; 0 for nowhere */
};

/* The caller sets the first five fields and zeros the rest, and must deinit in any case. */
MUST_CHECK struct error *report_build(struct report *report);
void report_deinit(struct report *report);

/* Whether the stack is among those that the report is made of, and its totals. */
bool report_covers(const struct report *report, u32 stack);

/* Whether the stack counts for the member's rows. */
bool report_counts(const struct report *report, const struct member *member, u32 stack);

/* What a member's percentages are of. */
static inline struct totals report_totals(const struct report *report, const struct member *member)
{
	return report->options->relative ? member->kept : member->all;
}

static inline u64 report_total_latency(const struct report *report, const struct member *member)
{
	return report->options->relative ? member->kept_latency : member->all_latency;
}

static inline bool report_shows_member(const struct report *report, const struct member *member)
{
	return member->all.samples || member->all.period || !report->options->skip_empty;
}

/* The period that a row's call graph and --percent-limit go by. */
static inline u64 row_weight(const struct report *report, const struct row *row)
{
	return row->figures[0].of[report->layout->children ? FIGURE_CHILDREN : FIGURE_SELF];
}

bool row_reaches_limit(const struct report *report, const struct report_table *table,
		       const struct row *row);

/* Whether the occurrence counts for the row. */
bool row_matches(const struct report *report, const struct row *row, struct occurrence occurrence);
