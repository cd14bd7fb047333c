/* The cgroups that events can be limited to. */
#pragma once

#include "events/host/host.h"

typedef VECTOR(const char *) cgroup_names;

/*
 * Appends, once each, those that a list of names and regular expressions stands for, by their paths
 * from the root. It is an error if an item matches none. The names live in the host's arena.
 */
MUST_CHECK struct error *cgroups_find(struct host *host, const char *list, cgroup_names *found);

/* Adds the threads of a cgroup, and of all below it. */
MUST_CHECK struct error *cgroup_list_threads(struct host *host, const char *name, number_set *tids);
