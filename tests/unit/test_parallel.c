/* Work that is shared out among threads, and must come out as if one had done it. */
#include "base/hash.h"
#include "base/sort.h"
#include "unit.h"
#include "views/ordered_output.h"

#define ITEMS 100000
#define TURNS 40
#define THREADS 4

static void sorting_is_stable_however_the_keys_are_spread(UNUSED void **state)
{
	static const u64 key_masks[] = { UINT64_MAX, 0xff0, 1, 0 };
	AUTO_FREE struct numbered {
		u64 key, number, spare;
	} *items = calloc(ITEMS, sizeof(*items));

	for (size_t mask = 0; mask < ARRAY_SIZE(key_masks); mask++) {
		for (size_t i = 0; i < ITEMS; i++)
			items[i] = (struct numbered){ hash_u64(i) & key_masks[mask], i, ~i };
		assert_ok(sort_by_key_in_parallel(items, ITEMS, sizeof(*items), THREADS));
		for (size_t i = 0; i < ITEMS; i++) {
			assert_int_equal(items[i].key, hash_u64(items[i].number) & key_masks[mask]);
			assert_int_equal(items[i].spare, ~(size_t)items[i].number);
			assert_true(!i ||
				    (COMPARE(items[i - 1].key, items[i].key) ?:
					     COMPARE(items[i - 1].number, items[i].number)) < 0);
		}
	}
}

/* Some turns have more text than may wait, and some none. */
static size_t turn_size(size_t index)
{
	return index == 1 || index == 2 ? 20 * MIB : index % 5 * 1000;
}

static struct error *write_turn(void *failing, size_t index, UNUSED size_t thread,
				struct output_stream *out)
{
	for (size_t done = 0; done < turn_size(index); done += 10 * KIB) {
		buffer_repeat(&out->text, (char)index, MIN(turn_size(index) - done, 10 * KIB));
		output_stream_drain(out);
	}
	return failing && index == 1 ? error_create(ERROR_LIMIT, "the turn fails") : NULL;
}

struct received {
	size_t sizes[TURNS];
	u8 last;
	bool out_of_order, refuses;
};

static struct error *receive(void *context, struct bytes text)
{
	struct received *received = context;

	for (size_t i = 0; i < text.size; i++) {
		received->out_of_order |= text.data[i] < received->last;
		received->sizes[received->last = text.data[i]]++;
	}
	return received->refuses ? error_create(ERROR_LIMIT, "the sink fails") : NULL;
}

static void turns_are_written_whole_and_in_order(UNUSED void **state)
{
	struct received received = {};
	struct output_stream stream = { .sink = { receive, &received } };

	assert_ok(write_in_order(&stream, TURNS, THREADS, write_turn, NULL));
	assert_ok(output_stream_finish(&stream));
	assert_false(received.out_of_order);
	for (size_t i = 0; i < TURNS; i++)
		assert_int_equal(received.sizes[i], turn_size(i));
}

static void assert_fails(struct error *error, const char *message)
{
	assert_string_equal(error ? error->message : "no failure", message);
	error_destroy(error);
}

static void a_failure_ends_the_turns_that_wait(UNUSED void **state)
{
	struct received received = {};
	struct output_stream stream = { .sink = { receive, &received } };

	assert_fails(write_in_order(&stream, TURNS, THREADS, write_turn, &stream),
		     "the turn fails");
	assert_ok(output_stream_finish(&stream));
	assert_int_equal(received.sizes[2], 0);

	received.refuses = true;
	assert_ok(write_in_order(&stream, TURNS, THREADS, write_turn, NULL));
	assert_fails(output_stream_finish(&stream), "the sink fails");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_is_stable_however_the_keys_are_spread),
		cmocka_unit_test(turns_are_written_whole_and_in_order),
		cmocka_unit_test(a_failure_ends_the_turns_that_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
