/* A thread that does jobs in the order given. It starts with the first. All zeros is idle. */
#pragma once

#include <pthread.h>

#include "base/common.h"

typedef void job_function(void *context, void *argument);

struct job_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	bool started, closing;
	struct queued_job *first, *last;
	size_t unfinished;
};

/* Any thread may call. Short of memory or threads, it does the job itself, in its turn. */
void job_queue_submit(struct job_queue *queue, job_function *run, void *context, void *argument);

bool job_queue_is_idle(struct job_queue *queue);

/* Waits until at most that many jobs are unfinished. */
void job_queue_wait(struct job_queue *queue, size_t unfinished);

/* Finishes all jobs first. */
void job_queue_deinit(struct job_queue *queue);
