/* What takes a recording's records in this process, in place of a file. */
#pragma once

#include <stdatomic.h>

#include "events/destination.h"
#include "events/host/host.h"

struct held_files;

struct record_consumer {
	struct destination *destination;
	/*
	 * On the recorder's thread, before a part's records. The arguments last as long as it does.
	 */
	void (*begin_part)(struct record_consumer *consumer, const struct host *host,
			   const struct events *events, struct held_files *held);

	/* Any thread may set these, and the recorder obeys at its next flush. */
	atomic_bool wants_new_part, wants_end;
	_Atomic u64 lost; /* so far; the recorder sets it */
};
