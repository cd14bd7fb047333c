#include "unit.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/decompress.h"

#define PLAIN_SIZE (300 * KIB)

static struct bytes pack(enum compression compression, const u8 *plain, u8 *packed)
{
	size_t size = 0;

	if (compression == COMPRESSION_XZ) {
		assert_int_equal(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, plain,
							 PLAIN_SIZE, packed, &size, PLAIN_SIZE),
				 LZMA_OK);
	} else if (compression == COMPRESSION_ZSTD) {
		size = ZSTD_compress(packed, PLAIN_SIZE, plain, PLAIN_SIZE, 1);
	} else {
		uLongf length = PLAIN_SIZE;

		assert_int_equal(compress(packed, &length, plain, PLAIN_SIZE), Z_OK);
		size = length;
	}
	return (struct bytes){ packed, size };
}

static void assert_fails(struct error *error, enum error_code code)
{
	assert_int_equal(error ? error->code : 0, code);
	error_destroy(error);
}

static void check(enum compression compression)
{
	CLEANUP(buffer_deinit) struct buffer output = {};
	AUTO_FREE u8 *plain = malloc(PLAIN_SIZE), *room = malloc(PLAIN_SIZE);

	for (size_t i = 0; i < PLAIN_SIZE; i++)
		plain[i] = i % 251;

	struct bytes packed = pack(compression, plain, room);

	assert_int_equal(compression_detect(packed),
			 compression == COMPRESSION_ZLIB ? COMPRESSION_NONE : compression);
	assert_ok(decompress(compression, packed, PLAIN_SIZE, &output));
	assert_int_equal(output.size, PLAIN_SIZE);
	assert_memory_equal(output.data, plain, PLAIN_SIZE);
	assert_fails(decompress(compression, packed, PLAIN_SIZE - 1, &output), ERROR_LIMIT);
	packed.size--;
	assert_fails(decompress(compression, packed, PLAIN_SIZE, &output), ERROR_CORRUPT);
}

static void each_format_expands_within_its_limit_and_only_whole(UNUSED void **state)
{
	check(COMPRESSION_XZ);
	check(COMPRESSION_ZSTD);
	check(COMPRESSION_ZLIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_format_expands_within_its_limit_and_only_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
