/*
 * The commands that measure block their signals, and take them between two writes. If the reader of
 * a pipe stops reading, a write never returns, and nothing but SIGKILL would end it. So a thread
 * watches over such outputs: when one is still full some seconds after a signal, the process dies
 * by that signal.
 */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "base/output_file.h"
#include "cli/cli.h"

/* It starts out as all zeros but for `cli`, and then watches nothing. */
struct stall_watch {
	struct cli *cli;
	struct output_file recording;
	struct watched_output {
		int fd;
		const char *name;
	} outputs[2]; /* text and a recording */
	size_t output_count;

	int signals;
	int messages[2]; /* a pipe: the number of a signal that another thread took, or 0 to end */
	pthread_t thread;
	bool running;
};

/* Both pass over regular files, which never stall. */
void stall_watch_add(struct stall_watch *watch, int fd, const char *name);
/* Call it while signals still act: a FIFO does not open until it has a reader. */
MUST_CHECK struct error *stall_watch_add_recording(struct stall_watch *watch, const char *path);

/*
 * Call it once they are blocked. The watch sees a signal for as long as it is pending, and after
 * that if it is written to *echo_fd. `record` passes NULL: having taken the signal, it is finishing
 * its recording, and a reader that is merely slow gets all of it.
 */
MUST_CHECK struct error *stall_watch_start(struct stall_watch *watch, int *echo_fd);
void stall_watch_deinit(struct stall_watch *watch);
