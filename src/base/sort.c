#include "base/sort.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/parallel.h"

#define DIGIT_BITS 9
#define DIGIT_VALUES (1u << DIGIT_BITS)

/* A bucket of the parallel sort should fit in the CPU's cache. */
#define ITEMS_PER_BUCKET 8192
#define MOST_BUCKETS ((size_t)256)
#define PROBES_PER_BUCKET 8
#define ITEMS_PER_SLICE 16384

/* Items are a few words long, for which a call to memcpy() is slow. */
static inline void copy_item(u8 *to, const u8 *from, size_t size)
{
	if (size >= 2 * sizeof(u64) && size <= 4 * sizeof(u64)) {
		memcpy(to, from, 2 * sizeof(u64));
		memcpy(to + size - 2 * sizeof(u64), from + size - 2 * sizeof(u64), 2 * sizeof(u64));
	} else {
		memcpy(to, from, size);
	}
}

static size_t digit_of(const u8 *item, unsigned int shift)
{
	return (load_u64(item, false) >> shift) % DIGIT_VALUES;
}

static void distribute(const u8 *from, u8 *to, size_t count, size_t item_size, unsigned int shift)
{
	size_t offsets[DIGIT_VALUES] = {}, total = 0;
	const u8 *end = from + count * item_size;

	for (const u8 *item = from; item < end; item += item_size)
		offsets[digit_of(item, shift)] += item_size;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += offsets[digit];
		offsets[digit] = total - offsets[digit];
	}
	for (const u8 *item = from; item < end; item += item_size) {
		size_t *offset = &offsets[digit_of(item, shift)];

		copy_item(to + *offset, item, item_size);
		*offset += item_size;
	}
}

bool sort_by_key(void *items, size_t count, size_t item_size)
{
	u8 *from = items;
	u64 varying_bits = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		u64 before = load_u64(from + (i - 1) * item_size, false);
		u64 key = load_u64(from + i * item_size, false);

		varying_bits |= before ^ key;
		sorted &= before <= key;
	}
	if (sorted)
		return true;

	AUTO_FREE u8 *spare = malloc(count * item_size);
	u8 *to = spare;

	if (!spare)
		return false;
	while (varying_bits) {
		unsigned int shift = __builtin_ctzll(varying_bits);
		u8 *emptied = from;

		distribute(from, to, count, item_size, shift);
		varying_bits &= ~((u64)(DIGIT_VALUES - 1) << shift);
		from = to;
		to = emptied;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	return true;
}

/* A sample sort: the items are dealt into buckets of about equal size, and each is sorted alone. */
struct dealer {
	u8 *items, *dealt;
	size_t item_size;
	size_t bucket_count;
	u64 least_keys[MOST_BUCKETS]; /* of each bucket but the first */
	u8 *buckets;		      /* by item */
	size_t *positions;	      /* by slice and bucket: first how many, and then where to */
	size_t starts[MOST_BUCKETS + 1];
};

static void dealer_deinit(struct dealer *dealer)
{
	free(dealer->dealt);
	free(dealer->buckets);
	free(dealer->positions);
}

static bool choose_buckets(struct dealer *dealer, size_t count)
{
	size_t probe_count = dealer->bucket_count * PROBES_PER_BUCKET;
	u64 probes[MOST_BUCKETS * PROBES_PER_BUCKET];

	for (size_t i = 0; i < probe_count; i++)
		probes[i] = load_u64(dealer->items + i * (count / probe_count) * dealer->item_size,
				     false);
	if (!sort_by_key(probes, probe_count, sizeof(*probes)))
		return false;
	for (size_t i = 1; i < dealer->bucket_count; i++)
		dealer->least_keys[i - 1] = probes[i * PROBES_PER_BUCKET];
	return true;
}

static struct error *count_slice(void *context, struct slice slice)
{
	const struct dealer *dealer = context;
	size_t *counts = &dealer->positions[slice.index * dealer->bucket_count];

	for (size_t i = slice.first; i < slice.end; i++) {
		u64 key = load_u64(dealer->items + i * dealer->item_size, false);
		size_t bucket = 0;

		for (size_t step = dealer->bucket_count / 2; step; step /= 2)
			bucket += (dealer->least_keys[bucket + step - 1] <= key) * step;
		dealer->buckets[i] = bucket;
		counts[bucket]++;
	}
	return NULL;
}

static struct error *deal_slice(void *context, struct slice slice)
{
	const struct dealer *dealer = context;
	size_t *positions = &dealer->positions[slice.index * dealer->bucket_count];
	size_t size = dealer->item_size;

	for (size_t i = slice.first; i < slice.end; i++)
		copy_item(dealer->dealt + positions[dealer->buckets[i]]++ * size,
			  dealer->items + i * size, size);
	return NULL;
}

static struct error *sort_bucket(void *context, size_t bucket, UNUSED size_t thread)
{
	const struct dealer *dealer = context;
	size_t start = dealer->starts[bucket] * dealer->item_size;
	size_t count = dealer->starts[bucket + 1] - dealer->starts[bucket];
	bool sorted = sort_by_key(dealer->dealt + start, count, dealer->item_size);

	memcpy(dealer->items + start, dealer->dealt + start, count * dealer->item_size);
	return sorted ? NULL : error_no_memory();
}

struct error *sort_by_key_in_parallel(void *items, size_t count, size_t item_size,
				      unsigned int jobs)
{
	CLEANUP(dealer_deinit)
	struct dealer dealer = { .items = items, .item_size = item_size, .bucket_count = 1 };
	size_t slices = slice_count(count, ITEMS_PER_SLICE), total = 0;

	while (dealer.bucket_count < MIN(count / ITEMS_PER_BUCKET, MOST_BUCKETS))
		dealer.bucket_count *= 2;
	if (dealer.bucket_count == 1)
		return sort_by_key(items, count, item_size) ? NULL : error_no_memory();
	TRY_ALLOC(choose_buckets(&dealer, count));
	TRY_ALLOC(dealer.dealt = memory_for_array(count, item_size));
	TRY_ALLOC(dealer.buckets = malloc(count));
	TRY_ALLOC(dealer.positions = calloc(slices * dealer.bucket_count, sizeof(size_t)));
	TRY(parallel_slices(count, ITEMS_PER_SLICE, jobs, count_slice, &dealer));
	for (size_t bucket = 0; bucket < dealer.bucket_count; bucket++) {
		for (size_t slice = 0; slice < slices; slice++) {
			size_t *position = &dealer.positions[slice * dealer.bucket_count + bucket];

			total += *position;
			*position = total - *position;
		}
		dealer.starts[bucket + 1] = total;
	}
	TRY(parallel_slices(count, ITEMS_PER_SLICE, jobs, deal_slice, &dealer));
	return parallel_for(dealer.bucket_count, jobs, sort_bucket, &dealer);
}
