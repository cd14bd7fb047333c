#include "base/own_descriptors.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

struct errand {
	void (*call)(void *context);
	void *context;
};

static void *run(void *argument)
{
	const struct errand *errand = argument;

	/* ThreadSanitizer takes descriptors with the same number for one. */
#ifndef __SANITIZE_THREAD__
	/* An empty range: containers forbid unshare(), which Linux before 5.9 needs. */
	if (close_range(UINT_MAX, UINT_MAX, CLOSE_RANGE_UNSHARE) != 0)
		unshare(CLONE_FILES);
#endif
	errand->call(errand->context);
	return NULL;
}

void call_with_own_descriptors(void (*call)(void *context), void *context)
{
	struct errand errand = { call, context };
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, &errand) == 0)
		pthread_join(thread, NULL);
	else
		call(context);
}
