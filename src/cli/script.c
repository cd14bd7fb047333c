#include "views/script/script.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "cli/unused.h"
#include "views/header/header.h"
#include "views/stat/listing.h"

struct script_arguments {
	struct input input;
	struct script_options script;
	bool header, header_only, full_header, per_event;
};

static struct error *edit_fields(void *fields, const char *argument)
{
	return fields_edit(fields, argument);
}

static struct error *check_unwind_style(UNUSED void *target, const char *argument)
{
	struct text rest = text_from_string(argument), style;

	while (text_next_field(&rest, ',', &style)) {
		if (!text_equals(style, "libdw") && !text_equals(style, "libunwind"))
			return error_create(ERROR_USAGE, "expected libdw or libunwind, not '%s'",
					    argument);
	}
	return NULL;
}

static struct error *show_trace(struct script_arguments *arguments, const char *letters,
				const char *fields)
{
	arguments->input.session.itrace.letters = letters;
	arguments->script.nanoseconds = true;
	return fields_edit(&arguments->script.fields, fields);
}

#define ARGUMENTS_OF(options) container_of(options, struct script_arguments, script)
#define CALL_TRACE_OBJECT_WIDTH 50

static struct error *show_calls(void *script, const char *argument UNUSED)
{
	ARGUMENTS_OF(script)->script.object_width = CALL_TRACE_OBJECT_WIDTH;
	return show_trace(ARGUMENTS_OF(script), "cewp", "-ip,-addr,-event,-period,+callindent");
}

static struct error *show_calls_and_returns(void *script, const char *argument UNUSED)
{
	return show_trace(ARGUMENTS_OF(script), "crewp",
			  "-ip,-addr,-event,-period,+callindent,+flags");
}

static struct error *show_instructions(void *script, const char *form)
{
	bool raw = !form || strcmp(form, "raw") == 0;

	if (!raw && strcmp(form, "disasm") != 0)
		return error_create(ERROR_USAGE, "'%s' is neither raw nor disasm", form);
	return show_trace(ARGUMENTS_OF(script), "i0nse",
			  raw ? "+insn,-event,-period" : "+disasm,-event,-period");
}

#define TRACE_PRESET(name, setter, help) \
	OPTION_CUSTOM(0, name, struct script_arguments, script, NULL, help, setter)

#define FLAG(letter, name, field, help) \
	OPTION_FLAG(letter, name, struct script_arguments, field, help)

static const struct cli_option options[] = {
	OPTION_CUSTOM('F', "fields", struct script_arguments, script.fields,
		      "[TYPE:][+|-]FIELD,...", "the fields to print, or those to add and remove",
		      edit_fields),
	FLAG('G', "hide-call-graph", script.hide_call_chains, "print one line for each sample"),
	OPTION_UNSIGNED(0, "max-stack", struct script_arguments, script.max_stack, "N",
			"cut call chains after N addresses"),
	OPTION_STRING(0, "stop-bt", struct script_arguments, script.stop_at, "NAME,...",
		      "cut call chains after these functions"),
	FLAG(0, "no-merge-callchains", input.session.keep_deferred_apart,
	     "print deferred user call chains apart from their samples"),
	FLAG(0, "hide-unresolved", script.hide_unresolved,
	     "leave out samples and frames that have no name"),
	FLAG(0, "full-source-path", script.full_source_path, "print source files with their paths"),
	FLAG(0, "ns", script.nanoseconds, "print times in nanoseconds"),
	FLAG(0, "reltime", script.relative_time, "count time from the first line"),
	FLAG(0, "deltatime", script.delta_time, "count time from the line before"),
	FLAG(0, "show-task-events", script.show.task, "also print forks, names and exits"),
	FLAG(0, "show-mmap-events", script.show.mmap, "also print mappings"),
	FLAG(0, "show-switch-events", script.show.switches, "also print context switches"),
	FLAG(0, "show-namespace-events", script.show.namespaces, "also print namespaces"),
	FLAG(0, "show-cgroup-events", script.show.cgroup, "also print cgroups"),
	FLAG(0, "show-lost-events", script.show.lost, "also print where records were lost"),
	FLAG(0, "show-round-events", script.show.round, "also print the ends of rounds"),
	FLAG(0, "show-bpf-events", script.show.bpf, "also print BPF programs as they come and go"),
	FLAG(0, "show-text-poke-events", script.show.text_poke,
	     "also print changes to kernel code"),
	TRACE_PRESET("call-trace", show_calls, "print the calls in a hardware trace, indented"),
	TRACE_PRESET("call-ret-trace", show_calls_and_returns, "the same with returns"),
	OPTION_CUSTOM(0, "insn-trace", struct script_arguments, script, "raw|disasm",
		      "print every instruction, as bytes or as text", show_instructions,
		      .presence = CLI_OPTIONAL_ATTACHED),
	OPTION_UNSIGNED(0, "max-blocks", struct script_arguments, script.max_blocks, "N",
			"print the code between the last N branches only"),
	OPTION_GROUP(struct script_arguments, script.sources, input_source_options),
	FLAG(0, "header", header, "first print what the recording says about itself"),
	FLAG(0, "header-only", header_only, "print only that"),
	FLAG('I', "show-info", full_header, "add the machine's topology to the header"),
	FLAG('D', "dump-raw-trace", script.dump, "also dump every record"),
	FLAG(0, "dump-unsorted-raw-trace", script.dump_unsorted,
	     "the same, in the order of the file"),
	FLAG(0, "per-event-dump", per_event, "write each event's samples to INPUT.EVENT.dump"),
	OPTION_CUSTOM(0, "unwind-style", struct script_arguments, script, "libdw|libunwind",
		      "accepted for perf's sake; perfsym has its own unwinder", check_unwind_style),
	OPTION_UNSIGNED(0, "addr-range", struct script_arguments,
			input.session.filter.address_range, "BYTES",
			"how much an address given to --symbols covers"),
	OPTION_ALL_INPUT_GROUPS(struct script_arguments, input),
	{},
};

static struct error *show_header(struct cli *cli, const struct recording *recording, bool full)
{
	CLEANUP(buffer_deinit) struct buffer text = {};

	header_print(recording, full, &text);
	return cli_flush(cli, &text);
}

static void warn_of_unused_options(struct cli *cli, const struct script_arguments *arguments)
{
	u64 fields = fields_union(&arguments->script.fields);

	input_warn_of_source_options(cli, &arguments->script.sources,
				     fields & FIELD_SRCCODE ? NULL : "without -F +srccode");
	if (!(fields & FIELD_SRCLINE))
		unused_options_warn(cli, "full-source-path", "without -F +srcline");
	if (!(fields & FIELDS_OF_BRANCH_CODE))
		unused_options_warn(cli, "max-blocks", "without -F +brstackinsn or the like");
	if (!arguments->header && !arguments->header_only)
		unused_options_warn(cli, "show-info", "without --header");
	if (arguments->header_only)
		unused_options_warn(cli, "fields per-event-dump " INPUT_FILTER_NAMES,
				    "with --header-only");
	unused_options_warn(cli, "unwind-style", "in perfsym, which has its own unwinder");
	if (arguments->script.hide_call_chains)
		unused_options_warn(cli, "max-stack stop-bt", "with --hide-call-graph");
}

struct event_files {
	VECTOR(struct output_file) files;
	VECTOR(struct output_stream) streams;
	struct interner paths;
};

static void event_files_deinit(struct event_files *events)
{
	vector_for_each(stream, &events->streams)
		error_destroy(output_stream_finish(stream));
	vector_for_each(file, &events->files)
		output_file_deinit(file);
	vector_deinit(&events->streams);
	vector_deinit(&events->files);
	interner_deinit(&events->paths);
}

/* An event's name is the recording's to choose, so it must not lead into another directory. */
static struct error *add_event_file(struct event_files *events, const char *input,
				    const struct event *event)
{
	CLEANUP(buffer_deinit) struct buffer path = {};

	buffer_printf(&path, "%s.", input);

	size_t start = path.size;

	buffer_printable(&path, event->name);
	for (size_t i = start; i < path.size; i++)
		path.data[i] = (char)(path.data[i] == '/' ? '_' : path.data[i]);
	while (!path.failed && interner_find(&events->paths, path.data, path.size) != INTERNER_NONE)
		buffer_printf(&path, ".%u", event->index);
	TRY_ALLOC(interner_add(&events->paths, path.data, path.size) != INTERNER_NONE);
	buffer_string(&path, ".dump");
	TRY_ALLOC(!path.failed && vector_push(&events->files, (struct output_file){}));

	struct output_file *file = vector_last(&events->files);

	TRY(output_file_replace(file, buffer_terminate(&path), CLI_OUTPUT_MODE));
	TRY_ALLOC(vector_push(&events->streams,
			      (struct output_stream){ .fd = file->fd, .path = file->path }));
	return NULL;
}

static struct error *commit_event_files(struct cli *cli, struct event_files *events)
{
	struct error *error = NULL;

	vector_for_each(stream, &events->streams)
		error = error_first(error, output_stream_finish(stream));
	events->streams.count = 0;
	TRY(error);
	vector_for_each(file, &events->files) {
		TRY(output_file_commit(file));
		log_note(&cli->log, "wrote %s", file->path);
	}
	return NULL;
}

static struct error *print_per_event(struct cli *cli, struct session *session,
				     struct script_options script)
{
	CLEANUP(event_files_deinit) struct event_files events = {};

	vector_for_each(event, &session->recording->events.list)
		TRY(add_event_file(&events, session->recording->path, *event));
	script.event_streams = events.streams.items;
	script.event_stream_count = events.streams.count;

	struct error *error = script_print(session, &script, cli_stdout(cli));

	if (error && error->code != ERROR_CORRUPT)
		return error;
	return error_first(commit_event_files(cli, &events), error);
}

static struct error *run(struct cli *cli, int argc, char **argv)
{
	CLEANUP(input_close) struct session *session = NULL;
	CLEANUP(pager_close) struct pager pager = {};
	struct script_arguments arguments = {};

	script_options_init(&arguments.script);
	TRY(options_parse(&script_command, &arguments, &argc, &argv));
	if (arguments.script.relative_time && arguments.script.delta_time)
		return error_create(ERROR_USAGE, "--reltime and --deltatime exclude each other");
	script_configure_session(&arguments.script, &arguments.input.session);
	TRY(input_open(cli, &arguments.input, &session));
	warn_of_unused_options(cli, &arguments);
	TRY(pager_open(cli, &pager));
	if (arguments.header || arguments.header_only)
		TRY(show_header(cli, session->recording, arguments.full_header));
	if (arguments.header_only)
		return NULL;
	if (recording_has_counts(session->recording) && !arguments.script.dump &&
	    !arguments.script.dump_unsorted) {
		unused_options_warn(cli, "fields per-event-dump " INPUT_FILTER_NAMES,
				    "on a recording of counts");
		return counts_list(session->recording, cli_stdout(cli));
	}

	struct error *error = arguments.per_event ?
				      print_per_event(cli, session, arguments.script) :
				      script_print(session, &arguments.script, cli_stdout(cli));

	if (!error || error->code == ERROR_CORRUPT)
		input_summarize(session);
	return error;
}

const struct command script_command = {
	.name = "script",
	.summary = "Print every sample with its named call chain",
	.usage = "[OPTION...]",
	.options = options,
	.run = run,
};
