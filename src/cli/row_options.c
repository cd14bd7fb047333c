#include "cli/row_options.h"

#include "views/report/options.h"

struct error *set_percent_limit(void *target, const char *argument)
{
	struct report_options *report = target;

	TRY(parse_percentage(argument, &report->percent_limit));
	report->graph.threshold = report->percent_limit;
	return NULL;
}

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct report_options, field, help)

const struct cli_option row_options[] = {
	OPTION_STRING(
		's', "sort", struct report_options, sort, "[+]KEY,...",
		"what makes a row: comm, pid, tid, tgid, dso, sym, cpu, srcline, time, cgroup..."),
	FLAG(0, "children", children,
	     "add what a function calls to its overhead: the default; see --no-children"),
	OPTION_UNSIGNED(0, "max-stack", struct report_options, max_stack, "N",
			"cut call chains after N addresses"),
	FLAG('n', "show-nr-samples", show_samples, "add a column of sample counts"),
	FLAG(0, "show-total-period", show_period, "add a column of summed periods"),
	FLAG('H', "hierarchy", hierarchy, "nest the rows, one level for each key"),
	{ .name = "percent-limit",
	  .kind = CLI_CUSTOM,
	  .argument = "PERCENT",
	  .help = "leave out rows and calls below this",
	  .set = set_percent_limit },
	OPTION_STRING('w', "column-widths", struct report_options, column_widths, "WIDTH,...",
		      "fix the columns' widths"),
	{},
};
