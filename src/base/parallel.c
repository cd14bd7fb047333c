#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* The demanglers recurse deeply, and some C libraries give threads very little. */
#define THREAD_STACK_SIZE (8 * MIB)
/* More only wait for the serial stages, and each has caches of its own to fill. */
#define MOST_THREADS_BY_DEFAULT 32
#define MOST_THREADS 1024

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

unsigned int parallel_default_threads(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MOST_THREADS_BY_DEFAULT;
	return MIN(CPU_COUNT(&cpus), MOST_THREADS_BY_DEFAULT);
}

struct error *parallel_choose_threads(unsigned int *threads)
{
	if (*threads > MOST_THREADS)
		return error_create(ERROR_USAGE, "at most %d jobs are possible", MOST_THREADS);
	*threads = *threads ?: parallel_default_threads();
	return NULL;
}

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
	struct runner caller = { &loop };
	size_t wanted = MIN(count, threads), started = 0;
	AUTO_FREE struct runner *others = wanted > 1 ? calloc(wanted - 1, sizeof(*others)) : NULL;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	for (; others && started < wanted - 1; started++) {
		others[started] = (struct runner){ &loop, started + 1 };
		if (pthread_create(&others[started].thread, &attributes, run, &others[started]))
			break;
	}
	pthread_attr_destroy(&attributes);
	run(&caller);
	for (size_t i = 0; i < started; i++) {
		pthread_join(others[i].thread, NULL);
		caller.error = error_first(caller.error, others[i].error);
	}
	return caller.error;
}

struct slicing {
	struct error *(*turn)(void *context, struct slice slice);
	void *context;
	size_t count, size;
};

static struct error *take_slice(void *context, size_t index, size_t thread)
{
	const struct slicing *slicing = context;
	size_t first = index * slicing->size;

	return slicing->turn(
		slicing->context,
		(struct slice){ first, MIN(first + slicing->size, slicing->count), index, thread });
}

struct error *parallel_slices(size_t count, size_t slice_size, size_t threads,
			      struct error *(*turn)(void *context, struct slice slice),
			      void *context)
{
	return parallel_for(slice_count(count, slice_size), threads, take_slice,
			    &(struct slicing){ turn, context, count, slice_size });
}
