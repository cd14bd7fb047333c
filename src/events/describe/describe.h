/*
 * The kernel writes a record when something changes. These functions make up the records for what
 * was there before the events were opened. They have no time, so that they sort before all others.
 */
#pragma once

#include "events/destination.h"
#include "events/host/host.h"

enum omission {
	OMIT_TASKS = 1 << 0, /* and with them their mappings */
	OMIT_MAPPINGS = 1 << 1,
	OMIT_CGROUPS = 1 << 2,
	OMIT_BPF_PROGRAMS = 1 << 3,
};

struct description_options {
	unsigned int omissions;
	/* Gives a mapped file's ID, or an empty one. Without it, mappings have their inodes. */
	struct build_id (*read_build_id)(const struct mmap_record *mapping);
};

struct description {
	struct description_options options;
	struct host *host;
	struct record_origin origin; /* of the event that tracks, whose attr says what is wanted */
	struct destination *destination;
};

/* The features with which a pipe says what machine it comes from. */
void describe_host(const struct host *host, struct composer *out);

/* Its own text, its modules and its BPF programs. */
MUST_CHECK struct error *describe_kernel(const struct description *description,
					 const struct mmap_record *text);

MUST_CHECK struct error *describe_cgroups(const struct description *description);

/* Until its exec a command is a copy of us, of which only the name matters. */
MUST_CHECK struct error *describe_held_command(const struct description *description, s32 pid);

/* The threads and the mappings of those that still run. */
MUST_CHECK struct error *describe_processes(const struct description *description,
					    const number_set *pids);
