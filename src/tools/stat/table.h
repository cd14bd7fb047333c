/*
 * The results: a series of counts for each event, with a cell for each place. Events that only
 * differ in their PMU may share a series. A row is a series as it is shown, perhaps with a metric.
 */
#pragma once

#include "tools/stat/metrics.h"
#include "tools/stat/places.h"

/* The mean of a quantity over several runs. All zeros is before the first. */
struct spread {
	size_t count;
	double mean, squares; /* the latter are of the deviations */
};

void spread_add(struct spread *spread, double value);

/* The standard error of the mean, and the same as a percentage of the mean. */
double spread_error(const struct spread *spread);
double spread_percent(const struct spread *spread);

struct stat_count {
	double value; /* scaled up to the time that it was enabled, but not yet to its unit */
	u64 enabled, running; /* it runs only while it has a counter of the PMU */
};

struct stat_cell {
	unsigned int counters;	 /* that it sums; 0 if the event does not exist in this place */
	struct stat_count shown; /* in the last interval, or else the mean of the runs */
	struct stat_count run;	 /* so far in this run */
	struct spread values, enabled, running; /* of the finished runs */
};

/* Adds to what is shown, and to the run. */
void stat_cell_add(struct stat_cell *cell, struct reading gain, bool scales);

struct stat_series {
	const char *name;
	const struct selected_event *event; /* the first of those that it sums */
	bool is_merged, is_supported;
	struct stat_cell *cells;
};

struct stat_row {
	const struct stat_series *series;
	const struct metric *metric; /* NULL for none */
	const struct stat_series *numerators[METRIC_NUMERATORS], *denominator;
};

/* All zeros is safe to deinit. */
struct stat_table {
	const struct target *target;
	struct places places;
	VECTOR(struct stat_series *) series;
	VECTOR(struct stat_row) rows;
	struct table by_event; /* the series, by the address of each event */

	/* Times are in nanoseconds. */
	bool is_interval;
	u64 time;	/* of an interval's end, since the start */
	double elapsed; /* in which the shown counts arose */
	VECTOR(u64) run_times;
	struct spread run_time;
	bool has_usage;		    /* a command was counted, and has ended: */
	u64 user_time, system_time; /* in the last run */
};

/* Forgets the finished runs. */
void stat_table_clear(struct stat_table *table);

/* Takes the counts of a run that took so long into the means, and shows those. */
MUST_CHECK struct error *stat_table_end_run(struct stat_table *table, u64 elapsed);

void stat_table_deinit(struct stat_table *table);

static inline struct stat_series *stat_table_find(const struct stat_table *table,
						  const struct selected_event *event)
{
	return table_get(&table->by_event, (uintptr_t)event);
}

static inline bool stat_cell_was_counted(const struct stat_cell *cell)
{
	return cell->shown.running;
}

/* The row's metric in a place, or NAN if a count that it needs is missing. */
double stat_row_metric(const struct stat_table *table, const struct stat_row *row, size_t place);
