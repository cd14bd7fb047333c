#include "views/report/detail.h"

struct profile_options report_layout_detail(const struct report_layout *layout,
					    const struct report_options *options, bool browses)
{
	bool needs_addresses = (layout->traits & KEY_NEEDS_ADDRESSES) || options->verbose ||
			       (layout->call_graphs && options->graph.key != CALLS_BY_FUNCTION);

	return (struct profile_options){
		.call_chains = layout->children || layout->call_graphs ||
			       (layout->traits & KEY_NEEDS_PARENTS) || options->ignored_callees,
		.max_frames = options->max_stack,
		.by_function = !needs_addresses && !browses,
		.unnamed_by_address = true,
		.per_cpu = layout->traits & KEY_NEEDS_CPU,
		.details = { .wanted = layout->details, .time_quantum = options->time_quantum },
		.by_weight = options->by_memory_cost,
		.branches = layout->branches,
	};
}
