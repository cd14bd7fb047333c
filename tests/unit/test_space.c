/* The address space, and each snapshot of its history, against an array of all addresses. */
#include "state/space.h"

#include "base/hash.h"
#include "unit.h"

#define ADDRESSES 256
#define SNAPSHOTS 40
#define STEPS 4000

struct model {
	struct {
		struct object *object;
		u64 offset;
	} cells[ADDRESSES];
};

static struct object objects[5];

static void assert_same(struct space space, const struct model *model)
{
	for (u64 address = 0; address < ADDRESSES; address++) {
		const struct mapping *mapping = space_find(space, address);

		assert_ptr_equal(mapping ? mapping->object : NULL, model->cells[address].object);
		if (mapping)
			assert_int_equal(mapping_offset(mapping, address),
					 model->cells[address].offset);
	}
}

static void change_both(struct space *space, struct model *model, u64 random)
{
	u64 start = random % ADDRESSES, length = (random >> 8) % (random & BIT(16) ? 8 : 90);
	u64 end = MIN(start + length, ADDRESSES), offset = random >> 40;
	size_t choice = (random >> 20) % (ARRAY_SIZE(objects) + 1);
	struct object *object = choice < ARRAY_SIZE(objects) ? &objects[choice] : NULL;

	assert_ok(object ? space_insert(space, (struct mapping){ start, end, offset, object }) :
			   space_remove(space, start, end));
	for (u64 address = start; address < end; address++) {
		model->cells[address].object = object;
		model->cells[address].offset = offset + address - start;
	}
}

static void history_equals_the_model(UNUSED void **state)
{
	static struct model models[SNAPSHOTS];
	struct space spaces[SNAPSHOTS] = {};

	for (u64 step = 1; step <= STEPS; step++) {
		size_t changed = hash_u64(step) % SNAPSHOTS, replaced = hash_u64(~step) % SNAPSHOTS;

		change_both(&spaces[changed], &models[changed], hash_u64(step << 32));
		assert_same(spaces[changed], &models[changed]);
		assert_same(spaces[replaced], &models[replaced]);
		if (step % 3 == 0 && replaced != changed) {
			space_release(&spaces[replaced]);
			spaces[replaced] = space_copy(spaces[changed]);
			models[replaced] = models[changed];
		}
	}
	for (size_t i = 0; i < SNAPSHOTS; i++) {
		assert_same(spaces[i], &models[i]);
		space_release(&spaces[i]);
	}
}

static void next_skips_gaps_and_reaches_the_top(UNUSED void **state)
{
	struct space space = {};

	assert_ok(space_insert(&space, (struct mapping){ 10, 20, 0, objects }));
	assert_ok(space_insert(&space, (struct mapping){ UINT64_MAX - 5, UINT64_MAX, 0, objects }));
	assert_int_equal(space_next(space, 0)->start, 10);
	assert_int_equal(space_next(space, 19)->start, 10);
	assert_int_equal(space_next(space, 20)->start, UINT64_MAX - 5);
	assert_null(space_next(space, UINT64_MAX));
	space_release(&space);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(history_equals_the_model),
		cmocka_unit_test(next_skips_gaps_and_reaches_the_top),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
