/*
 * The running kernel's performance events: what `record`, `stat` and `top` have in common. This
 * folder knows nothing of files, views or options. It gives reasons, and the CLI gives advice.
 *
 * A measurement is put together from four parts, each of which borrows those before it:
 *
 *  - The host (host/) is this machine as /proc and /sys describe it: its CPUs, its PMUs and its
 *    tracepoints. A PMU is anything that provides events, be it hardware or a part of the kernel.
 *  - The target (target.h) is what is measured: a command, running tasks, or whole CPUs.
 *  - The selection (selection.h) holds the events. Their text is parsed (syntax.h), their names
 *    are looked up on the host (resolve.h) or in vendors' tables (vendor.h), they are put into
 *    groups (groups.h), and the options complete their attrs (configure.h). Opening them (open.h)
 *    gives an instance, which is one file descriptor, for each CPU and thread. When the kernel
 *    refuses, we ask for less (fallback.h), or else say why (refusal.h).
 *  - The sampler (sampler.h) gives a selection its rings, the buffers that the kernel writes
 *    records into. It empties them into a destination (destination.h), and makes up the records
 *    for what was running before they were opened (describe/). Counting needs no sampler.
 *
 * Beside them the supervisor (supervisor.h) runs the command, and turns signals, delays and the
 * messages of a controlling program into orders. A tool's loop thus has this shape:
 *
 *	until the supervisor orders a stop:
 *		sampler_wait(), on the supervisor's descriptors as well
 *		sampler_drain(), and commit the destination
 *		obey the supervisor's orders
 *
 * Descriptors and locked memory are scarce on large machines, and budget.h says who gets them
 * first. Everything here is for one thread, unless its header says otherwise.
 */
#pragma once

#include "events/configure.h"
#include "events/open.h"
#include "events/sampler.h"
#include "events/supervisor.h"
