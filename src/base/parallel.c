#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

/* Enough for the demanglers, whatever the process's limit. */
#define THREAD_STACK_SIZE (8 * MIB)

struct loop {
	parallel_turn *turn;
	void *context;
	size_t count;
	atomic_size_t next;
};

struct runner {
	struct loop *loop;
	size_t number;
	struct error *error;
	pthread_t thread;
};

static void *run(void *argument)
{
	struct runner *runner = argument;
	struct loop *loop = runner->loop;

	for (size_t index; !runner->error && (index = loop->next++) < loop->count;)
		runner->error = loop->turn(loop->context, index, runner->number);
	return NULL;
}

struct error *parallel_for(size_t count, size_t threads, parallel_turn *turn, void *context)
{
	struct loop loop = { turn, context, count };
	struct runner runners[PARALLEL_MOST_THREADS] = { { &loop } };
	size_t wanted = MIN(MIN(count, threads), ARRAY_SIZE(runners)), started = 1;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	for (; started < wanted; started++) {
		runners[started] = (struct runner){ &loop, started };
		if (pthread_create(&runners[started].thread, &attributes, run, &runners[started]))
			break;
	}
	pthread_attr_destroy(&attributes);
	run(&runners[0]);

	struct error *error = runners[0].error;

	for (size_t i = 1; i < started; i++) {
		pthread_join(runners[i].thread, NULL);
		error = error_first(error, runners[i].error);
	}
	return error;
}
