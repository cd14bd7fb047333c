/* The printers of single feature sections. They check the cursor only to end their loops. */
#pragma once

#include "formats/perfdata/recording.h"

struct section {
	const struct recording *recording;
	struct cursor cursor;
	struct buffer *out;
};

/* Loops `count` times, or until the section turns out to be too short. */
#define for_each_entry(i, count, section) \
	for (u64(i) = 0, entries_ = (count); (i) < entries_ && !(section)->cursor.failed; (i)++)

/* Prints the section's next string between two others. */
static inline void print_string(struct section *section, const char *before, const char *after)
{
	buffer_string(section->out, before);
	buffer_printable(section->out, feature_string(&section->cursor));
	buffer_string(section->out, after);
}

/* topology.c */
void print_cpu_topology(struct section *section);
void print_numa_topology(struct section *section);
void print_caches(struct section *section);
void print_memory_topology(struct section *section);
void print_hybrid_topology(struct section *section);
void print_scheduling_domains(struct section *section);

/* bpf.c */
void print_bpf_programs(struct section *section);
void print_bpf_types(struct section *section);
