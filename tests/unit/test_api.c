/* The rules of the public interface that the examples do not show. */
#include <errno.h>
#include <perfsym.h>

#include "unit.h"

static int outcome(const struct perfsym_options *options)
{
	struct perfsym_symbolizer *symbolizer;
	struct perfsym_error *error = perfsym_symbolizer_open(options, &symbolizer);
	int code = error ? (int)perfsym_error_code(error) : 0;

	assert_true(!error == !!symbolizer);
	perfsym_error_free(error);
	perfsym_symbolizer_close(symbolizer);
	return code;
}

static void options_of_other_versions(UNUSED void **state)
{
	struct {
		struct perfsym_options known;
		u64 future;
	} options = {};

	assert_int_equal(outcome(NULL), 0);
	assert_int_equal(outcome(&options.known), PERFSYM_ERROR_INVALID_ARGUMENT);
	options.known.size = sizeof(options);
	assert_int_equal(outcome(&options.known), 0);
	options.future = 1;
	assert_int_equal(outcome(&options.known), PERFSYM_ERROR_UNSUPPORTED);
	options.known.size = sizeof(options.known);
	options.known.flags = BIT(40);
	assert_int_equal(outcome(&options.known), PERFSYM_ERROR_UNSUPPORTED);
	options.known.size = offsetof(struct perfsym_options, flags);
	assert_int_equal(outcome(&options.known), 0);
}

static void missing_recording_gives_errno(UNUSED void **state)
{
	struct perfsym_recording *recording;
	struct perfsym_error *error = perfsym_recording_open("/no/such.data", NULL, &recording);

	assert_null(recording);
	assert_int_equal(perfsym_error_code(error), PERFSYM_ERROR_OS);
	assert_int_equal(perfsym_error_errno(error), ENOENT);
	assert_true(starts_with(perfsym_error_message(error), "/no/such.data: "));
	perfsym_error_free(error);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_of_other_versions),
		cmocka_unit_test(missing_recording_gives_errno),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
