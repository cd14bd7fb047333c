#include "tools/record/unwinding/stack_layout.h"

#define READING_SIZE_MAX (4 * MIB)
/* A mapping that goes on for longer than that is a heap, with the small stacks of fibers in it. */
#define FIBER_READING_SIZE (256 * KIB)
/* What the outermost frame may read above its stack pointer. */
#define ROOT_FRAME_SIZE 256
#define HOLE_SIZE_MIN (32 * KIB)
/* A frame keeps its saved registers and its return address at one end or the other. */
#define HOLE_MARGIN (2 * KIB)
#define USUAL_REACH (NSEC_PER_SEC / 100)
#define STEADY_TIME_PER_REACH 4
#define USUAL_LONE_REACH (NSEC_PER_SEC / 500)
/* Up to this share of conflicts, that leaves a lone reading wrong once in about 200 times. */
#define HARMLESS_CONFLICT_SHARE 0.0025F
#define RECENT_PAIRS 32
#define RESTLESS_CONFLICT_SHARE 0.25F

static void learn_steadiness(struct stack_layout *layout, const struct unwinding_outcome *outcome,
			     u64 time)
{
	const struct join_findings *findings = &outcome->findings;

	if (findings->has_conflict || findings->steadiness == STEADINESS_SHOWN)
		layout->conflict_share +=
			((float)findings->has_conflict - layout->conflict_share) / RECENT_PAIRS;
	if (!outcome->copy_was_short || findings->steadiness == STEADINESS_BROKEN) {
		layout->steady_since = layout->steady_until = 0;
	} else if (findings->steadiness == STEADINESS_SHOWN) {
		layout->steady_since = layout->steady_since ?: time;
		layout->steady_until = MAX(layout->steady_since, time);
	}
}

static struct stack_range find_hole(const struct unwound_stack *stack)
{
	struct stack_range hole = {};
	u64 largest = HOLE_SIZE_MIN;

	for (size_t i = 1; i < stack->count; i++) {
		u64 start = stack->frames[i - 1].stack_pointer,
		    end = stack->frames[i].stack_pointer;

		if (end > start && end - start > largest) {
			largest = end - start;
			hole = (struct stack_range){ start + HOLE_MARGIN, end - HOLE_MARGIN };
		}
	}
	return hole;
}

void stack_layout_learn(struct stack_layout *layout, const struct unwinding_outcome *outcome,
			u64 time)
{
	const struct unwound_stack *stack = &outcome->stack;
	u64 root = stack->frames[stack->count - 1].stack_pointer;

	layout->copy_sufficed = !outcome->copy_was_short;
	learn_steadiness(layout, outcome, time);
	layout->wanted = stack->missed;
	if (outcome->is_joined)
		layout->hole = find_hole(stack);
	else if (outcome->findings.needed_hole)
		layout->hole = (struct stack_range){};
	if (stack->end == STACK_COMPLETE) {
		layout->root_is_steady = root == layout->root;
		layout->root = root;
	} else if (stack->missed > layout->root + ROOT_FRAME_SIZE) {
		layout->root_is_steady = false;
	}
}

/* Just above the outermost frame of the stack that holds `sp`, or 0 if that is not known. */
static u64 known_top(const struct stack_layout *layout, u64 sp)
{
	bool is_known = layout->root_is_steady && layout->root - sp <= READING_SIZE_MAX;

	return is_known ? layout->root + ROOT_FRAME_SIZE : 0;
}

bool stack_layout_needs_reading(const struct stack_layout *layout, struct stack_range copy)
{
	u64 top = known_top(layout, copy.start);

	if (stack_layout_knows_mapping(layout, copy.start) && copy.end >= layout->mapping.end)
		return false;
	return top ? copy.end < top : !layout->copy_sufficed;
}

u64 stack_layout_reading_end(const struct stack_layout *layout, struct stack_range copy)
{
	if (!stack_layout_knows_mapping(layout, copy.start) || copy.end >= layout->mapping.end)
		return 0;

	u64 end = MIN(known_top(layout, copy.start) ?: UINT64_MAX, layout->mapping.end);

	if (end - copy.start <= READING_SIZE_MAX)
		return end;

	bool is_this_stack = layout->wanted - copy.end <= READING_SIZE_MAX - FIBER_READING_SIZE;

	return MIN(end, (is_this_stack ? layout->wanted : copy.end) + FIBER_READING_SIZE);
}

/*
 * Two readings that agree are wrong if the callers changed and changed back between them. So they
 * must be close together, and less so only where the callers have long been the same.
 */
u64 stack_layout_reach(const struct stack_layout *layout)
{
	u64 earned = (layout->steady_until - layout->steady_since) / STEADY_TIME_PER_REACH;

	return MIN(MAX(earned, USUAL_REACH), LONGEST_REACH);
}

u64 stack_layout_lone_reach(const struct stack_layout *layout)
{
	u64 usual = USUAL_LONE_REACH;

	if (layout->conflict_share <= HARMLESS_CONFLICT_SHARE)
		return usual;
	return (u64)((float)usual * HARMLESS_CONFLICT_SHARE / layout->conflict_share);
}

bool stack_layout_is_restless(const struct stack_layout *layout)
{
	return layout->conflict_share > RESTLESS_CONFLICT_SHARE;
}
