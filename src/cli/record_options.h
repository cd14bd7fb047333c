/* The command line and the configuration keys of `record`. */
#pragma once

#include "cli/cli.h"
#include "tools/record/options.h"

struct record_arguments {
	struct record_options options;
	struct cli *cli;
	bool quiet, strict, dry_run;
	unsigned int verbosity;
	bool wall, off_cpu, runtimes;
	bool call_graph, call_graph_chosen;
	bool data, data_source, physical_data, data_page_size, code_page_size;
	bool period, no_period, timestamp;
	bool sample_cpu, sample_identifier, raw, weight, transaction;
	bool no_build_id, no_cache;
	const char *debuginfod;
};

/* The first, which `top` shares, has the targets, the events and the call graphs. */
extern const struct cli_option record_sampling_options[], record_cli_options[];

/* The defaults that .perfconfig gives. Call before parsing. */
MUST_CHECK struct error *record_arguments_configure(struct record_arguments *arguments);

/* Works the flags into `options`. Call after parsing. */
void record_arguments_complete(struct record_arguments *arguments);

/* Refuses what cannot go together. Call once the command and the output are known. */
MUST_CHECK struct error *record_arguments_check(const struct record_arguments *arguments);

void record_arguments_deinit(struct record_arguments *arguments);
