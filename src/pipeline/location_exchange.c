#include "pipeline/location_exchange.h"

#include "pipeline/locator.h"

#define OFFSET_BITS 40

/*
 * The locked shard, or NULL if the key does not fit in a word. The kernel's offsets are negative.
 */
static struct exchange_shard *lock_shard(struct location_exchange *exchange,
					 struct location_key key, u64 *word)
{
	u64 offset = key.offset + BIT(OFFSET_BITS - 1);
	u64 object = locator_table_index(key.object, key.is_return);

	if (offset >> OFFSET_BITS || object >> (64 - OFFSET_BITS))
		return NULL;
	*word = object << OFFSET_BITS | offset;

	struct exchange_shard *shard = &exchange->shards[hash_bits(*word, EXCHANGE_SHARD_BITS)];

	pthread_mutex_lock(&shard->lock);
	return shard;
}

struct location *location_exchange_find(struct location_exchange *exchange, struct location_key key)
{
	u64 word;
	struct exchange_shard *shard = lock_shard(exchange, key, &word);

	if (!shard)
		return NULL;

	struct location *location = table_get(&shard->locations, word);

	pthread_mutex_unlock(&shard->lock);
	return location;
}

void location_exchange_offer(struct location_exchange *exchange, struct location_key key,
			     struct location *location)
{
	u64 word;
	struct exchange_shard *shard = lock_shard(exchange, key, &word);

	if (!shard)
		return;

	struct table_slot *slot = table_insert(&shard->locations, word);

	if (slot && !slot->pointer)
		slot->pointer = location;
	pthread_mutex_unlock(&shard->lock);
}

void location_exchange_deinit(struct location_exchange *exchange)
{
	for (size_t i = 0; i < ARRAY_SIZE(exchange->shards); i++)
		table_deinit(&exchange->shards[i].locations);
}
