/*
 * Builds shared data on first use. One thread builds while the others wait; afterwards the data is
 * immutable and the check is a single load. All zeros is "not built".
 *
 *	if (once_begin(&object->symbols_once)) {
 *		load_symbols(object);
 *		once_end(&object->symbols_once);
 *	}
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct once {
	atomic_bool done;
	pthread_mutex_t
		lock; /* zeros are an unlocked mutex on Linux, and it needs no destruction */
};

static inline bool once_done(struct once *once)
{
	return atomic_load_explicit(&once->done, memory_order_acquire);
}

static inline bool once_begin(struct once *once)
{
	if (once_done(once))
		return false;
	pthread_mutex_lock(&once->lock);
	if (!once_done(once))
		return true;
	pthread_mutex_unlock(&once->lock);
	return false;
}

static inline void once_end(struct once *once)
{
	atomic_store_explicit(&once->done, true, memory_order_release);
	pthread_mutex_unlock(&once->lock);
}
