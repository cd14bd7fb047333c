/* Reads the open events of a selection into the cells of a table. */
#pragma once

#include "tools/stat/table.h"

/* The kernel's totals only grow, so each remembers what it read last. */
struct gauge {
	const struct selected_event *event;
	s32 cpu, tid;
	struct stat_cell *cell;
	struct reading last;
	u64 sum; /* of the values that it has shown, before any scaling */
};

/* All zeros is safe to deinit. */
struct gauges {
	const struct selection *selection;
	struct stat_table *table;
	bool scales;
	VECTOR(struct gauge) list; /* one for each instance */
	struct table by_id;
	u64 timers[TIMER_COUNT]; /* at the last reading */
};

/* Call each time that the selection was opened. `timers` are those at the start. */
MUST_CHECK struct error *gauges_init(struct gauges *gauges, const struct selection *selection,
				     struct stat_table *table, bool scales,
				     const u64 timers[TIMER_COUNT]);
void gauges_deinit(struct gauges *gauges);

/* Has the table show what was counted since the last reading, and adds that to the run. */
MUST_CHECK struct error *gauges_read(struct gauges *gauges, const u64 timers[TIMER_COUNT]);
