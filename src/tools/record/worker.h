/* A thread that does jobs in the order given. It starts with the first. All zeros is idle. */
#pragma once

#include <pthread.h>

#include "base/common.h"

typedef void worker_job(void *context, void *argument);

struct worker {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	bool started, closing;
	struct queued_job *first, *last;
	size_t unfinished;
};

/* Any thread may call. Short of memory or threads, it does the job itself, in its turn. */
void worker_submit(struct worker *worker, worker_job *run, void *context, void *argument);

/* Waits until at most that many jobs are unfinished. */
void worker_wait(struct worker *worker, size_t unfinished);

/* Finishes all jobs first. */
void worker_deinit(struct worker *worker);
