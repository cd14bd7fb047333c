/*
 * Where the workers of one run find each other's locations. One with inline frames takes long to
 * make and to render, and much memory, so it is worth a lock. Any thread may call.
 */
#pragma once

#include <pthread.h>

#include "base/table.h"
#include "pipeline/resolver.h"

#define EXCHANGE_SHARD_BITS 6

/* All zeros is empty. The locations stay their makers'. */
struct location_exchange {
	struct exchange_shard {
		_Alignas(CACHE_LINE) pthread_mutex_t lock;
		struct table locations;
	} shards[1 << EXCHANGE_SHARD_BITS];
};

struct location_key {
	struct object *object; /* the mapped one */
	u64 offset;
	bool is_return;
};

/* NULL if none was offered. */
struct location *location_exchange_find(struct location_exchange *exchange,
					struct location_key key);

/* From now on only its memo may change, and atomically. The offer may be declined. */
void location_exchange_offer(struct location_exchange *exchange, struct location_key key,
			     struct location *location);

void location_exchange_deinit(struct location_exchange *exchange);
