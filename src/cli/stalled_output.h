/*
 * `record` takes its signals between two writes. If the reader of its pipe stops reading, a write
 * never returns, and nothing but SIGKILL would end it. So a thread watches over such an output:
 * when a signal has waited for some seconds and the output is still full, the process dies by that
 * signal.
 */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "base/output_file.h"
#include "cli/cli.h"

/* All zeros watches nothing. */
struct stall_watch {
	struct cli *cli;
	struct output_file output;
	int signals, stop;
	pthread_t thread;
	bool running;
};

/* Call it while signals still act: a FIFO does not open until it has a reader. */
MUST_CHECK struct error *stall_watch_open(struct stall_watch *watch, struct cli *cli,
					  const char *path);

/* Call it once they are blocked. It does nothing if the output is a file. */
MUST_CHECK struct error *stall_watch_start(struct stall_watch *watch);
void stall_watch_deinit(struct stall_watch *watch);
