#include "tools/record/job_queue.h"

struct queued_job {
	struct queued_job *next;
	job_function *run;
	void *context, *argument;
};

static void *work(void *argument)
{
	struct job_queue *queue = argument;

	pthread_mutex_lock(&queue->lock);
	while (queue->first || !queue->closing) {
		struct queued_job *job = queue->first;

		if (!job) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		queue->first = job->next;
		pthread_mutex_unlock(&queue->lock);
		job->run(job->context, job->argument);
		free(job);
		pthread_mutex_lock(&queue->lock);
		queue->unfinished--;
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

static bool enqueue(struct job_queue *queue, struct queued_job *job)
{
	pthread_mutex_lock(&queue->lock);
	if (!queue->started)
		queue->started = pthread_create(&queue->thread, NULL, work, queue) == 0;

	bool started = queue->started;

	if (started) {
		*(queue->first ? &queue->last->next : &queue->first) = job;
		queue->last = job;
		queue->unfinished++;
	}
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
	return started;
}

void job_queue_submit(struct job_queue *queue, job_function *run, void *context, void *argument)
{
	struct queued_job *job = malloc(sizeof(*job));

	if (job) {
		*job = (struct queued_job){ .run = run, .context = context, .argument = argument };
		if (enqueue(queue, job))
			return;
	}
	free(job);
	job_queue_wait(queue, 0);
	run(context, argument);
}

bool job_queue_is_idle(struct job_queue *queue)
{
	pthread_mutex_lock(&queue->lock);

	bool is_idle = !queue->unfinished;

	pthread_mutex_unlock(&queue->lock);
	return is_idle;
}

void job_queue_wait(struct job_queue *queue, size_t unfinished)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->unfinished > unfinished)
		pthread_cond_wait(&queue->changed, &queue->lock);
	pthread_mutex_unlock(&queue->lock);
}

void job_queue_deinit(struct job_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closing = true;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	if (queue->started)
		pthread_join(queue->thread, NULL);
	*queue = (struct job_queue){};
}
