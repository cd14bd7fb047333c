#include "base/sort.h"

#include "base/cursor.h"

#define DIGIT_BITS 9
#define DIGIT_VALUES (1u << DIGIT_BITS)

static size_t digit_of(const u8 *item, unsigned int shift)
{
	return (load_u64(item, false) >> shift) % DIGIT_VALUES;
}

static void distribute(const u8 *from, u8 *to, size_t count, size_t item_size, unsigned int shift)
{
	size_t places[DIGIT_VALUES] = {}, total = 0;
	const u8 *end = from + count * item_size;

	for (const u8 *item = from; item < end; item += item_size)
		places[digit_of(item, shift)] += item_size;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += places[digit];
		places[digit] = total - places[digit];
	}
	for (const u8 *item = from; item < end; item += item_size) {
		size_t *place = &places[digit_of(item, shift)];

		memcpy(to + *place, item, item_size);
		*place += item_size;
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
