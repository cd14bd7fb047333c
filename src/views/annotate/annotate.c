#include "views/annotate/annotate.h"

#include "views/units.h"

void annotator_deinit(struct annotator *annotator)
{
	hot_functions_deinit(&annotator->functions);
	source_files_deinit(&annotator->sources);
}

struct lister annotator_lister(const struct annotator *annotator)
{
	return (struct lister){ .code.disassembler.syntax = annotator->options.syntax,
				.known_functions = &annotator->functions.by_run_address };
}

double annotator_percent(const struct annotator *annotator, struct count count, struct count local,
			 u32 event)
{
	const struct annotate_options *options = &annotator->options;
	struct count of = options->global ? annotator->functions.event_counts[event] : local;

	return options->hits ? percent_of(count.samples, of.samples) :
			       percent_of(count.period, of.period);
}

double annotator_share(const struct annotator *annotator, struct event_set events,
		       struct count count)
{
	u64 whole = 0;

	for (size_t i = 0; i < events.count; i++)
		whole += annotator->functions.event_counts[events.events[i]].period;
	return percent_of(count.period, whole);
}
