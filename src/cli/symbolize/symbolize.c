#include "cli/symbolize/symbolize.h"

#include <libiberty/libiberty.h>
#include <unistd.h>

#include "base/parallel.h"
#include "cli/cli.h"
#include "cli/symbolize/arguments.h"

struct answer_printer {
	struct cli *cli;
	const struct answer_layout *layout;
};

static void print_answer(void *context, const struct answer *answer, struct buffer *text)
{
	const struct answer_layout *layout = ((struct answer_printer *)context)->layout;

	if (layout->style == STYLE_JSON)
		answer_print_json(layout, answer, text);
	else
		answer_print_text(layout, answer, text);
}

static struct error *write_answers(void *context, struct buffer *text)
{
	return cli_flush(((struct answer_printer *)context)->cli, text);
}

static struct error *add_words(struct cli *cli, char **words, bool is_llvm, string_list *all)
{
	for (; words && *words; words++) {
		char *word = arena_string(&cli->arena, *words);

		TRY_ALLOC(word && (word = is_llvm ? llvm_respell(&cli->arena, word) : word));
		TRY_ALLOC(vector_push(all, word));
	}
	return NULL;
}

static void free_words(char ***words)
{
	freeargv(*words);
}

/* The program's name, the words of its environment variable, and the rest with @FILE expanded. */
static struct error *gather_words(struct cli *cli, enum dialect dialect, int argc, char **argv,
				  string_list *words)
{
	bool is_llvm = dialect != DIALECT_BINUTILS;
	const char *preset =
		getenv(dialect == DIALECT_LLVM ? "LLVM_SYMBOLIZER_OPTS" : "LLVM_ADDR2LINE_OPTS");
	CLEANUP(free_words) char **first = is_llvm && preset && *preset ? buildargv(preset) : NULL;
	char **expanded = argv;

	expandargv(&argc, &expanded);

	CLEANUP(free_words) UNUSED char **copy = expanded == argv ? NULL : expanded;

	TRY_ALLOC(vector_push(words, argv[0]));
	TRY(add_words(cli, first, is_llvm, words));
	TRY(add_words(cli, expanded + 1, is_llvm, words));
	TRY_ALLOC(vector_push(words, NULL));
	return NULL;
}

/* Works out what follows from the options, and adds what the environment says. */
static struct error *complete(struct cli *cli, struct symbolize_arguments *arguments,
			      bool has_operands)
{
	struct symbolize_options *service = &arguments->service;
	struct answer_layout *layout = &arguments->layout;

	if (service->path && service->build_id)
		return error_create(ERROR_USAGE, "--obj cannot be combined with --build-id");
	TRY_ALLOC(vector_push(&arguments->debug_directories, NULL));
	service->symbols.log = &cli->log;
	service->symbols.build_id_directory = cli->build_id_directory;
	service->symbols.debuginfod_urls = arguments->no_debuginfod ? NULL : cli->debuginfod_urls;
	service->symbols.debug_directories = arguments->debug_directories.items;
	TRY(parallel_choose_threads(&service->jobs));
	service->logs_faults = layout->style != STYLE_JSON;
	service->answers.with_starts = layout->style == STYLE_JSON || layout->verbose;
	service->answers.names_innermost =
		layout->style == STYLE_GNU || layout->style == STYLE_BINUTILS;
	layout->functions = service->answers.naming != NAME_NOTHING;
	layout->in_array = layout->style == STYLE_JSON && has_operands;
	return NULL;
}

static struct error *serve(struct cli *cli, const struct command *command,
			   struct symbolize_arguments *arguments, int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = {};
	struct symbolize_options *service = &arguments->service;
	struct answer_printer printer = { cli, &arguments->layout };
	AUTO_FREE string_list words = {};

	TRY(gather_words(cli, service->answers.dialect, argc, argv, &words));
	argv = (char **)words.items;
	TRY(options_parse(command, arguments, &argc, &argv));
	if (arguments->version)
		return version_command.run(cli, 1, (char *[]){ "version", NULL });
	TRY(complete(cli, arguments, argc));
	service->print = print_answer;
	service->write = write_answers;
	service->context = &printer;
	TRY(symbolize_run(service, argv, STDIN_FILENO));
	if (arguments->layout.in_array)
		answer_end_json_array(&arguments->layout, &text);
	return cli_flush(cli, &text);
}

static struct error *run_with(struct cli *cli, const struct command *command,
			      struct symbolize_arguments *arguments, int argc, char **argv)
{
	struct error *error = serve(cli, command, arguments, argc, argv);

	vector_deinit(&arguments->debug_directories);
	/* As the programs that we stand in for. */
	if (error && error->code != ERROR_STOP && symbolize_stand_in(cli->arguments[0]))
		cli->exit_status = EXIT_FAILURE;
	return error;
}

static struct error *run_symbolizer(struct cli *cli, int argc, char **argv)
{
	struct symbolize_arguments arguments = {
		.service.answers = { .naming = NAME_LINKAGE, .inlines = true },
	};

	return run_with(cli, &symbolize_command, &arguments, argc, argv);
}

static const struct command llvm_addr2line_command, addr2line_command;

static struct error *run_llvm_addr2line(struct cli *cli, int argc, char **argv)
{
	struct symbolize_arguments arguments = {
		.service = { .symbols.no_demangle = true,
			     .answers.dialect = DIALECT_LLVM_ADDR2LINE },
		.layout.style = STYLE_GNU,
	};

	return run_with(cli, &llvm_addr2line_command, &arguments, argc, argv);
}

static struct error *run_addr2line(struct cli *cli, int argc, char **argv)
{
	struct symbolize_arguments arguments = {
		.service = { .symbols.no_demangle = true,
			     .answers.dialect = DIALECT_BINUTILS,
			     .path = "a.out" },
		.layout.style = STYLE_BINUTILS,
	};

	return run_with(cli, &addr2line_command, &arguments, argc, argv);
}

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "Name addresses, as llvm-symbolizer and addr2line do",
	.usage = "[OPTION...] [REQUEST...]",
	.options = llvm_options,
	.takes_operands = true,
	.run = run_symbolizer,
};

static const struct command llvm_addr2line_command = {
	.name = "llvm-addr2line",
	.summary = "Name addresses in hex",
	.usage = "[OPTION...] [REQUEST...]",
	.options = llvm_options,
	.takes_operands = true,
	.run = run_llvm_addr2line,
};

static const struct command addr2line_command = {
	.name = "addr2line",
	.summary = "Name addresses in hex",
	.usage = "[OPTION...] [ADDRESS...]",
	.options = addr2line_options,
	.takes_operands = true,
	.run = run_addr2line,
};

const struct command *symbolize_stand_in(const char *program)
{
	const char *name = base_name(program);

	if (strstr(name, "llvm-symbolizer"))
		return &symbolize_command;
	if (strstr(name, "llvm-addr2line"))
		return &llvm_addr2line_command;
	return strstr(name, "addr2line") ? &addr2line_command : NULL;
}
