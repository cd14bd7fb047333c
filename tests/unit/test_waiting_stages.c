/* The stages that edit switch records, held against the sums of what was put in. */
#include "pipeline/timekeeper.h"
#include "tools/record/waiting/coverage.h"
#include "tools/record/waiting/switch_samples.h"
#include "tools/record/waiting/thinning.h"
#include "unit.h"

#define MICROSECOND 1000L
#define TURNS_PER_ROUND 500

struct rig {
	struct destination output;
	struct coverage_stage coverage;
	struct thinning_stage stage;
	struct events events;
	struct composer records;
	u64 now, written;
	u32 cpu;
	struct timekeeper keeper;
	u64 told[THREAD_STATE_COUNT];
};

static struct error *add_up(struct timekeeper *keeper, const struct interval *interval)
{
	container_of(keeper, struct rig, keeper)->told[interval->state] += interval->length;
	return NULL;
}

static struct error *keep_time(struct destination *output, struct bytes records)
{
	struct rig *rig = container_of(output, struct rig, output);
	struct record record;

	for (; records_next(&records, &rig->events, &record); rig->written++) {
		assert_true(record.time > rig->keeper.now);
		TRY(timekeeper_take(&rig->keeper, &record));
	}
	return NULL;
}

static struct error *commit(UNUSED struct destination *output, UNUSED unsigned int steps)
{
	return NULL;
}

static void rig_init(struct rig *rig)
{
	struct attr attr = { .size = sizeof(attr),
			     .sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
			     .flags = ATTR_SAMPLE_ID_ALL },
		    encoded;
	struct event *event;

	*rig = (struct rig){ .output = { keep_time, commit },
			     .now = NSEC_PER_SEC,
			     .keeper = { .sources.has_switch_records = true, .tell = add_up } };
	attr_encode(&attr, false, &encoded, sizeof(encoded));
	assert_ok(events_add(&rig->events, (struct bytes){ (u8 *)&encoded, sizeof(encoded) }, false,
			     &event));
	assert_ok(events_add_id(&rig->events, event, 1));
	thinning_stage_init(&rig->stage, &rig->output);
	coverage_stage_init(&rig->coverage, &rig->stage.destination);
	rig->coverage.events = rig->stage.events = &rig->events;
	rig->coverage.switches = rig->stage.switches = event;
}

static void rig_deinit(struct rig *rig)
{
	coverage_stage_deinit(&rig->coverage);
	thinning_stage_deinit(&rig->stage);
	composer_deinit(&rig->records);
	events_deinit(&rig->events);
}

static void spend(struct rig *rig, enum thread_state state, u64 length)
{
	compose_switch(&rig->records, rig->stage.switches,
		       (struct sample_id){ 7, 7, rig->cpu, rig->now }, state, 0);
	assert_ok(destination_take(&rig->coverage.destination, &rig->records));
	rig->now += length;
}

static void assert_sums(struct rig *rig, u64 running, u64 runnable, u64 blocked)
{
	assert_ok(destination_commit(&rig->coverage.destination, COMMIT_END_PART));
	assert_ok(timekeeper_finish(&rig->keeper));
	assert_int_equal(rig->told[THREAD_RUNNING], running);
	assert_int_equal(rig->told[THREAD_RUNNABLE], runnable);
	assert_int_equal(rig->told[THREAD_BLOCKED], blocked);
}

/* Each turn is six records. Rounds end in the middle of a wait. */
static void take_turns(struct rig *rig, u64 turns, u64 unit)
{
	for (u64 turn = 1; turn <= turns; turn++) {
		spend(rig, THREAD_BLOCKED, 3 * unit);
		if (turn % TURNS_PER_ROUND == 0)
			assert_ok(destination_commit(&rig->stage.destination, COMMIT_END_ROUND));
		spend(rig, THREAD_RUNNING, unit);
		spend(rig, THREAD_RUNNABLE, 5 * unit);
		spend(rig, THREAD_RUNNING, unit);
		spend(rig, THREAD_BLOCKED, 70 * unit);
		spend(rig, THREAD_RUNNING, unit);
	}
	assert_sums(rig, (turns * 3 - 1) * unit, turns * 5 * unit, turns * 73 * unit);
}

static void a_flood_keeps_its_sums_in_few_records(UNUSED void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig);
	take_turns(&rig, 20000, MICROSECOND / 2);
	assert_in_range(rig.written, 1, 6 * 20000 / 10);
}

static void a_usual_pace_keeps_every_record(UNUSED void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig);
	take_turns(&rig, 2000, 50 * MICROSECOND);
	assert_int_equal(rig.written, 6 * 2000);
}

static void waits_count_for_the_cpu_that_they_begin_on(UNUSED void **state)
{
	CLEANUP(rig_deinit) struct rig rig;
	u32 chosen = 1;
	const number_set cpus = { .items = &chosen, .count = 1 };

	rig_init(&rig);
	rig.coverage.cpus = &cpus;
	for (u64 turn = 0; turn < 5; turn++) {
		rig.cpu = turn % 2;
		spend(&rig, THREAD_RUNNING, 1 + turn);
		spend(&rig, THREAD_BLOCKED, 100 + turn);
	}
	assert_sums(&rig, 2 + 4, 0, 101 + 103);
}

static void a_pause_cuts_what_it_meets(UNUSED void **state)
{
	CLEANUP(rig_deinit) struct rig rig;

	rig_init(&rig);
	assert_ok(coverage_stage_pause(&rig.coverage, true, rig.now + 30));
	assert_ok(coverage_stage_pause(&rig.coverage, true, rig.now + 40));
	spend(&rig, THREAD_BLOCKED, 100);
	spend(&rig, THREAD_RUNNING, 100);
	assert_ok(coverage_stage_pause(&rig.coverage, false, rig.now + 95));
	spend(&rig, THREAD_RUNNABLE, 100);
	assert_ok(coverage_stage_pause(&rig.coverage, true, rig.now + 7));
	spend(&rig, THREAD_RUNNING, 100);
	assert_sums(&rig, 7, 5, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_keeps_its_sums_in_few_records),
		cmocka_unit_test(a_usual_pace_keeps_every_record),
		cmocka_unit_test(waits_count_for_the_cpu_that_they_begin_on),
		cmocka_unit_test(a_pause_cuts_what_it_meets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
