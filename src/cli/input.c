#include "cli/input.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/advice/advice.h"
#include "cli/unused.h"
#include "tools/runtimes/frames.h"

const struct cli_option input_options[] = {
	OPTION_STRING('i', "input", struct input, path, "FILE",
		      "the recording: perf.data by default, - for standard input"),
	OPTION_FLAG('f', "force", struct input, session.recording.force,
		    "read a file that belongs to another user"),
	OPTION_FLAG('q', "quiet", struct input, quiet, "show no warnings"),
	OPTION_COUNT('v', "verbose", struct input, verbosity,
		     "show the files tried, and parameter lists in names"),
	OPTION_FLAG(0, "strict", struct input, strict,
		    "fail if any samples, records or debug information are lost"),
	OPTION_UNSIGNED(0, "jobs", struct input, session.jobs, "N",
			"threads to use: by default, one for each CPU"),
	{},
};

const struct cli_option input_symbol_options[] = {
	OPTION_STRING(0, "symfs", struct input, session.symbols.symfs, "DIR[,flat]",
		      "look for the recorded files under DIR"),
	OPTION_STRING(0, "buildid-dir", struct input, session.symbols.build_id_directory, "DIR",
		      "the build ID cache: ~/.debug by default"),
	OPTION_FLAG(0, "trust-paths", struct input, session.symbols.trust_paths,
		    "use the files at the recorded paths, unless their build IDs differ"),
	OPTION_STRING(0, "kallsyms", struct input, session.symbols.kallsyms, "FILE",
		      "the recorded kernel's symbols"),
	OPTION_STRING('k', "vmlinux", struct input, session.symbols.vmlinux, "FILE",
		      "the recorded kernel's image"),
	OPTION_FLAG(0, "ignore-vmlinux", struct input, session.symbols.ignore_vmlinux,
		    "do not look for a kernel image"),
	OPTION_STRING(0, "guestkallsyms", struct input, session.symbols.guest_kallsyms, "FILE",
		      "the guest kernel's symbols"),
	OPTION_STRING(0, "guestvmlinux", struct input, session.symbols.guest_vmlinux, "FILE",
		      "the guest kernel's image"),
	OPTION_STRING(0, "guestmodules", struct input, session.symbols.guest_modules, "FILE",
		      "the guest's /proc/modules"),
	OPTION_FLAG(0, "no-demangle", struct input, session.symbols.no_demangle,
		    "show names as the linker has them"),
	OPTION_FLAG(0, "no-inline", struct input, no_inline, "leave out inlined functions"),
	OPTION_FLAG(0, "hide-interpreter", struct input, hide_interpreter,
		    "leave out an interpreter's own frames, so its functions get their self time"),
	OPTION_FLAG(0, "merge-tiers", struct input, merge_tiers,
		    "count all that a JIT compiler made of one method as one function"),
	{},
};

static struct error *set_clock(void *clock, const char *name)
{
	for (enum clock_kind kind = CLOCK_NONE; kind < CLOCK_KIND_COUNT; kind++) {
		if (strcmp(name, clock_name(kind)) == 0) {
			*(enum clock_kind *)clock = kind;
			return NULL;
		}
	}
	return error_create(ERROR_USAGE, "expected cpu, off-cpu, wall or none, not '%s'", name);
}

const struct cli_option input_clock_options[] = {
	OPTION_CUSTOM(0, "clock", struct input, session.clock, "cpu|off-cpu|wall|none",
		      "weigh by this time, in nanoseconds: wall for a --wall recording", set_clock),
	{},
};

const struct cli_option input_filter_options[] = {
	{ .kind = CLI_GROUP, .group = input_clock_options },
	OPTION_STRING(0, "pid", struct input, session.filter.pids, "PID,...",
		      "only these processes"),
	OPTION_STRING(0, "tid", struct input, session.filter.tids, "TID,...", "only these threads"),
	OPTION_STRING('c', "comms", struct input, session.filter.comms, "NAME,...",
		      "only threads with these names"),
	OPTION_STRING('d', "dsos", struct input, session.filter.dsos, "NAME,...",
		      "only samples in these objects"),
	OPTION_STRING('S', "symbols", struct input, session.filter.symbols, "NAME,...",
		      "only samples in these functions"),
	OPTION_STRING('C', "cpu", struct input, session.filter.cpus, "CPU,...", "only these CPUs"),
	OPTION_STRING(0, "time", struct input, session.filter.time, "START,STOP",
		      "only these spans, in seconds or percent"),
	{},
};

static struct error *set_itrace(void *target, const char *letters)
{
	struct itrace_options *itrace = target;

	itrace->disabled = false;
	itrace->letters = letters ? letters : "";
	return NULL;
}

const struct cli_option input_itrace_options[] = {
	OPTION_CUSTOM(0, "itrace", struct input, session.itrace, "LETTERS",
		      "what to synthesize from a hardware trace", set_itrace,
		      .presence = CLI_OPTIONAL_ATTACHED),
	OPTION_FLAG(0, "no-itrace", struct input, session.itrace.disabled,
		    "do not decode hardware traces"),
	{},
};

static struct error *set_maps(void *maps, const char *argument)
{
	for (struct text rest = text_from_string(argument), map;
	     text_next_field(&rest, ',', &map);) {
		if (!memchr(map.at, '=', text_length(map)))
			return error_create(ERROR_USAGE, "'%.*s' is not OLD=NEW",
					    (int)text_length(map), map.at);
	}
	*(const char **)maps = argument;
	return NULL;
}

const struct cli_option input_source_options[] = {
	OPTION_STRING(0, "prefix", struct source_options, prefix, "DIR",
		      "look for source files under DIR"),
	OPTION_UNSIGNED(0, "prefix-strip", struct source_options, prefix_strip, "N",
			"and drop the first N folders of their paths"),
	OPTION_CUSTOM(0, "source-map", struct source_options, maps, "OLD=NEW,...",
		      "look in NEW for the source files that were in OLD", set_maps),
	{},
};

void input_warn_of_source_options(struct cli *cli, const struct source_options *sources,
				  const char *unused_where)
{
	if (unused_where)
		unused_options_warn(cli, INPUT_SOURCE_NAMES, unused_where);
	else if (!sources->prefix)
		unused_options_warn(cli, "prefix-strip", "without --prefix");
}

void input_leave_out_inlined(struct cli *cli, struct input *input, const char *where)
{
	if (input->no_inline || input->session.filter.symbols)
		return;
	cli->quiet = input->quiet;
	unused_options_warn(cli, "no-inline", where);
	input->no_inline = true;
}

static const char *default_path(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

static bool can_be_read_only_once(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static struct error *split_symfs_layout(struct cli *cli, struct symbol_options *symbols)
{
	const char *symfs = symbols->symfs;

	if (!symfs || !(ends_with(symfs, ",flat") || ends_with(symfs, ",hierarchy")))
		return NULL;
	symbols->symfs_flat = ends_with(symfs, ",flat");
	TRY_ALLOC(symbols->symfs = arena_copy(&cli->arena, symfs, strrchr(symfs, ',') - symfs));
	return NULL;
}

/* Tests set this, to show that batch sizes do not change the output. */
static unsigned int batch_items_override(void)
{
	const char *items = getenv("PERFSYM_BATCH_ITEMS");

	return items ? strtoul(items, NULL, 10) : 0;
}

struct error *input_complete(struct cli *cli, struct input *input)
{
	struct session_options *options = &input->session;

	cli->quiet = input->quiet;
	cli->verbosity = input->verbosity;
	if (!input->path)
		input->path = default_path();
	cli->strict |= input->strict;
	cli->read_from_pipe |= can_be_read_only_once(input->path);
	if (!options->filter.symbols)
		unused_options_warn(cli, "addr-range", "without --symbols");
	options->batch_items = batch_items_override();
	options->has_huge_heaps = memory_allow_huge_heaps();
	options->recording.may_map = true;
	options->recording.log = &cli->log;
	options->recording.scratch_directory = cli->scratch_directory;
	options->symbols.log = &cli->log;
	options->symbols.inline_frames = !input->no_inline;
	options->symbols.hides_frame =
		input->hide_interpreter ? runtime_frame_is_interpreter : NULL;
	options->symbols.renames_generated = input->merge_tiers ? runtime_name_without_tier : NULL;
	options->symbols.parameter_lists = input->verbosity;
	options->symbols.debuginfod_urls = cli->debuginfod_urls;
	if (!options->symbols.build_id_directory)
		options->symbols.build_id_directory = cli->build_id_directory;
	return split_symfs_layout(cli, &options->symbols);
}

struct error *input_need_cache(const struct input *input, const char **root)
{
	*root = input->session.symbols.build_id_directory;
	if (!*root || !**root)
		return error_create(ERROR_USAGE,
				    "no build ID cache: set HOME or use --buildid-dir");
	return NULL;
}

struct error *input_open(struct cli *cli, struct input *input, struct session **session)
{
	TRY(input_complete(cli, input));
	TRY(session_open(input->path, &input->session, session));
	/* `inject` says so itself. */
	if (!(*session)->hwtrace && !(*session)->recording->has_auxtrace &&
	    input->session.itrace.purpose != ITRACE_FOR_REWRITING)
		unused_options_warn(cli, "itrace call-trace call-ret-trace insn-trace",
				    "on which samples are shown, as there is no hardware trace");
	return NULL;
}

void input_close(struct session **session)
{
	session_close(TAKE(*session));
}

void input_summarize(const struct session *session)
{
	advice_summarize(session);
}

bool input_is_filtered_away(const struct session *session)
{
	return tally_empty_filter(&session->tally) != FILTER_KIND_COUNT;
}
