#include "formats/perfdata/feed.h"

#include <pthread.h>

/* The two buffers change places when the reader's is empty, so it copies without the lock. */
struct feed {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buffer filling;
	bool closed;

	struct buffer draining;
	size_t drained;
};

struct error *feed_create(struct feed **feed)
{
	TRY_ALLOC(*feed = malloc(sizeof(**feed)));
	**feed = (struct feed){ .lock = PTHREAD_MUTEX_INITIALIZER,
				.changed = PTHREAD_COND_INITIALIZER };
	return NULL;
}

void feed_destroy(struct feed *feed)
{
	if (!feed)
		return;
	buffer_deinit(&feed->filling);
	buffer_deinit(&feed->draining);
	free(feed);
}

struct error *feed_write(struct feed *feed, struct bytes bytes)
{
	pthread_mutex_lock(&feed->lock);
	buffer_append(&feed->filling, bytes.data, bytes.size);

	struct error *error = buffer_check(&feed->filling);

	pthread_mutex_unlock(&feed->lock);
	pthread_cond_signal(&feed->changed);
	return error;
}

void feed_close(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->closed = true;
	pthread_cond_signal(&feed->changed);
	pthread_mutex_unlock(&feed->lock);
}

static void exchange_buffers(struct feed *feed)
{
	struct buffer spent = feed->draining;

	spent.size = feed->drained = 0;
	pthread_mutex_lock(&feed->lock);
	while (!feed->filling.size && !feed->closed)
		pthread_cond_wait(&feed->changed, &feed->lock);
	feed->draining = feed->filling;
	feed->filling = spent;
	pthread_mutex_unlock(&feed->lock);
}

size_t feed_read(struct feed *feed, void *data, size_t size)
{
	if (feed->drained == feed->draining.size)
		exchange_buffers(feed);
	size = MIN(size, feed->draining.size - feed->drained);
	if (size)
		memcpy(data, feed->draining.data + feed->drained, size);
	feed->drained += size;
	return size;
}
