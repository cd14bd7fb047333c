#include "views/report/branch_statistics.h"

#include "views/script/branches.h"

struct statistics {
	u64 total, forward, backward, crossing_4k, crossing_2m;
	u64 by_type[BRANCH_TYPE_COUNT], by_new_type[BRANCH_TYPE_COUNT];
};

static void count(struct statistics *statistics, const struct profile_branch *branch, u64 samples)
{
	if (branch->type == BRANCH_TYPE_EXTENDED) {
		statistics->by_new_type[branch->new_type % BRANCH_TYPE_COUNT] += samples;
	} else {
		statistics->by_type[branch->type % BRANCH_TYPE_COUNT] += samples;
		statistics->total += samples;
	}
	if (branch->type == BRANCH_TYPE_CONDITIONAL)
		*(branch->forward ? &statistics->forward : &statistics->backward) += samples;
	if (branch->crosses_2m)
		statistics->crossing_2m += samples;
	else if (branch->crosses_4k)
		statistics->crossing_4k += samples;
}

static void print_share(struct buffer *out, const char *name, u64 part, u64 total)
{
	if (part)
		buffer_printf(out, "\n%8s: %5.1f%%", name, percent_of(part, total));
}

void print_branch_statistics(const struct report *report, enum arch arch, struct buffer *out)
{
	const struct profile *profile = report->frames->profile;
	struct statistics statistics = {};

	for (u32 stack = 0; stack < profile->stacks.count; stack++) {
		const struct profile_branch *branch = &stack_labels(profile, stack)->branch;

		if (branch->type && report_covers(report, stack))
			count(&statistics, branch, stack_value(profile, stack, PROFILE_SAMPLES));
	}

	u64 total = statistics.total;

	if (!total)
		return;
	buffer_string(out, "\n#\n# Branch Statistics:\n#");
	print_share(out, "COND_FWD", statistics.forward, total);
	print_share(out, "COND_BWD", statistics.backward, total);
	print_share(out, "CROSS_4K", statistics.crossing_4k, total);
	print_share(out, "CROSS_2M", statistics.crossing_2m, total);
	for (u8 type = 0; type < BRANCH_TYPE_COUNT; type++)
		print_share(out, branch_type_name(&(struct branch){ .type = type }, arch),
			    statistics.by_type[type], total);
	for (u8 type = 0; type < BRANCH_TYPE_COUNT; type++) {
		struct branch extended = { .type = BRANCH_TYPE_EXTENDED, .new_type = type };

		print_share(out, branch_type_name(&extended, arch), statistics.by_new_type[type],
			    total);
	}
}
