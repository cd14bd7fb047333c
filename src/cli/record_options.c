#include "cli/record_options.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "cli/config.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "cli/record_values.h"
#include "formats/kernel/kcore.h"
#include "formats/perfdata/format.h"

static struct error *set_call_graph(void *target, const char *argument)
{
	struct record_arguments *arguments = target;

	arguments->call_graph_chosen = true;
	return sampling_parse_call_graph(argument, &arguments->options.sampling.call_graph);
}

static struct error *set_threads(void *target, const char *argument)
{
	*(const char **)target = argument ?: "cpu";
	return NULL;
}

static struct error *set_snapshots(void *target, const char *argument)
{
	if (argument && strcmp(argument, "e") != 0)
		return error_create(ERROR_USAGE, "it takes only 'e'; set the size with -m ,SIZE");
	*(struct snapshot_options *)target = (struct snapshot_options){ true, argument };
	return NULL;
}

static struct error *add_cgroups(void *target, const char *list)
{
	struct record_arguments *arguments = target;

	return measuring_add_cgroups(arguments->cli, &arguments->options.target,
				     &arguments->options.events, list);
}

static struct error *add_filter(void *target, const char *filter)
{
	struct record_arguments *arguments = target;

	return measuring_add_filter(arguments->cli, &arguments->options.events, filter);
}

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct record_arguments, field, help)
#define STRING(letter, name, field, argument, help) \
	OPTION_STRING(letter, name, struct record_arguments, field, argument, help)
#define NUMBER(letter, name, field, argument, help) \
	OPTION_UNSIGNED(letter, name, struct record_arguments, field, argument, help)
#define VALUE(letter, name, field, argument, help, setter) \
	OPTION_CUSTOM(letter, name, struct record_arguments, field, argument, help, setter)
#define OPTIONAL(letter, name, field, argument, help, setter)                               \
	OPTION_CUSTOM(letter, name, struct record_arguments, field, argument, help, setter, \
		      .presence = CLI_OPTIONAL_ATTACHED)

/* So that a setter for `options` gets all the arguments. */
_Static_assert(offsetof(struct record_arguments, options) == 0, "options come first");

const struct cli_option record_sampling_options[] = {
	FLAG('a', "all-cpus", options.target.all_cpus, "record every CPU"),
	STRING('C', "cpu", options.target.cpus, "LIST", "record these CPUs, such as 0-3,8"),
	STRING('p', "pid", options.target.pids, "LIST", "record these running processes"),
	STRING('t', "tid", options.target.tids, "LIST", "record these running threads"),
	STRING('u', "uid", options.target.user, "USER", "record this user's processes"),
	VALUE('G', "cgroup", options, "LIST",
	      "record only these cgroups, one for each event or one for all before it",
	      add_cgroups),
	FLAG('i', "no-inherit", options.sampling.no_inherit, "leave out new threads and children"),
	FLAG(0, "per-thread", options.target.per_thread,
	     "use a buffer for each thread, not each CPU; implies -i"),

	VALUE('e', "event", options.events, "EVENTS", "what to sample; see `perfsym list`",
	      record_set_event),
	VALUE(0, "pfm-events", options.events, "EVENTS", "the same as -e", record_set_event),
	VALUE(0, "filter", options, "FILTER", "the kernel's filter for the -e before it",
	      add_filter),
	VALUE(0, "exclude-perf", options.events, NULL,
	      "leave the recorder out of the tracepoints of the -e before it",
	      record_set_exclude_self),
	VALUE('F', "freq", options.sampling.frequency, "HZ", "samples a second, or max (4000)",
	      record_set_frequency),
	FLAG(0, "strict-freq", options.sampling.strict_frequency,
	     "fail if the kernel does not allow that many"),
	VALUE('c', "count", options.sampling.period, "N", "take a sample every N events",
	      record_set_period),
	FLAG(0, "all-user", options.sampling.all_user, "sample user space only"),
	FLAG(0, "all-kernel", options.sampling.all_kernel, "sample the kernel only"),
	FLAG('n', "no-samples", options.sampling.no_samples, "take no samples"),

	FLAG(0, "wall", wall, "account for all of each thread's time: running and waiting"),

	FLAG('g', NULL, call_graph, "record call graphs, by default with frame pointers"),
	VALUE(0, "call-graph", options, "MODE",
	      "auto[,STACK_BYTES][,nojoin], fp[,DEPTH][,defer], dwarf[,STACK_BYTES] or lbr",
	      set_call_graph),
	FLAG(0, "user-callchains", options.sampling.user_callchains,
	     "keep only the user part of call graphs"),
	FLAG(0, "kernel-callchains", options.sampling.kernel_callchains,
	     "keep only the kernel part of call graphs"),
	VALUE('b', "branch-any", options.sampling.branch_filter, NULL, "sample the last branches",
	      record_set_any_branch),
	VALUE('j', "branch-filter", options.sampling.branch_filter, "KINDS",
	      "sample these branches, such as any_call,u", record_set_branch_filter),
	{},
};

const struct cli_option record_cli_options[] = {
	OPTION_GROUP(struct record_arguments, options, record_sampling_options),
	FLAG(0, "off-cpu", off_cpu, "add the event offcpu-time, a sample for each wait"),
	FLAG(0, "runtimes", runtimes,
	     "ask Python, Node, Java, .NET and Erlang to name their functions"),
	FLAG('d', "data", data, "sample data addresses"),
	FLAG(0, "sample-mem-info", data_source, "sample where data came from"),
	FLAG(0, "phys-data", physical_data, "sample physical data addresses"),
	FLAG(0, "data-page-size", data_page_size, "sample the size of the data's page"),
	FLAG(0, "code-page-size", code_page_size, "sample the size of the code's page"),
	FLAG('W', "weight", weight, "sample weights, such as latencies"),
	FLAG(0, "transaction", transaction, "sample transaction flags"),
	FLAG('R', "raw-samples", raw, "sample raw data"),
	FLAG('P', "period", period, "sample the period even if it is fixed"),
	FLAG(0, "no-period", no_period, "leave out the period"),
	FLAG('T', "timestamp", timestamp, "sample the time; on unless --no-timestamp is given"),
	FLAG(0, "sample-cpu", sample_cpu, "sample the CPU's number"),
	FLAG(0, "sample-identifier", sample_identifier, "put the event's ID in every record"),
	OPTIONAL('I', "intr-regs", options.sampling.interrupt_registers, "NAMES",
		 "sample registers at the interrupt", record_set_registers),
	OPTIONAL(0, "user-regs", options.sampling.user_registers, "NAMES",
		 "sample the registers of user space", record_set_registers),
	FLAG('s', "stat", options.sampling.thread_counts, "record each thread's count as it ends"),
	FLAG(0, "running-time", options.sampling.running_time,
	     "add the enabled and running times to counts read with :S"),
	VALUE('k', "clockid", options.sampling, "CLOCK", "mono, raw, real, boot or tai",
	      record_set_clock),

	FLAG(0, "switch-events", options.sampling.switch_events, "record context switches"),
	FLAG(0, "latency", options.sampling.switch_events,
	     "the same, and `report` then shows shares of the elapsed time too"),
	FLAG(0, "namespaces", options.sampling.namespaces, "record each task's namespaces"),
	FLAG(0, "all-cgroups", options.sampling.cgroups, "record each sample's cgroup"),
	FLAG(0, "data-mmap", options.sampling.data_mmap, "record mappings of data too"),
	FLAG(0, "no-bpf-event", options.sampling.no_bpf_event,
	     "leave out the BPF programs that are already loaded"),
	VALUE(0, "synth", options.omissions, "PARTS",
	      "what to record of the state at the start: no, all, task, mmap, cgroup",
	      record_set_synthesis),

	STRING('o', "output", options.output.path, "FILE", "where to write, or - (perf.data)"),
	OPTIONAL('z', "compression-level", options.output.compression_level, "LEVEL",
		 "compress with zstd (1)", record_set_compression),
	OPTIONAL(0, "aio", options.output.asynchronous, "N", "write on a thread of its own",
		 record_set_asynchronous),
	VALUE('m', "mmap-pages", options, "PAGES[,AUX_PAGES]",
	      "the size of each buffer, in pages or with K, M or G", record_set_ring_sizes),
	OPTIONAL('S', "snapshot", options.snapshots, "e",
		 "save a hardware trace only on SIGUSR2, and with e at the end", set_snapshots),
	FLAG(0, "overwrite", options.sampling.overwrite,
	     "keep only the newest samples, and save them at the end, a switch or SIGUSR2"),
	OPTIONAL(0, "threads", options.threads, "HOW",
		 "empty the buffers on a thread for each cpu, core, package or numa node, or as in "
		 "0-3/0:4-7/4, and write a directory",
		 set_threads),
	FLAG(0, "no-buffering", options.sampling.no_buffering, "write each sample at once"),
	NUMBER('r', "realtime", options.realtime_priority, "PRIORITY",
	       "empty the buffers with SCHED_FIFO"),
	VALUE(0, "max-size", options.max_size, "SIZE", "stop after this much, such as 500M",
	      quantity_set_size),
	OPTIONAL(0, "switch-output", options.switching, "WHEN",
		 "begin a new file on SIGUSR2 (signal), by size (100M) or by time (30s)",
		 record_set_switching),
	NUMBER(0, "switch-max-files", options.switching.max_files, "N", "keep the last N of those"),
	FLAG(0, "timestamp-filename", options.timestamp_filename, "append the time to the name"),
	VALUE(0, "timestamp-boundary", options, NULL,
	      "put the first and last sample's time in the header (always on)",
	      record_keep_default),
	VALUE('D', "delay", options.supervision.pausing, "MS",
	      "begin this late, on a command (-1), or in ranges (10-20,30-40)", record_set_delay),
	STRING(0, "control", options.supervision.control, "fd:CTL[,ACK]|fifo:CTL[,ACK]",
	       "take enable, disable, stop and ping from there"),

	FLAG('N', "no-buildid-cache", no_cache, "save no files in the cache"),
	FLAG('B', "no-buildid", no_build_id, "the same, and write no table of build IDs"),
	FLAG(0, "buildid-all", options.all_build_ids, "list and save files without hits too"),
	FLAG(0, "no-buildid-mmap", options.sampling.no_build_id_mmap,
	     "put inodes in the mappings' records, not build IDs (--buildid-mmap)"),
	OPTIONAL(0, "debuginfod", debuginfod, "URLS", "download debug files into the cache",
		 config_set_debuginfod),
	FLAG(0, "kcore", options.kcore, "write a directory with a copy of the kernel's code"),

	FLAG(0, "dry-run", dry_run, "check the options and events, and record nothing"),
	FLAG('q', "quiet", quiet, "print no notes or warnings"),
	FLAG(0, "strict", strict, "fail if any samples are lost"),
	OPTION_COUNT('v', "verbose", struct record_arguments, verbosity,
		     "say more; twice, show each event's attr"),
	{},
};

static struct error *configure_build_ids(struct record_arguments *arguments, const char *choice)
{
	if (strcmp(choice, "no-cache") == 0)
		arguments->no_cache = true;
	else if (strcmp(choice, "skip") == 0)
		arguments->no_build_id = true;
	else if (strcmp(choice, "no-mmap") == 0)
		arguments->options.sampling.no_build_id_mmap = true;
	else if (strcmp(choice, "cache") != 0 && strcmp(choice, "mmap") != 0)
		return error_create(ERROR_USAGE,
				    "'%s' is not cache, no-cache, skip, mmap or no-mmap", choice);
	return NULL;
}

struct error *record_arguments_configure(struct record_arguments *arguments)
{
	const struct config *config = arguments->cli->config;
	struct call_graph *graph = &arguments->options.sampling.call_graph;
	const char *mode = config_get(config, "record.call-graph") ?:
				   config_get(config, "call-graph.record-mode");
	const char *stack_size = config_get(config, "call-graph.dump-size");

	arguments->timestamp = true;
	arguments->debuginfod = config_get(config, "record.debuginfod");
	arguments->options.output.asynchronous = config_flag(config, "record.aio", false);
	if (stack_size)
		TRY(error_wrap(sampling_parse_stack_size(stack_size, &graph->stack_size),
			       "call-graph.dump-size in .perfconfig"));
	if (mode)
		TRY(error_wrap(sampling_parse_call_graph(mode, graph),
			       "the call graph mode in .perfconfig"));
	return error_wrap(
		configure_build_ids(arguments, config_get(config, "record.build-id") ?: "cache"),
		"record.build-id in .perfconfig");
}

static u64 chosen_fields(const struct record_arguments *arguments)
{
	const struct {
		bool chosen;
		u64 fields;
	} choices[] = {
		{ arguments->data, SAMPLE_ADDR | SAMPLE_DATA_SRC },
		{ arguments->data_source, SAMPLE_DATA_SRC },
		{ arguments->physical_data, SAMPLE_PHYS_ADDR },
		{ arguments->data_page_size, SAMPLE_DATA_PAGE_SIZE },
		{ arguments->code_page_size, SAMPLE_CODE_PAGE_SIZE },
		{ arguments->weight, SAMPLE_WEIGHT_STRUCT },
		{ arguments->transaction, SAMPLE_TRANSACTION },
		{ arguments->raw, SAMPLE_RAW | SAMPLE_CPU },
		{ arguments->period, SAMPLE_PERIOD },
		{ arguments->sample_cpu, SAMPLE_CPU },
		{ arguments->sample_identifier, SAMPLE_IDENTIFIER },
		{ arguments->options.sampling.cgroups, SAMPLE_CGROUP },
	};
	u64 fields = 0;

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		fields |= choices[i].chosen ? choices[i].fields : 0;
	return fields;
}

void record_arguments_complete(struct record_arguments *arguments)
{
	struct record_options *options = &arguments->options;
	struct sampling_options *sampling = &options->sampling;

	sampling->fields = chosen_fields(arguments);
	sampling->omitted_fields = (arguments->no_period ? SAMPLE_PERIOD : 0) |
				   (arguments->timestamp ? 0 : SAMPLE_TIME);
	sampling->data_mmap |= arguments->data;
	/* The configuration only says how call graphs are recorded, not whether. */
	if (!arguments->call_graph && !arguments->call_graph_chosen)
		sampling->call_graph.mode = CALL_GRAPH_UNSET;
	else if (!sampling->call_graph.mode)
		sampling->call_graph.mode = CALL_GRAPH_FP;
	options->waiting = arguments->off_cpu ? WAITING_OFF_CPU :
			   arguments->wall    ? WAITING_WALL :
						WAITING_UNRECORDED;
	waiting_complete_sampling(options->waiting, options->target.cgroups, sampling);
	options->lists_processes = arguments->runtimes;
	options->no_build_id_table = arguments->no_build_id;
	if (!arguments->no_cache && !arguments->no_build_id)
		options->cache = arguments->cli->build_id_directory;
}

static struct error *check_output(const struct record_options *options)
{
	bool renames = switches_output(&options->switching) || options->timestamp_filename;

	if (options->supervision.stdout_is_taken && isatty(STDOUT_FILENO))
		return error_create(ERROR_USAGE, "a recording is not for a terminal; redirect it");
	if ((renames || options->kcore) && output_file_is_stream(options->output.path))
		return error_create(ERROR_USAGE,
				    "--switch-output, --timestamp-filename and --kcore "
				    "need a file to write to");
	if (options->threads && (output_file_is_stream(options->output.path) || renames ||
				 options->output.asynchronous || options->target.per_thread))
		return error_create(
			ERROR_USAGE,
			"--threads writes a directory, and cannot go with a pipe, --aio, "
			"--per-thread, --switch-output or --timestamp-filename");
	if (options->kcore && switches_output(&options->switching))
		return error_create(ERROR_USAGE, "--kcore and --switch-output exclude each other");
	if (options->switching.max_files && !switches_output(&options->switching))
		return error_create(ERROR_USAGE, "--switch-max-files needs --switch-output");
	return NULL;
}

static struct error *check_kcore(void)
{
	struct kcore *kcore = NULL;
	struct error *error = kcore_open(RUNNING_KCORE, &kcore);

	kcore_close(kcore);
	return error_wrap(error, "--kcore takes root or CAP_SYS_RAWIO, CONFIG_PROC_KCORE, and a "
				 "kernel that is not locked down");
}

static struct error *check_waiting(const struct record_arguments *arguments)
{
	const struct record_options *options = &arguments->options;
	const struct sampling_options *sampling = &options->sampling;
	const struct {
		bool is_given;
		const char *name;
	} obstacles[] = {
		{ arguments->wall && arguments->off_cpu, "--wall" },
		{ sampling->no_samples, "-n" },
		{ sampling->kernel_callchains, "--kernel-callchains" },
		{ !arguments->timestamp, "--no-timestamp" },
		{ options->threads, "--threads" },
		{ sampling->overwrite, "--overwrite" },
	};

	for (size_t i = 0; options->waiting && i < ARRAY_SIZE(obstacles); i++) {
		if (obstacles[i].is_given)
			return error_create(ERROR_USAGE, "%s cannot go with %s",
					    arguments->off_cpu ? "--off-cpu" : "--wall",
					    obstacles[i].name);
	}
	return NULL;
}

struct error *record_arguments_check(const struct record_arguments *arguments)
{
	const struct record_options *options = &arguments->options;
	const struct sampling_options *sampling = &options->sampling;

	if (sampling->frequency && sampling->period)
		return error_create(ERROR_USAGE, "-F and -c cannot be used together");
	if (sampling->all_user && sampling->all_kernel)
		return error_create(ERROR_USAGE, "--all-user and --all-kernel exclude each other");
	TRY(measuring_check_target(arguments->cli, &options->target, options->supervision.command));
	TRY(check_waiting(arguments));
	TRY(check_output(options));
	return options->kcore ? check_kcore() : NULL;
}

void record_arguments_deinit(struct record_arguments *arguments)
{
	vector_deinit(&arguments->options.events);
	vector_deinit(&arguments->options.supervision.pausing.toggles);
}
