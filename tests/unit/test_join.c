/* When a stack that its copy cuts short is joined to readings of the thread, and when it is not. */
#include "made_up_thread.h"
#include "tools/record/unwinding/stack_layout.h"

#define FRAMES 20
#define COPIED_FRAMES 10
#define SOON (NSEC_PER_SEC / 10000)
#define LATE (NSEC_PER_SEC / 200)
#define REACH (NSEC_PER_SEC / 100)

/* Each frame has a local variable and a return address. */
struct stack_words {
	u64 frames[FRAMES][2];
};

enum caller {
	CUT,
	FIRST = FUNCTIONS + 0x10,
	SECOND = FUNCTIONS + 0x20
};

static struct stack_words called_by(enum caller caller)
{
	struct stack_words words = {};

	for (size_t i = 0; i < FRAMES; i++)
		words.frames[i][1] = FUNCTIONS + 1;
	words.frames[FRAMES - 2][1] = caller;
	words.frames[FRAMES - 1][1] = ROOT;
	return words;
}

struct scenario {
	struct stack_words sampled, before, after;
	u64 before_age, after_age; /* 0 for no such reading */
	size_t copied_frames;
	bool is_restless, are_samples, stood_still;
	struct stack_layout layout;
	enum stack_end end;
};

static struct scenario steady(void)
{
	return (struct scenario){ called_by(FIRST), called_by(FIRST), called_by(FIRST), SOON, SOON,
				  COPIED_FRAMES };
}

/* The caller of the joined stack. */
static enum caller join(void **unwinder, struct scenario *scenario)
{
	struct made_up_code code = {};
	struct thread_snapshot thread = made_up_thread(
		&code, FUNCTIONS, scenario->sampled.frames[0], 2 * scenario->copied_frames);
	struct stack_reading before = { STACK,
					{ (u8 *)&scenario->before, sizeof(scenario->before) } };
	struct stack_reading after = { STACK, { (u8 *)&scenario->after, sizeof(scenario->after) } };
	struct bracket bracket = {
		.reach = REACH,
		.before = { scenario->before_age ? &before : NULL, scenario->before_age },
		.after = { scenario->after_age ? &after : NULL, scenario->after_age },
		.lone_reach = stack_layout_lone_reach(&scenario->layout),
		.is_restless = scenario->is_restless,
		.stood_still = scenario->stood_still,
	};
	CLEANUP(joiner_deinit) struct joiner joiner = {};
	struct unwound_stack stack;
	struct join_findings findings;

	before.is_sample = after.is_sample = scenario->are_samples;
	assert_ok(unwind(*unwinder, &thread, SIZE_MAX, &stack));
	assert_ok(join_stack(&joiner, *unwinder, &thread, &bracket, SIZE_MAX, &stack, &findings));
	scenario->end = stack.end;
	assert_int_equal(stack.count,
			 1 + (stack.end == STACK_COMPLETE ? FRAMES : scenario->copied_frames));
	return stack.end == STACK_COMPLETE ? stack.frames[FRAMES - 1].address : CUT;
}

static void readings_that_agree_are_joined_within_reach(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.before_age = scenario.after_age = LATE;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.before_age = scenario.after_age = 2 * REACH;
	assert_int_equal(join(unwinder, &scenario), CUT);
	assert_int_equal(scenario.end, STACK_COPY_EXHAUSTED);
}

static void readings_that_conflict_leave_the_stack_cut(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.after = called_by(SECOND);
	assert_int_equal(join(unwinder, &scenario), CUT);
	assert_int_equal(scenario.end, STACK_CALLERS_CHANGED);
}

static void callers_that_keep_changing_are_not_joined(void **unwinder)
{
	struct unwinding_outcome conflict = { .stack = { &(struct unwound_frame){}, 1 },
					      .copy_was_short = true,
					      .findings = { STEADINESS_BROKEN,
							    .has_conflict = true } };
	struct unwinding_outcome agreement = conflict;
	struct stack_layout often = {}, seldom = {};
	struct scenario scenario = steady();

	agreement.findings = (struct join_findings){ STEADINESS_SHOWN };
	for (u64 time = 1; time < 200; time++) {
		stack_layout_learn(&often, time % 2 ? &agreement : &conflict, time);
		stack_layout_learn(&seldom, time % 20 ? &agreement : &conflict, time);
	}
	scenario.is_restless = stack_layout_is_restless(&seldom);
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.is_restless = stack_layout_is_restless(&often);
	assert_int_equal(join(unwinder, &scenario), CUT);
	assert_int_equal(scenario.end, STACK_CALLERS_CHANGED);
}

static void local_variables_decide_a_conflict(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.after = called_by(SECOND);
	scenario.after.frames[COPIED_FRAMES - 1][0] = 7;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.sampled = scenario.after;
	assert_int_equal(join(unwinder, &scenario), SECOND);
}

static void a_reading_with_other_frames_does_not_count(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.after = called_by(SECOND);
	scenario.after.frames[COPIED_FRAMES - 3][1] = FUNCTIONS + 2;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.before_age = 0;
	assert_int_equal(join(unwinder, &scenario), CUT);
}

static void a_reading_must_lead_to_the_root(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.before.frames[FRAMES - 1][1] = scenario.after.frames[FRAMES - 1][1] = STACK;
	assert_int_equal(join(unwinder, &scenario), CUT);
}

static void a_lone_reading_must_be_fresh_and_confirm_frames(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.before_age = 0;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.after_age = LATE;
	assert_int_equal(join(unwinder, &scenario), CUT);
	scenario.after_age = SOON;
	scenario.copied_frames = 1;
	assert_int_equal(join(unwinder, &scenario), CUT);
	scenario.before_age = SOON;
	assert_int_equal(join(unwinder, &scenario), FIRST);
}

static void a_lone_reading_must_be_fresher_after_conflicts(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.before_age = 0;
	scenario.after_age = 10 * SOON;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.layout.conflict_share = 0.03F;
	assert_int_equal(join(unwinder, &scenario), CUT);
	scenario.after_age = SOON;
	assert_int_equal(join(unwinder, &scenario), FIRST);
}

static void other_samples_count_only_in_pairs(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.are_samples = true;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.before_age = 0;
	assert_int_equal(join(unwinder, &scenario), CUT);
}

static void a_thread_at_rest_can_be_read_late(void **unwinder)
{
	struct scenario scenario = steady();

	scenario.before_age = 0;
	scenario.after_age = 10 * REACH;
	assert_int_equal(join(unwinder, &scenario), CUT);
	scenario.stood_still = true;
	assert_int_equal(join(unwinder, &scenario), FIRST);
	scenario.after.frames[0][0] = 7;
	assert_int_equal(join(unwinder, &scenario), CUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unwinder_test(readings_that_agree_are_joined_within_reach),
		unwinder_test(readings_that_conflict_leave_the_stack_cut),
		unwinder_test(callers_that_keep_changing_are_not_joined),
		unwinder_test(local_variables_decide_a_conflict),
		unwinder_test(a_reading_with_other_frames_does_not_count),
		unwinder_test(a_reading_must_lead_to_the_root),
		unwinder_test(a_lone_reading_must_be_fresh_and_confirm_frames),
		unwinder_test(a_lone_reading_must_be_fresher_after_conflicts),
		unwinder_test(other_samples_count_only_in_pairs),
		unwinder_test(a_thread_at_rest_can_be_read_late),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
