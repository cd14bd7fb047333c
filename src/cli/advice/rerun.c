#include "cli/advice/rerun.h"

#include "base/shell.h"
#include "cli/cli.h"
#include "cli/global_options.h"

/* The new recording takes the old one's place, as one plain file. */
#define OUTPUT_OPTIONS "output switch-output switch-max-files timestamp-filename control"
#define TARGET_OPTIONS "pid tid uid all-cpus cpu cgroup"

static struct error *read_command_line(struct rerun *rerun, char ***words)
{
	struct recorded_command command = recording_command(rerun->recording);
	size_t count = 0;

	TRY_ALLOC(*words = arena_array(&rerun->arena, command.left + 1, sizeof(**words)));
	for (const char *word; (word = recorded_command_next(&command));)
		TRY_ALLOC((*words)[count++] = arena_string(&rerun->arena, word));
	return NULL;
}

/* Leaves the operands in `words`. */
static struct error *parse_command_line(struct rerun *rerun, char **words)
{
	AUTO_FREE given_options global = {};

	TRY(options_given(&global_command, words, &global, words));
	if (*words && strcmp(*words, run_command.name) == 0)
		rerun->recorder = &run_command;
	if (!*words || strcmp(*words, rerun->recorder->name) != 0)
		return error_stop();
	return options_given(rerun->recorder, words, &rerun->options, words);
}

struct error *rerun_init(struct rerun *rerun, const struct recording *recording)
{
	char **words;

	*rerun = (struct rerun){ .recording = recording, .recorder = &record_command };
	TRY(read_command_line(rerun, &words));
	if (!*words || recording->producer != PRODUCER_PERF)
		return NULL;

	/* perf may have had a command or an option that we lack. */
	struct error *error = parse_command_line(rerun, words);

	if (error && error->code == ERROR_NO_MEMORY)
		return error;
	rerun->is_known = !error;
	rerun->command = !error && *words ? words : NULL;
	if (error)
		rerun->options.count = 0;
	error_destroy(error);
	return NULL;
}

void rerun_deinit(struct rerun *rerun)
{
	vector_deinit(&rerun->options);
	arena_deinit(&rerun->arena);
}

bool rerun_has(const struct rerun *rerun, const char *names)
{
	vector_for_each(given, &rerun->options) {
		if (option_is_among(&given->option, names))
			return true;
	}
	return false;
}

static void print_settings(const struct runtime_setting *setting, struct buffer *out)
{
	for (; setting->variable; setting++) {
		if (setting->is_list)
			buffer_printf(out, "%s=\"$%s %s\" ", setting->variable, setting->variable,
				      setting->value);
		else
			buffer_printf(out, "%s=%s ", setting->variable, setting->value);
	}
}

static void print_option(const struct given_option *given, struct buffer *out)
{
	const struct cli_option *option = &given->option;
	bool attached = given->argument && option->presence != CLI_REQUIRED;

	if (given->negated && starts_with(option->name, "no-"))
		buffer_printf(out, " --%s", option->name + strlen("no-"));
	else if (given->negated)
		buffer_printf(out, " --no-%s", option->name);
	else if (option->letter && !(attached && option->name))
		buffer_printf(out, " -%c", option->letter);
	else
		buffer_printf(out, " --%s", option->name);
	if (given->argument) {
		buffer_char(out, attached ? '=' : ' ');
		buffer_shell_word(out, given->argument);
	}
}

static void print_program(const struct rerun *rerun, const struct rerun_change *change,
			  struct buffer *out)
{
	char **command = change->starts_anew ? change->command : rerun->command;

	if (!command && rerun->is_known && !change->starts_anew)
		return;
	buffer_string(out, " --");
	if (change->directory) {
		buffer_string(out, " env -C ");
		buffer_shell_word(out, change->directory);
	}
	if (command)
		buffer_shell_words(out, (const char *const *)command);
	else
		buffer_string(out, " COMMAND");
}

void rerun_print(const struct rerun *rerun, struct rerun_change change, struct buffer *out)
{
	const struct recording *recording = rerun->recording;
	bool is_file = recording->seekable && strcmp(recording->path, "-") != 0 &&
		       !starts_with(recording->path, "/dev/");

	if (change.runtime)
		print_settings(change.runtime->settings, out);
	if (change.runtime && change.unwinds)
		print_settings(change.runtime->unwinding_settings, out);
	buffer_printf(out, "perfsym %s", rerun->recorder->name);
	vector_for_each(given, &rerun->options) {
		if (!option_is_among(&given->option, OUTPUT_OPTIONS) &&
		    !option_is_among(&given->option, change.dropped ?: "") &&
		    !(change.starts_anew && option_is_among(&given->option, TARGET_OPTIONS)))
			print_option(given, out);
	}
	if (change.added)
		buffer_printf(out, " %s", change.added);
	buffer_string(out, " -o ");
	buffer_shell_word(out, is_file ? recording->path : "perf.data");
	print_program(rerun, &change, out);
}
