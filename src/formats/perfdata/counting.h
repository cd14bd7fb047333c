/*
 * The recordings of `stat record`, which hold counts and no samples:
 *
 *	EVENT_UPDATE...  THREAD_MAP  CPU_MAP  STAT_CONFIG  { STAT...  STAT_ROUND }...
 *
 * A STAT record has the totals so far of one event on one CPU and thread. A round is one reading of
 * them all, at the end of an interval or of the run. One thread at a time.
 */
#pragma once

#include "formats/perfdata/compose.h"
#include "formats/perfdata/recording.h"

enum event_update {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
	UPDATE_CPUS,
};

/* By the numbers of perf 7.2. */
enum stored_aggregation {
	STORED_BY_CPU,
	STORED_AS_ONE,
	STORED_BY_SOCKET,
	STORED_BY_DIE,
	STORED_BY_CLUSTER,
	STORED_BY_CACHE,
	STORED_BY_CORE,
	STORED_BY_THREAD,
	STORED_BY_NODE = 9,
};

/* How the counts were shown when they were taken. */
struct counting_settings {
	u64 aggregation; /* an enum stored_aggregation, or a newer perf's number */
	u64 cache_level;
	u64 interval_ms;
	bool scales;
};

struct counted_thread {
	s32 tid; /* -1 for all */
	char name[sizeof("fifteen letters") + 1];
};

struct reading {
	u64 value;
	u64 enabled, running; /* it runs only while it has a counter of the PMU */
};

static inline struct reading reading_since(struct reading now, struct reading before)
{
	return (struct reading){ now.value - before.value, now.enabled - before.enabled,
				 now.running - before.running };
}

/* The value that it would have had with a counter for all the time that it was enabled. */
double reading_scaled(struct reading reading);

/* For UPDATE_UNIT and UPDATE_NAME. */
void compose_event_text(struct composer *composer, u64 id, enum event_update kind,
			const char *text);
void compose_event_scale(struct composer *composer, u64 id, double scale);

/* No CPUs stands for any. */
void compose_event_cpus(struct composer *composer, u64 id, const u32 *cpus, size_t count);
void compose_cpu_map(struct composer *composer, const u32 *cpus, size_t count);
void compose_thread_map(struct composer *composer, const struct counted_thread *threads,
			size_t count);
void compose_counting_settings(struct composer *composer, const struct counting_settings *settings);

/* `thread` is an index in the thread map. */
void compose_reading(struct composer *composer, u64 id, s32 cpu, u32 thread, struct reading total);
void compose_counting_round(struct composer *composer, u64 time, bool is_final);

/* What one counter gained in a round. */
struct stored_count {
	const struct event *event;
	s32 cpu;    /* -1 for any */
	u32 thread; /* in the reader's list */
	struct reading gain;
};

/* All zeros is safe to deinit. The caller may read the members above `source`. */
struct counting_reader {
	struct recording *recording;
	struct counting_settings settings;
	VECTOR(struct counted_thread) threads;
	VECTOR(struct stored_unit {
		const char *name; /* NULL for a plain number */
		double scale;	  /* 0 for none */
	}) units;		  /* by event, for all that the round has */

	VECTOR(struct stored_count) round; /* by event, thread and CPU */
	u64 time;			   /* since the start */

	struct record_source *source;
	struct interner counters;
	VECTOR(struct reading) totals; /* by counter */
	struct arena arena;
};

static inline bool recording_has_counts(const struct recording *recording)
{
	return recording_has_feature(recording, FEATURE_STAT);
}

MUST_CHECK struct error *counting_reader_init(struct counting_reader *reader,
					      struct recording *recording);
void counting_reader_deinit(struct counting_reader *reader);

/* Takes the next round. At the end, *found is false. */
MUST_CHECK struct error *counting_reader_next(struct counting_reader *reader, bool *found);
