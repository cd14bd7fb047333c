#include "tools/record/worker.h"

struct queued_job {
	struct queued_job *next;
	worker_job *run;
	void *context, *argument;
};

static void *work(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (worker->first || !worker->closing) {
		struct queued_job *job = worker->first;

		if (!job) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		worker->first = job->next;
		pthread_mutex_unlock(&worker->lock);
		job->run(job->context, job->argument);
		free(job);
		pthread_mutex_lock(&worker->lock);
		worker->unfinished--;
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

static bool enqueue(struct worker *worker, struct queued_job *job)
{
	pthread_mutex_lock(&worker->lock);
	if (!worker->started)
		worker->started = pthread_create(&worker->thread, NULL, work, worker) == 0;

	bool started = worker->started;

	if (started) {
		*(worker->first ? &worker->last->next : &worker->first) = job;
		worker->last = job;
		worker->unfinished++;
	}
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_broadcast(&worker->changed);
	return started;
}

void worker_submit(struct worker *worker, worker_job *run, void *context, void *argument)
{
	struct queued_job *job = malloc(sizeof(*job));

	if (job) {
		*job = (struct queued_job){ .run = run, .context = context, .argument = argument };
		if (enqueue(worker, job))
			return;
	}
	free(job);
	worker_wait(worker, 0);
	run(context, argument);
}

void worker_wait(struct worker *worker, size_t unfinished)
{
	pthread_mutex_lock(&worker->lock);
	while (worker->unfinished > unfinished)
		pthread_cond_wait(&worker->changed, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
}

void worker_deinit(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	worker->closing = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	if (worker->started)
		pthread_join(worker->thread, NULL);
	*worker = (struct worker){};
}
