#include "api/relay.h"

#include <pthread.h>

struct relay {
	struct driver *driver;
	pthread_t thread;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct buffer waiting;
	bool has_ended, is_stopped;
};

static void announce_and_unlock(struct relay *relay)
{
	pthread_cond_signal(&relay->changed);
	pthread_mutex_unlock(&relay->lock);
}

static void *run(void *context)
{
	struct relay *relay = context;

	driver_run(relay->driver);
	pthread_mutex_lock(&relay->lock);
	relay->has_ended = true;
	announce_and_unlock(relay);
	return NULL;
}

struct error *relay_start(struct driver *driver, struct relay **relay)
{
	TRY_ALLOC(*relay = malloc(sizeof(**relay)));
	**relay = (struct relay){ .driver = driver,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER };

	int failure = pthread_create(&(*relay)->thread, NULL, run, *relay);

	if (!failure)
		return NULL;
	free(TAKE(*relay));
	return error_os(failure, "cannot start a thread");
}

struct error *relay_put(struct relay *relay, struct bytes output)
{
	pthread_mutex_lock(&relay->lock);
	while (relay->waiting.size && !relay->is_stopped)
		pthread_cond_wait(&relay->changed, &relay->lock);
	if (!relay->is_stopped)
		buffer_append(&relay->waiting, output.data, output.size);

	struct error *error = relay->is_stopped ? error_stop() : buffer_check(&relay->waiting);

	announce_and_unlock(relay);
	return error;
}

bool relay_take(struct relay *relay, struct buffer *output)
{
	struct buffer spent = *output;

	spent.size = 0;
	pthread_mutex_lock(&relay->lock);
	while (!relay->waiting.size && !relay->has_ended)
		pthread_cond_wait(&relay->changed, &relay->lock);
	*output = relay->waiting;
	relay->waiting = spent;
	announce_and_unlock(relay);
	return output->size;
}

void relay_stop(struct relay *relay)
{
	if (!relay)
		return;
	pthread_mutex_lock(&relay->lock);
	relay->is_stopped = true;
	announce_and_unlock(relay);
	pthread_join(relay->thread, NULL);
	buffer_deinit(&relay->waiting);
	free(relay);
}
