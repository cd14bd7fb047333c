/* Which files count as hit, when the rings of two CPUs give a process's records out of order. */
#include "tools/record/capture/watcher.h"
#include "unit.h"

#define PID 4200000
#define START 0x10000
#define PATH "/gone/app"
/* More than it takes to retire a program that has ended. */
#define IDLE_PASSES 4

static void pass(struct watcher *watcher, const struct change *change, const struct page_hit *hit)
{
	struct activity *activity = calloc(1, sizeof(*activity));

	assert_non_null(activity);
	assert_true(!change || vector_push(&activity->changes, *change));
	assert_true(!hit || vector_push(&activity->hits, *hit));
	watcher_take(watcher, activity);
}

/* A mapping arrives, then a fork or exec of its process, and much later a sample. */
static bool is_hit(u64 mapping_time, enum change_kind kind, u64 time)
{
	struct change mapping = {
		.kind = CHANGE_MAP,
		.mode = CPU_MODE_USER,
		.origin.id.time = mapping_time,
		.mapping = { .pid = PID, .start = START, .length = HIT_PAGE_SIZE, .path = PATH },
	};
	struct change start = { .kind = kind, .origin.id.time = time, .mapping = { PID, PID } };
	CLEANUP(composer_deinit) struct composer table = {};
	const struct capture_services services = { &(struct capture_options){},
						   &(struct allowance){}, &(struct amendments){} };
	struct watcher *watcher = watcher_create(&services, NULL);

	assert_true(build_id_parse("0123456789abcdef", 16, &mapping.mapping.build_id));
	assert_non_null(watcher);
	pass(watcher, &mapping, NULL);
	pass(watcher, &start, NULL);
	for (size_t i = 0; i < IDLE_PASSES; i++)
		pass(watcher, NULL, NULL);
	pass(watcher, NULL, &(struct page_hit){ .pid = PID, .page = START });
	watcher_compose_table(watcher, &table);
	watcher_destroy(watcher);
	return table.out.size && memmem(table.out.data, table.out.size, PATH, sizeof(PATH));
}

static void test_an_earlier_start_that_arrives_late_ends_nothing(UNUSED void **state)
{
	assert_true(is_hit(200, CHANGE_FORK, 100));
	assert_true(is_hit(200, CHANGE_EXEC, 100));
}

static void test_a_later_start_ends_the_program(UNUSED void **state)
{
	assert_false(is_hit(200, CHANGE_FORK, 300));
	assert_false(is_hit(200, CHANGE_EXEC, 300));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_earlier_start_that_arrives_late_ends_nothing),
		cmocka_unit_test(test_a_later_start_ends_the_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
