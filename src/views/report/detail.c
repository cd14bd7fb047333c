#include "views/report/detail.h"

struct profile_options report_layout_detail(const struct report_layout *layout,
					    const struct report_options *options, bool browses)
{
	bool needs_addresses = (layout->traits & KEY_NEEDS_ADDRESSES) || options->verbose ||
			       (layout->call_graphs && options->graph.key != CALLS_BY_FUNCTION);

	return (struct profile_options){
		.call_chains = layout->children || layout->call_graphs,
		.max_frames = options->max_stack,
		.by_function = !needs_addresses && !browses,
		.unnamed_by_address = true,
		.per_cpu = layout->traits & KEY_NEEDS_CPU,
		.branches = layout->branches,
	};
}
